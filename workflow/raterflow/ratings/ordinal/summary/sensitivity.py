"""How the ICCs move with the priors, by reweighting the draws."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.summary.posterior import Row, quantity_keys, reweighted
from raterflow.ratings.ordinal.summary.stored import Treatment

RATER_NARROWING = (1, 2, 4)
CHANGES = {"narrower": 0.5, "wider": 2.0}
FEWEST_EFFECTIVE_DRAWS = 100
HEADLINES = ("icc_inter_new", "icc_inter_these", "icc_intra_new", "icc_intra_these")

LogPrior = Callable[[float], Floats]
"""Of each draw, with the prior's spread multiplied by a factor."""


def sensitivity_rows(treatment: Treatment, interval: float) -> Iterator[Row]:
    for name in treatment.names(*HEADLINES):
        draws = treatment.draws(name)
        for prior, log_prior in _log_priors(treatment).items():
            for change, factor in CHANGES.items():
                values = reweighted(draws, log_prior(factor) - log_prior(1), interval)
                if values["effective_draws"] >= FEWEST_EFFECTIVE_DRAWS:
                    shift = values["median"] - np.median(draws)
                    keys = {"prior": prior, "change": change, "shift": shift}
                    yield treatment.keys | quantity_keys(name) | values | keys


def rater_prior_rows(treatment: Treatment, interval: float) -> Iterator[Row]:
    if log_prior := _log_priors(treatment).get("rater_sd"):
        for name in treatment.names("icc_inter_new", "icc_inter_these"):
            for narrowing in RATER_NARROWING:
                log_weight = log_prior(1 / narrowing) - log_prior(1)
                values = reweighted(treatment.draws(name), log_weight, interval)
                scale = treatment.fits[0].model.priors["rater_sd"] / narrowing
                yield treatment.keys | quantity_keys(name) | values | {"prior_scale": scale}


def _log_priors(treatment: Treatment) -> dict[str, LogPrior]:
    model, draws = treatment.fits[0].model, treatment.draws
    if model.published:
        return {}
    priors = model.priors
    variances = {
        "item_sd": ["patient", "item"] if model.has_split else ["cases"],
        **{f"{name}_sd": [name] for name in ("rater", "item_rater", "drift")},
    }
    log_priors: dict[str, LogPrior] = {
        prior: partial(_half_t, np.array([draws(f"var_{name}") for name in names]), priors[prior])
        for prior, names in variances.items()
        if prior in priors
    }
    origin = draws("rater_effect").mean(axis=1, keepdims=True)
    origin_var = draws("var_rater") / model.raters if model.raters > 1 else np.zeros(len(origin))
    log_priors["cut_sd"] = partial(_cut_prior, draws("cut") - origin, draws("cut_var"), origin_var)
    if "lean" in priors:
        log_priors["lean"] = partial(_beta, draws("lean"), np.array(priors["lean"]))
    if "covariate_sd" in priors:
        var_score = 1 + draws("var_cases") + draws("var_item_rater")
        squares = np.sum((draws("score_effect") * model.covariates.scale) ** 2, axis=1) / var_score
        log_priors["covariate_sd"] = lambda factor: (
            -squares / (2 * (factor * priors["covariate_sd"]) ** 2)
        )
    return log_priors


def _half_t(variances: Floats, scale: float, factor: float) -> Floats:
    return np.asarray(-2 * np.log1p(variances / (3 * (factor * scale) ** 2)).sum(axis=0))


def _cut_prior(cut: Floats, cut_var: Floats, origin_var: Floats, factor: float) -> Floats:
    """The cut points' spread about their mean, and that mean's distance from the raters'."""
    count, var = cut.shape[1], factor**2 * cut_var
    mean_var = var / count + origin_var
    return np.asarray(
        -0.5 * (count * cut.var(axis=1) / var + cut.mean(axis=1) ** 2 / mean_var + np.log(mean_var))
    )


def _beta(lean: Floats, shapes: Floats, factor: float) -> Floats:
    first, second = shapes / factor
    inside = lean.clip(1e-12, 1 - 1e-12)
    return np.asarray((first * np.log(inside) + second * np.log1p(-inside)).sum(axis=1))
