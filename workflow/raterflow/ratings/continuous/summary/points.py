"""Readings themselves: those that the plots show, and those that stand out."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import special

from raterflow.ratings.continuous.arrange import Arranged
from raterflow.ratings.continuous.fitting.checks import evenly
from raterflow.ratings.continuous.fitting.model import means
from raterflow.ratings.continuous.pairs import pairs_of
from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.summary.posterior import Row

MOST_PAIRS = 6
MOST_POINTS = 600
MOST_OUTLYING = 50
_TYPICAL = 0.75
_FALSE_ALARMS = 0.01


def paired_rows(arranged: Arranged) -> Iterator[Row]:
    """Points evenly spaced in order of their difference, so that the extremes are always there."""
    readings = arranged.readings
    for (rater, versus), (one, other) in _panels(arranged).items():
        order = np.argsort(one - other, kind="stable")[evenly(len(one), MOST_POINTS)]
        points = np.column_stack([one, other])[order] * readings.spread + readings.centre
        for point, (value, versus_value) in enumerate(points.tolist(), 1):
            keys = {"rater": rater, "versus": versus, "point": point}
            yield keys | {"value": value, "versus_value": versus_value}


def _panels(arranged: Arranged) -> dict[tuple[str, str], tuple[Floats, Floats]]:
    readings, columns = arranged.readings, arranged.columns
    pairs = sorted(pairs_of(columns), key=lambda pair: -len(pair.items))[:MOST_PAIRS]
    panels = {}
    for pair in pairs:
        _, one, other = pair.matched()
        if columns.label is None or not len(one):
            one, other = columns.readings.table[pair.items][:, pair.raters].T
        panels[pair.names] = one, other
    if panels:
        return panels
    # With no pair to show, each item gives two of its readings, in an order drawn by chance.
    order = np.lexsort((np.random.default_rng(0).random(len(readings.item)), readings.item))
    _, first, count = np.unique(readings.item, return_index=True, return_counts=True)
    first = first[count > 1]
    return {("", ""): (readings.value[order[first]], readings.value[order[first + 1]])}


def outlying_rows(arranged: Arranged) -> list[Row]:
    """By each reading's distance from its item's mean, against that rater's usual distance."""
    readings = arranged.columns.readings
    count = np.bincount(readings.item)[readings.item]
    residual = readings.value - readings.rater_levels[readings.rater]
    residual -= means(readings.item, residual)[readings.item]
    values = readings.value * readings.spread + readings.centre
    frame = pl.DataFrame({"number": readings.item, "rater": readings.rater, "value": values})
    frame = frame.with_columns(gap=residual / np.sqrt(np.maximum(1 - 1 / count, 0.5)))
    if (frame := frame.filter(count > 1)).is_empty():
        return []
    gap = (pl.col("gap") - pl.median("gap").over("rater")).abs()
    frame = frame.with_columns(gap=gap)
    usual = pl.col("gap").quantile(_TYPICAL, "higher") / special.ndtri((1 + _TYPICAL) / 2)
    usual = pl.max_horizontal(usual, usual.over("rater"))
    # The usual distance is itself an estimate, worth about half of the degrees of freedom.
    df = max((len(values) - readings.items) / 2, 1)
    limit = -special.stdtrit(df, _FALSE_ALARMS / (2 * frame.height))
    found = (
        frame.with_columns(robust_sds=pl.when(usual > 1e-8).then(pl.col("gap") / usual))
        .group_by("number")
        .agg(pl.max("robust_sds"), lowest=pl.min("value"), highest=pl.max("value"))
        .filter(pl.col("robust_sds") > limit)
        .sort(-pl.col("robust_sds"), "number")
        .head(MOST_OUTLYING)
    )
    return arranged.items[found["number"]].hstack(found).to_dicts()
