"""Raters two at a time, and their readings side by side."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from raterflow.ratings.continuous.arrange import Arranged
from raterflow.ratings.continuous.fitting.model import Readings
from raterflow.ratings.continuous.limits import MOST_COLUMNS
from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, starts
from raterflow.ratings.ordinal.order import natural_order


@dataclass(frozen=True)
class Pair:
    among: Arranged
    raters: list[int]
    items: Ints
    """Those that both read."""

    @property
    def names(self) -> tuple[str, str]:
        one, other = (self.among.raters[rater] for rater in self.raters)
        return one, other

    def matched(self) -> tuple[Ints, Floats, Floats]:
        """The item and both values, for each read that the two share."""
        readings = self.among.readings
        one, other = (np.flatnonzero(readings.rater == rater) for rater in self.raters)
        _, left, right = np.intersect1d(
            readings.moment[one], readings.moment[other], return_indices=True
        )
        return readings.item[one[left]], readings.value[one[left]], readings.value[other[right]]


def pairs_of(arranged: Arranged) -> list[Pair]:
    """The pairs that share an item, in order of name. A large panel has none."""
    names = arranged.raters
    if len(names) > MOST_COLUMNS:
        return []
    seen = ~np.isnan(arranged.readings.table)
    order = sorted(range(len(names)), key=lambda rater: natural_order(names[rater]))
    pairs = (
        Pair(arranged, [one, other], np.flatnonzero(seen[:, one] & seen[:, other]))
        for one, other in combinations(order, 2)
    )
    return [pair for pair in pairs if len(pair.items)]


def first_reads(arranged: Arranged) -> Floats | None:
    """By item and rater. Repeats in no known order have no first."""
    readings = arranged.readings
    if arranged.label is None:
        return None
    first = starts(np.bincount(readings.cell))[:-1]
    table = np.full_like(readings.table, np.nan)
    table[readings.item[first], readings.rater[first]] = readings.value[first]
    return table


def cell_summaries(readings: Readings) -> tuple[Floats, Floats]:
    """By item and rater: how many readings, and their sum of squares about their mean."""
    count, squares = np.zeros((2, *readings.table.shape))
    place = readings.item, readings.rater
    np.add.at(count, place, 1)
    np.add.at(squares, place, (readings.value - readings.table[place]) ** 2)
    return count, squares
