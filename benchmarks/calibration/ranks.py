"""Simulation-based calibration: a truth drawn from the prior must rank uniformly in its posterior.

The priors are written out again here, from docs/model.md, and share no code with the program.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import stats
from scipy.special import expit, logit
from studies import planned

from calibration.quick import attempt_at
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.ratings.simulate import Truth, hedged, simulate

DESIGN = Truth(patients=12, items=18, raters=3, reads=2)
LEVELS = 3
# The default scales would make many studies agree perfectly, which tests little and slowly.
PRIORS = {"item_sd": 0.7, "rater_sd": 0.5, "item_rater_sd": 0.5}
FEWEST_DISPUTED = 10
BOTH = ("integrated", "sampled")
MODELS = {
    "plain": ("down", "", BOTH),
    "expanded": ("expanded", "", BOTH),
    "mixture": ("mixture", "", BOTH),
    "own cut points": ("down", "by_rater", BOTH),
    "mixture_by_item": ("mixture_by_item", "", ("sampled",)),
}


def study(number: int) -> Iterator[Row]:
    for place, (model, (method, variant, routes)) in enumerate(MODELS.items()):
        table, truth = from_prior(method, variant, np.random.default_rng([number, place]))
        plan = planned(table, method, variant, LEVELS, priors=PRIORS)
        # Without a bridge the product fits the plain model. Leaving out by the data is harmless.
        disputed = table.filter(pl.struct("low", "high").n_unique().over("item") > 1)["item"]
        if disputed.n_unique() < FEWEST_DISPUTED or (method != "down" and plan.method == "plain"):
            continue
        for route in routes:
            attempt = attempt_at(plan, route)
            draws = attempt.draws.to_dict() | dict(attempt.reported)
            if (slot := plan.slots.index(("1", "1"))) in attempt.model.lean_slots:
                draws["p"] = attempt.reported["lean"].sel(lean_slot=slot)
            for quantity in sorted(truth.keys() & draws.keys()):
                rank = np.mean(np.asarray(draws[quantity]) < truth[quantity])
                yield {"model": model, "route": attempt.route, "quantity": quantity, "rank": rank}


def from_prior(
    method: str, variant: str, rng: np.random.Generator
) -> tuple[pl.DataFrame, dict[str, float]]:
    def half_t(scale: float) -> float:
        return scale * abs(rng.standard_t(3))

    def effects(sd: float, *ids: np.ndarray) -> np.ndarray:
        return rng.normal(0, sd, [id_.max() + 1 for id_ in ids])[ids]

    def centred(sd: float, shape: tuple[int, ...]) -> np.ndarray:
        values = rng.normal(0, sd, shape)
        return values - values.mean(axis=-1, keepdims=True)

    table = simulate(DESIGN, 0)
    patient, item, rater, read = (
        table[name].cast(int).to_numpy() - 1 for name in ("patient", "item", "rater", "read")
    )
    while True:
        sds = [half_t(PRIORS[name]) for name in ("item_sd", "item_sd", "item_rater_sd")]
        if rng.random() < np.exp(-((np.sum(np.square(sds)) / 25**2) ** 2)):
            break
    of_patient, of_item, of_cell = sds
    of_rater, of_drift = half_t(PRIORS["rater_sd"]), half_t(0.25)
    cases = of_patient**2 + of_item**2
    truth = {"var_cases": cases, "item_share": of_item**2 / cases, "var_item_rater": of_cell**2}
    truth |= {"var_rater": of_rater**2, "var_drift": of_drift**2}

    boundaries = 2 * LEVELS - 2 if method == "expanded" else LEVELS - 1
    cut = np.sort(rng.normal(0, 1.5 * np.sqrt(1 + cases + of_cell**2), boundaries))
    noise = np.ones(len(rater))
    if variant == "by_rater":
        of_noise, of_gap = half_t(0.3), half_t(0.3)
        truth |= {"var_log_noise": of_noise**2, "var_log_gap": of_gap**2}
        noise = np.exp(centred(of_noise, (DESIGN.raters,)))[rater]
        stretch = np.exp(centred(of_gap, (DESIGN.raters,)))[rater, None]
        cut = cut.mean() + (cut - cut.mean()) * stretch
    else:
        total = cases + of_rater**2 + of_cell**2 + of_drift**2 + 1
        truth |= {"icc_inter_new": cases / total, "icc_intra_new": 1 - (1 + of_drift**2) / total}
    score = effects(of_patient, patient) + effects(of_item, item) + effects(of_rater, rater)
    score += effects(of_cell, item, rater) + effects(of_drift, rater, read) + rng.normal(0, noise)
    category = np.sum(score[:, None] > cut, axis=1)
    label = category if method == "expanded" else 2 * category

    if method.startswith("mixture"):
        lean = rng.beta(2, 2, (DESIGN.raters, DESIGN.reads))
        truth["p"] = lean[0, 0]
        log_odds = logit(lean)[rater, read]
        if method == "mixture_by_item":
            spreads = half_t(1), half_t(1)
            truth["var_lean_patient"], truth["var_lean_item"] = np.square(spreads)
            log_odds += effects(spreads[0], patient) + effects(spreads[1], item)
        boundary = centred(1, (boundaries,)) + centred(half_t(0.5), (DESIGN.raters, boundaries))
        rate = expit(effects(1.5, rater, read)[:, None] - 1 + boundary[rater])
        rate, rating = np.pad(rate, [(0, 0), (1, 1)]), np.arange(len(rater))
        label = hedged(
            category, expit(log_odds), rate[rating, category], rate[rating, category + 1], rng
        )
    ends = {"low": label // 2, "high": (label + 1) // 2}
    return table.with_columns(pl.Series(k, v, pl.Int16) for k, v in ends.items()), truth


def tables(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    def uniformity(ranks: pl.Series) -> float:
        return float(stats.kstest(ranks.to_numpy(), "uniform").pvalue)

    keys = ["model", "route", "quantity"]
    each = (
        rows.group_by(keys)
        .agg(
            "rank",
            studies=pl.len(),
            mean_rank=pl.col("rank").mean(),
            in_50=pl.col("rank").is_between(0.25, 0.75).mean(),
            in_95=pl.col("rank").is_between(0.025, 0.975).mean(),
        )
        .with_columns(p_uniform=pl.col("rank").map_elements(uniformity, pl.Float64))
        .drop("rank")
        .sort(keys)
    )
    pooled = each.group_by("model", "route", maintain_order=True).agg(
        pl.col("studies").max(),
        pl.col("in_50", "in_95").mean(),
        quantities=pl.len(),
        smallest_p=pl.col("p_uniform").min(),
    )
    return {"Each model and route": pooled, "Each quantity": each}
