"""How often the findings about raters, bridges, items and conditions are right."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from studies import planned

from calibration.quick import stored
from raterflow.ratings.ordinal.summary.comparison import comparison_rows
from raterflow.ratings.ordinal.summary.findings import findings_among
from raterflow.ratings.ordinal.summary.groups import difference_rows
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.ratings.ordinal.summary.profiles import traits_of
from raterflow.ratings.ordinal.summary.stored import StoredFit, Treatment
from raterflow.ratings.simulate import Truth, rater_effects, simulate, true_stages

IDENTICAL = Truth(rater_sd=0, drift_sd=0)
PLANTED = {"large": (0.6, 1.5, 0.8), "small": (0.4, 1.3, 0.5)}
"""The first rater's severity, the second's noise and the third's drift."""
PLANTS = {("1", "severity"), ("2", "noise"), ("3", "drift")}
# In proportion to the raters' bridge rates in the first read of Levy et al. (2021), Table 1
UNEQUAL_USE = tuple(np.repeat([0.24, 1.24, 1.43, 1.1], 2))
PAIRED = Truth(patients=100, items=100, raters=3, reads=1, drift_sd=0, item_rater_sd=0)
SURENESS = [0.6, 0.7, 0.8, 0.9]


def study(number: int) -> Iterator[Row]:
    checks = (*_raters(number), *_mechanisms(number), *_conditions(number))
    for check, right, of in checks:
        yield {"check": check, "count": float(right), "of": of}


def _raters(seed: int) -> Iterator[tuple[str, float, int]]:
    for size, (severity, noise, drift) in ({"": (0, 1, 0)} | PLANTED).items():
        truth = replace(
            IDENTICAL,
            # Over both reads, the rater who drifts is no more severe than the fourth.
            severity=(severity, 0, -drift / 2, 0),
            noise=(1, noise, 1, 1),
            drift=(0, 0, drift, 0),
        )
        table = simulate(truth, seed := seed + 50_000)
        with stored(planned(table, "mixture", "by_rater")) as fit:
            found = findings_among(traits_of(fit, table, tuple("01234"), seed))
            yield from _items(fit, table, true_stages(truth, seed))
        named = {(finding.trait.rater, finding.trait.kind) for finding in found}
        if size:
            yield from ((f"{size} {kind}: named", (r, kind) in named, 1) for r, kind in PLANTS)
            yield "beside planted raters: the ordinary one is named", "4" in dict(named), 1
        else:
            yield "identical raters: somebody is named", bool(named), 1


def _items(
    fit: StoredFit, table: pl.DataFrame, stages: np.ndarray
) -> Iterator[tuple[str, float, int]]:
    probability = fit.cases["stage_probability"].to_numpy()
    true = stages[fit.plan.items["item"].cast(int) - 1]
    right, sureness = probability.argmax(axis=1) == true, probability.max(axis=1)
    yield "items: the likeliest stage is right", right.sum(), len(right)
    # A bridge is half a vote for each of its stages, and a tie is shared.
    votes = np.zeros(probability.shape)
    for end in ("low", "high"):
        np.add.at(votes, (table["item"].cast(int) - 1, table[end]), 1)
    leading = votes == votes.max(axis=1, keepdims=True)
    credit = leading[np.arange(len(stages)), stages] / leading.sum(axis=1)
    yield "items: the majority is right", credit.sum(), len(credit)
    for band, floor in enumerate([0, *SURENESS]):
        some = np.digitize(sureness, SURENESS) == band
        yield f"items from {floor:.0%} sure: claimed", sureness[some].sum(), int(some.sum())
        yield f"items from {floor:.0%} sure: right", right[some].sum(), int(some.sum())


def _mechanisms(number: int) -> Iterator[tuple[str, float, int]]:
    """Odd and even studies take turns at raters who bridge unequally."""
    use, how = (UNEQUAL_USE, "unequal") if number % 2 else (1.0, "equal")
    for bridges, true in {"hedged": "mixture", "between": "expanded"}.items():
        table = simulate(Truth(bridges=bridges, bridge_use=use), 60_000 + number)
        with (
            stored(planned(table, "mixture")) as mixture,
            stored(planned(table, "expanded", "own_widths")) as expanded,
        ):
            models = {"mixture": _treatment(mixture), "expanded": _treatment(expanded)}
            row = next(comparison_rows(models), {"better": "", "elpd_difference": 0})
        lead = row["elpd_difference"] * (1 if true == "mixture" else -1)
        kind = f"{bridges} bridges, {how} use"
        yield f"{kind}: the true mechanism is ahead", lead > 0, 1
        yield f"{kind}: it is called better", row["better"] == true, 1
        yield f"{kind}: the other is called better", row["better"] not in (true, ""), 1


def _conditions(number: int) -> Iterator[tuple[str, float, int]]:
    seed, noises = 70_000 + number, (1.2, 1.0)
    plans = [
        planned(simulate(replace(PAIRED, noise=noise), seed, occasion=n), "mixture")
        for n, noise in enumerate(noises)
    ]
    with stored(plans[0]) as one, stored(plans[1]) as other:
        rows = difference_rows(_treatment(one), _treatment(other), 0.95, None, seed)
        row = next(row for row in rows if row["raters"] == "these")
    between = rater_effects(PAIRED, seed).var(ddof=1)
    first, second = (PAIRED.var_cases / (PAIRED.var_cases + between + sd**2) for sd in noises)
    yield "paired conditions: the interval covers", row["lower"] < first - second < row["upper"], 1


def _treatment(fit: StoredFit) -> Treatment:
    return Treatment("stage", fit.plan.method, "", "", [fit])


def tables(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    rates = rows.group_by("check").agg(pl.col("count", "of").sum()).sort("check")
    return {"Rates": rates.with_columns(rate=pl.col("count") / pl.col("of"))}
