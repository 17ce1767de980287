"""Rows of the tables of ICCs and variances."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from raterflow.ratings.ordinal.summary.posterior import Row, described, probability_greater
from raterflow.ratings.ordinal.summary.stored import Treatment

PRIOR_NARROWING = (1, 2.5, 5)


def reliability_rows(treatment: Treatment, interval: float) -> Iterator[Row]:
    for name in treatment.names("icc", "agreement", "kappa"):
        values = described(treatment.draws(name), interval) | treatment.mixing(name)
        width = values["upper"] - values["lower"]
        yield treatment.keys | _keys(name) | values | {"rater": "", "width": width}


def comparison_rows(treatments: list[Treatment]) -> Iterator[Row]:
    for one, other in permutations(treatments, 2):
        for name in one.names("icc"):
            if one.scale == other.scale and name in other.names("icc"):
                greater = probability_greater(one.draws(name), other.draws(name))
                yield (
                    one.keys
                    | _keys(name)
                    | {"versus": other.method, "probability_greater": greater}
                )


def variance_rows(treatment: Treatment, interval: float) -> Iterator[Row]:
    for name in treatment.names("share_"):
        component = name.removeprefix("share_")
        variance = np.ones(2) if component == "residual" else treatment.draws(f"var_{component}")
        share = described(treatment.draws(name), interval)
        yield (
            treatment.keys
            | described(variance, interval)
            | {"component": component, "share": share["median"]}
            | {"share_lower": share["lower"], "share_upper": share["upper"]}
        )


def replicate_rows(treatment: Treatment, interval: float) -> Iterator[Row]:
    if treatment.method == "random":
        for name in treatment.names("icc"):
            for fit in treatment.fits:
                values = described(fit.draws(name), interval)
                yield treatment.keys | _keys(name) | values | {"replicate": fit.plan.replicate + 1}


def rater_prior_rows(treatment: Treatment, interval: float, prior_scale: float) -> Iterator[Row]:
    """The ICC under narrower half-t priors. The ratio of two is bounded, so reweighting is safe."""
    if not treatment.names("var_rater") or treatment.method == "mixture_published":
        return
    variance = treatment.draws("var_rater")
    for name in treatment.names("icc_inter"):
        for narrowing in PRIOR_NARROWING:
            scaled = variance / (3 * prior_scale**2)
            weight = ((1 + scaled) / (1 + scaled * narrowing**2)) ** 2
            levels = [0.5, (1 - interval) / 2, (1 + interval) / 2]
            draws = treatment.draws(name)
            values = (
                np.quantile(draws, levels)
                if narrowing == 1
                else np.quantile(draws, levels, weights=weight, method="inverted_cdf")
            )
            yield (
                treatment.keys
                | _keys(name)
                | {"prior_scale": prior_scale / narrowing}
                | dict(zip(("median", "lower", "upper"), values, strict=True))
            )


def _keys(name: str) -> Row:
    quantity, _, raters = name.rpartition("_")
    if raters in ("new", "these"):
        return {"quantity": quantity, "raters": raters}
    return {"quantity": name, "raters": ""}
