"""The F-based ICCs, from the analysis of variance that ordinal scales use."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from raterflow.ratings.agreement import intervals
from raterflow.ratings.agreement.icc import Anova, Source
from raterflow.ratings.agreement.scores import Cells, Votes
from raterflow.ratings.continuous.classical.estimate import Estimate
from raterflow.ratings.continuous.fitting.model import Readings
from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, distinct


class _NormalAnova(Anova):
    """On complete data the intervals are the textbook's, which is what they are here to show."""

    def _inflation(self, items: Source, error: Source, between: Floats, within: Floats) -> float:
        return 1.0 if self.textbook else super()._inflation(items, error, between, within)


def intraclass(readings: Readings, level: float) -> Iterator[Estimate]:
    named = readings.raters > 1
    return _iccs(readings, np.arange(len(readings.value)), named, level)


def rereads(readings: Readings, rater: int, level: float) -> Iterator[Estimate]:
    return _iccs(readings, np.flatnonzero(readings.rater == rater), False, level)


def _iccs(readings: Readings, rows: Ints, named: bool, level: float) -> Iterator[Estimate]:
    rater = (readings.rater if named else readings.read)[rows]
    (cell_item, _), _ = distinct(readings.item[rows], rater)
    compared = (np.bincount(cell_item) > 1)[readings.item[rows]]
    rows, rater = rows[compared], rater[compared]
    if not len(rows):
        return
    (patient, _), item = distinct(readings.patient[rows], readings.item[rows])
    (cell_item, cell_rater), cell = distinct(item, rater)
    votes = Votes(cell, readings.value[rows], 1 / np.bincount(cell)[cell])  # type: ignore[arg-type]
    cells = Cells(distinct(patient)[1], cell_item, cell_rater, votes, 0, named)
    anova = _NormalAnova(cells, level)
    for found in chain(anova.one_way(), anova.two_way() if named else ()):
        if isinstance(found, intervals.Estimate):
            yield Estimate(
                found.coefficient, "f", found.estimate, found.lower, found.upper, found.n
            )
