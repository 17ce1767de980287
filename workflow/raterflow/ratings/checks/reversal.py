"""Ratings that run the other way: high where everyone else's are low."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from raterflow.ratings.checks.sheet import (
    FALSE_ALARM,
    Finding,
    Floats,
    Sheet,
    listed,
    upper_tail,
)

_OPPOSED = -0.3
"""The correlation at or below which a column counts as reversed, not just as poor."""
_WORTH_TURNING = -1.0
_MOST_TURNS = 40


def reversed_scales(sheet: Sheet) -> Iterator[Finding]:
    size = len(sheet.columns)
    if size < 2 or (sheet.scale.type == "nominal" and len(sheet.scale.levels) > 2):
        return
    centred = sheet.score - (sheet.sums(sheet.score) / np.bincount(sheet.column))[sheet.column]
    # A reversed column drags down everyone's correlation with the rest, so turn one at a time.
    sign = np.ones(size)
    for _ in range(_MOST_TURNS):
        correlation, z = _with_the_rest(sheet, centred * sign[sheet.column])
        if z.min() > _WORTH_TURNING:
            break
        sign[z.argmin()] *= -1
    turned = sign < 0 if sign.sum() >= 0 else sign > 0
    if not turned.any():
        return
    correlation, z = _with_the_rest(sheet, centred, ~turned)
    opposed = [
        column
        for column in np.flatnonzero(turned).tolist()
        if correlation[column] <= _OPPOSED and upper_tail(-z[column]) < FALSE_ALARM / size
    ]
    advice = "Check whether the scale was entered back to front."
    if 2 * len(opposed) == size:
        sides = (listed([sheet.name(int(c)) for c in np.flatnonzero(s)]) for s in (turned, ~turned))
        yield Finding(
            "",
            "The scores of {} run opposite to those of {}. One side's high is the other's low "
            "(correlation {:.2f}). {}".format(*sides, correlation[opposed].mean(), advice),
        )
        return
    by_rater = defaultdict(list)
    for column in opposed:
        by_rater[sheet.columns[column].rater].append(column)
    for rater, columns in by_rater.items():
        yield Finding(
            rater,
            f"The scores of {listed([sheet.name(column) for column in columns])} are high where "
            f"the other ratings are low (correlation {correlation[columns].mean():.2f}). {advice}",
        )


def _with_the_rest(
    sheet: Sheet, score: Floats, counted: np.typing.NDArray[np.bool_] | None = None
) -> tuple[Floats, Floats]:
    """Each column's correlation with the mean of the other counted columns, and Fisher's z."""
    weight = np.ones(len(score)) if counted is None else counted[sheet.column].astype(np.float64)
    others = np.bincount(sheet.item, weight)[sheet.item] - weight
    rest = np.bincount(sheet.item, weight * score)[sheet.item] - weight * score
    shared = others > 0
    items = sheet.sums(shared)
    x, y = (
        shared * (side - (sheet.sums(side * shared) / np.maximum(items, 1))[sheet.column])
        for side in (score, rest / np.maximum(others, 1))
    )
    spread = np.sqrt(sheet.sums(x * x) * sheet.sums(y * y))
    flat = spread <= 1e-9 * items * float(np.mean(score**2))
    correlation = np.where(flat, 0, sheet.sums(x * y) / np.where(flat, math.inf, spread))
    # On a few coarse scores a perfect correlation is no great coincidence.
    return correlation, np.arctanh(correlation.clip(-0.9, 0.9)) * np.sqrt(np.maximum(items - 3, 0))
