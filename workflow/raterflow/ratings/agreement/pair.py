"""Agreement between two sides: two raters, or a rater and a consensus."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from raterflow.ratings.agreement.distances import Distances
from raterflow.ratings.agreement.intervals import (
    ALL_THE_SAME,
    CONSTANT,
    Result,
    Sample,
    Undefined,
    fixed_chance,
    marginal_chance,
)
from raterflow.ratings.agreement.scores import Floats, Ints, Votes, ranges, starts_of, totals


@dataclass(frozen=True)
class Pair:
    counts: Floats
    """The confusion matrix, with the first side in rows."""
    by_patient: sparse.csr_array
    """Each patient's part of the flattened confusion matrix."""
    items: int

    @classmethod
    def of(cls, first: Votes, second: Votes, patient: Ints, categories: int) -> Self:
        """Crosses the votes on shared units. `patient` is each unit's."""
        begin = np.searchsorted(second.unit, first.unit, "left")
        left, right = ranges(begin, np.searchsorted(second.unit, first.unit, "right") - begin)
        entry = first.code[left] * categories + second.code[right]
        share = first.share[left] * second.share[right]
        unit = first.unit[left]
        edges = np.append(np.flatnonzero(starts_of(patient[unit])), len(unit))
        return cls(
            totals(entry, share, categories**2).reshape(categories, categories),
            sparse.csr_array((share, entry, edges), shape=(len(edges) - 1, categories**2)),
            int(starts_of(unit).sum()),
        )

    def coefficients(self, distances: Distances, level: float) -> Iterator[Result]:
        if not self.items:
            return
        joint = self.counts / self.counts.sum()
        rows, columns = joint.sum(axis=1), joint.sum(axis=0)
        terms, influences = [], []
        for name, weights, distance in distances.observed():
            observed = float((joint * distance).sum())
            terms.append((name, weights, observed, fixed_chance(1.0, distance)))
            influences.append(distance - observed)
        if min(np.count_nonzero(rows), np.count_nonzero(columns)) < 2:
            unanimous = np.count_nonzero(rows + columns) == 1
            yield Undefined("cohen", ALL_THE_SAME if unanimous else CONSTANT)
        else:
            for weights, distance in distances.weighted.items():
                by_row = np.einsum("ab,b->a", distance, columns)
                by_column = np.einsum("ab,a->b", distance, rows)
                observed, expected = float((joint * distance).sum()), float((rows * by_row).sum())
                chance = marginal_chance(expected, distance, (rows + columns) / 2)
                terms.append(("cohen", weights, observed, chance))
                on_chance = by_row[:, None] + by_column - expected
                influences.append((distance - observed / expected * on_chance) / expected)
        by_patient = self.by_patient @ np.stack([each.ravel() for each in influences], axis=1)
        squares = np.einsum("pc,pc->c", by_patient, by_patient) / self.counts.sum() ** 2
        sample = Sample(self.items, len(by_patient), level)
        for term, square in zip(terms, squares.tolist(), strict=True):
            yield sample.estimate(*term, square)
