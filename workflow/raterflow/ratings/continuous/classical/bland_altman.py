"""Bias and 95% limits of agreement. The limits' intervals recover each part's variance (MOVER)."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from raterflow.ratings.continuous.classical.estimate import Estimate
from raterflow.ratings.continuous.fitting.model import means
from raterflow.ratings.continuous.fitting.quantities import Z
from raterflow.ratings.continuous.limits import FEWEST_ITEMS
from raterflow.ratings.continuous.pairs import Pair, cell_summaries, first_reads
from raterflow.ratings.ordinal.fitting.arrays import Floats, distinct


def estimates(pair: Pair, level: float) -> Iterator[Estimate]:
    """From first reads; from replicates as independent; and from replicates paired by moment."""
    readings, items = pair.among.readings, pair.items
    if len(items) < FEWEST_ITEMS:
        return
    if (first := first_reads(pair.among)) is not None:
        yield from _limits("first_read", pair, first[items][:, pair.raters] @ [1, -1], [], level)
    count, squares = (own[items][:, pair.raters].T for own in cell_summaries(readings))
    if count.max() == 1:
        return
    parts = [_lost_by_averaging(*own) for own in zip(count, squares, strict=True)]
    difference = readings.table[items][:, pair.raters] @ [1, -1]
    yield from _limits("replicates", pair, difference, parts, level)
    if readings.linked:
        item, one, other = pair.matched()
        (items,), item = distinct(item)
        if len(items) >= FEWEST_ITEMS:
            difference = means(item, one - other)
            squares = np.bincount(item, (one - other - difference[item]) ** 2).astype(float)
            parts = [_lost_by_averaging(np.bincount(item).astype(float), squares)]
            yield from _limits(
                "linked", Pair(pair.among, pair.raters, items), difference, parts, level
            )


def _lost_by_averaging(count: Floats, squares: Floats) -> tuple[float, float]:
    """The variance that a single reading has and a mean of replicates lacks, and its df."""
    df = max((count - 1).sum(), 1)
    return (1 - (1 / count).mean()) * squares.sum() / df, df


def _limits(
    method: str, pair: Pair, difference: Floats, parts: list[tuple[float, float]], level: float
) -> Iterator[Estimate]:
    readings, n, tail = pair.among.readings, len(difference), (1 - level) / 2
    bias, between = difference.mean(), difference.var(ddof=1)
    # A patient's items count for less than independent ones.
    patient = distinct(distinct(readings.patient, readings.item)[0][0][pair.items])[1]
    sums = np.bincount(patient, difference - bias)
    clustered = len(sums) * sums.var(ddof=1) / (n * between) if len(sums) > 1 else np.inf
    worth = n / np.fmax(clustered, 1)
    half = special.stdtrit(len(sums) - 1, 1 - tail) * np.sqrt(between / worth)
    variances, df = np.array([(between, worth - 1), *parts]).T
    misses = (
        np.linalg.norm(variances * (df / special.chdtri(df, p) - 1)) for p in (tail, 1 - tail)
    )
    sd, low, high = np.sqrt(variances.sum() + np.array([0, *misses]) * [0, -1, 1])
    inward, outward = np.hypot(half, Z * (sd - low)), np.hypot(half, Z * (high - sd))
    found = {
        "bias": bias + np.array([0, -half, half]),
        "sd": np.array([sd, low, high]),
        "lower_limit": bias - Z * sd + np.array([0, -outward, inward]),
        "upper_limit": bias + Z * sd + np.array([0, -inward, outward]),
    }
    for quantity, values in found.items():
        estimate, lower, upper = values * readings.spread
        yield Estimate(quantity, method, estimate, lower, upper, n)
