"""Responder rates by arm, each against the control's."""

from collections.abc import Iterator
from math import hypot

import polars as pl
from scipy import stats

from raterflow.ratings.ordinal.summary.posterior import Row


def rate_rows(patients: pl.DataFrame, arms: list[str], level: float) -> Iterator[Row]:
    """From each patient's `arm`, and whether they `meet` the endpoint. The control is first."""
    counts = {
        arm: (int(own["meets"].sum()), own.height)
        for (arm,), own in patients.partition_by("arm", as_dict=True).items()
    }
    control = counts.get(arms[0])
    for arm in filter(counts.__contains__, arms):
        responders, total = counts[arm]
        rate, lower, upper = _wilson(responders, total, level)
        row = {"arm": arm, "responders": responders, "patients": total}
        row |= {"rate": rate, "lower": lower, "upper": upper}
        yield row | (compared(counts[arm], control, level) if control and arm != arms[0] else {})


def compared(treated: tuple[int, int], control: tuple[int, int], level: float) -> Row:
    """The risk difference with Newcombe's interval, and Fisher's two-sided test."""
    (one, low, high), (other, other_low, other_high) = (
        _wilson(*arm, level) for arm in (treated, control)
    )
    return {
        "difference": one - other,
        "difference_lower": one - other - hypot(one - low, other_high - other),
        "difference_upper": one - other + hypot(high - one, other - other_low),
        "p": stats.fisher_exact([[yes, total - yes] for yes, total in (treated, control)]).pvalue,
    }


def _wilson(count: int, total: int, level: float) -> tuple[float, float, float]:
    limits = stats.binomtest(count, total).proportion_ci(level, method="wilson")
    return count / total, limits.low, limits.high
