"""Bias, coverage and width of the ICCs and of p, over designs, mechanisms and treatments."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import polars as pl
from studies import planned

from calibration.quick import attempt_at
from raterflow.ratings.ordinal.summary.posterior import Row, described
from raterflow.ratings.simulate import Truth, rater_effects, simulate

DESIGNS = list(product((2, 4, 10), (30, 100, 300)))
"""Raters, and items. Each rater reads each item twice."""
OWN_METHOD = {"hedged": "mixture", "between": "expanded"}
METHODS = (
    *("mixture", "expanded", "mixture_published", "mixture_by_item", "collapsed"),
    *("down", "up", "random", "drop", "consensus"),
)
SPANS = {
    "patient_sd": (1, 2.5),
    "rater_sd": (0.1, 1),
    "item_rater_sd": (0.1, 0.8),
    "drift_sd": (0, 0.2),
}
"""Each study draws its true SDs from these, for ICCs of about 0.3 to 0.85."""
LEANS = (0.2, 0.5, 0.8)
MOST_ITEMS_SAMPLED = 30
"""`mixture_by_item` samples every effect, which takes minutes in the larger designs."""


def own_mechanism(number: int) -> Iterator[Row]:
    """Each default model, on ratings made as it assumes."""
    for bridges, method in (OWN_METHOD | {"none": "plain"}).items():
        yield from _rows(number, bridges, [method])


def other_methods(number: int) -> Iterator[Row]:
    """Every other treatment, on the same studies."""
    for bridges, own in OWN_METHOD.items():
        yield from _rows(number, bridges, [method for method in METHODS if method != own])


def _rows(number: int, bridges: str, methods: list[str]) -> Iterator[Row]:
    for place, (raters, items) in enumerate(DESIGNS):
        seed = 1_000 * number + 100 * ("hedged", "between", "none").index(bridges) + place
        rng = np.random.default_rng(seed)
        lean = tuple(np.resize(np.roll(LEANS, number), 2 * raters))
        sds = {name: rng.uniform(*span) for name, span in SPANS.items()}
        truth = Truth(items, items, raters, item_sd=0, bridges=bridges, lean=lean, **sds)
        table = simulate(truth, seed)
        these = truth.icc(rater_effects(truth, seed).var(ddof=1))
        iccs = {"new": truth.icc(), "these": these}
        for method in methods:
            if method == "mixture_by_item" and items > MOST_ITEMS_SAMPLED:
                continue
            plan = planned(table, "down" if method == "plain" else method)
            attempt = attempt_at(plan)
            targets = [
                (f"icc_{kind}_{whom}", value, attempt.reported[f"icc_{kind}_{whom}"])
                for whom, values in iccs.items()
                for kind, value in zip(("inter", "intra"), values, strict=True)
            ]
            for slot in attempt.model.lean_slots if bridges == "hedged" else []:
                rater, read = map(int, plan.slots[slot])
                draws = attempt.reported["lean"].sel(lean_slot=slot)
                targets.append(("p", lean[2 * rater + read - 3], draws))
            keys = {"study": number, "bridges": bridges, "raters": raters, "items": items}
            keys |= {"rater_sd": "under 0.4" if truth.rater_sd < 0.4 else "over 0.4"}
            keys |= {"method": method, "divergences": attempt.diagnosis.divergences}
            for quantity, true, draws in targets:
                values = described(draws.to_numpy().ravel(), 0.95)
                yield keys | {"quantity": quantity, "true": true} | values


def tables(own: pl.DataFrame, others: pl.DataFrame) -> dict[str, pl.DataFrame]:
    every = pl.concat([own.filter(pl.col("study") <= others["study"].max()), others])
    every = every.filter(pl.col("bridges") != "none")
    is_p, inter = pl.col("quantity") == "p", pl.col("quantity") == "icc_inter_these"
    return {
        "Default models under their own mechanisms": _measures(own, "method", "quantity"),
        "The same, by number of raters": _measures(own, "quantity", "raters"),
        "The same, by number of items": _measures(own, "quantity", "items"),
        "The same, by the raters' true SD": _measures(own, "quantity", "rater_sd"),
        "Every treatment": _measures(every.filter(~is_p), "bridges", "quantity", "method"),
        "p, under hedged bridges": _measures(every.filter(is_p), "method", "true"),
        "p, with 300 items": _measures(every.filter(is_p, items=300), "method", "true"),
        "The mixture against each treatment, study by study": _against_mixture(every.filter(inter)),
        "Every cell": _measures(
            pl.concat([own, others]), "bridges", "quantity", "method", "raters", "items"
        ),
    }


def _measures(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    error = pl.col("median") - pl.col("true")
    return (
        rows.group_by(keys)
        .agg(
            intervals=pl.len(),
            bias=error.mean(),
            bias_se=error.std() / pl.len().sqrt(),
            coverage=pl.col("true").is_between("lower", "upper").mean(),
            width=(pl.col("upper") - pl.col("lower")).mean(),
        )
        .sort(keys)
    )


def _against_mixture(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.with_columns(width=pl.col("upper") - pl.col("lower"))
    gain = pl.col("median_mixture") - pl.col("median")
    return (
        rows.filter(pl.col("method") != "mixture")
        .join(
            rows.filter(method="mixture"),
            on=["study", "bridges", "raters", "items"],
            suffix="_mixture",
        )
        .group_by("bridges", "method")
        .agg(
            studies=pl.len(),
            icc_gain=gain.mean(),
            gain_se=gain.std() / pl.len().sqrt(),
            share_higher=(gain > 0).mean(),
            width_ratio=(pl.col("width_mixture") / pl.col("width")).median(),
        )
        .sort("bridges", "method")
    )
