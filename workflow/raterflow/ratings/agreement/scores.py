"""One scale's ratings as arrays, and their reduction to one vote for each rater and item.

Sums here and in the other modules go through `bincount`, `einsum` and sparse products. BLAS would
change its order of addition, and so the last digits, with the number of threads.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_ROWS = ("patient", "visit", "item", "rater", "read", "rating", "code", "weight")


def totals(group: Ints, values: Floats, size: int = 0) -> Floats:
    return np.bincount(group, values, size).astype(np.float64, copy=False)


def starts_of(*keys: Ints) -> Flags:
    """Where a run of equal keys begins."""
    starts = np.zeros(len(keys[0]), dtype=bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def numbered(starts: Flags) -> Ints:
    return np.cumsum(starts, dtype=np.int64) - 1


def ranges(first: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Each position i, paired with the `lengths[i]` positions from `first[i]` on."""
    owner = np.repeat(np.arange(len(first)), lengths)
    return owner, np.arange(len(owner)) + (first - np.cumsum(lengths) + lengths)[owner]


def split(key: Ints) -> Iterator[tuple[int, Ints]]:
    """Each value of the key, with its positions in their present order."""
    order = np.argsort(key, kind="stable")
    for rows in np.split(order, np.flatnonzero(starts_of(key[order])))[1:]:
        yield int(key[rows[0]]), rows


@dataclass(frozen=True)
class Votes:
    """Shares of categories, held by units and sorted by unit."""

    unit: Ints
    code: Ints
    share: Floats

    def take(self, rows: Ints | Flags) -> "Votes":
        return Votes(self.unit[rows], self.code[rows], self.share[rows])

    def merged(self, categories: int) -> "Votes":
        """One row for each unit and category."""
        key = self.unit * categories + self.code
        order = np.argsort(key, kind="stable")
        starts = starts_of(key[order])
        first = order[starts]
        return Votes(
            self.unit[first], self.code[first], totals(numbered(starts), self.share[order])
        )


@dataclass(frozen=True)
class Cells:
    """A cell is one rater on one item. Its votes sum to 1, however often it was read."""

    patient: Ints
    """Of each item, counted from 0."""
    item: Ints
    """Of each cell, counted from 0."""
    rater: Ints
    votes: Votes
    categories: int
    named: bool
    """Whether a rater's number means the same from one item to the next."""

    def by_item(self) -> Votes:
        """The votes, held by their items."""
        return replace(self.votes, unit=self.item[self.votes.unit])

    def by_rater(self) -> dict[int, Votes]:
        """Each rater's votes, held by their items."""
        votes = self.by_item()
        return {rater: votes.take(rows) for rater, rows in split(self.rater[self.votes.unit])}


@dataclass(frozen=True)
class Scores:
    """Ratings as numbers, sorted by item and rater. A split bridge is two rows of weight 1/2."""

    patient: Ints
    visit: Ints
    item: Ints
    rater: Ints
    read: Ints
    rating: Ints
    code: Ints
    weight: Floats
    categories: int
    named: bool

    @classmethod
    def of(cls, ratings: pl.DataFrame, categories: int, named: bool) -> Self:
        """From ratings with numbered ids. A remaining bridge is split between its two stages."""
        low, high = (ratings[end].to_numpy().astype(np.int64) for end in ("low", "high"))
        rating, code = ranges(low, high - low + 1)
        patient, visit, item, rater, read = (
            ratings[f"{name}_number"].to_numpy().astype(np.int64)[rating] for name in _ROWS[:5]
        )
        weight = 1 / (high - low + 1)[rating]
        rater = rater if named else rating
        return cls(patient, visit, item, rater, read, rating, code, weight, categories, named)

    def take(self, rows: Ints | Flags) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _ROWS})

    def rereads(self) -> Self:
        """The ratings of items that their rater read more than once."""
        cell = numbered(starts_of(self.item, self.rater))
        return self.take(totals(cell, self.weight)[cell] > 1)

    def reads_as_raters(self, labelled: bool) -> Self:
        """Each rater's item as an item of its own, rated by that rater's reads."""
        item = numbered(starts_of(self.item, self.rater))
        return replace(
            self, item=item, rater=self.read if labelled else self.rating, named=labelled
        )

    def cells(self) -> Cells:
        new_item, new_cell = starts_of(self.item), starts_of(self.item, self.rater)
        cell = numbered(new_cell)
        votes = Votes(cell, self.code, self.weight / totals(cell, self.weight)[cell])
        return Cells(
            patient=numbered(starts_of(self.patient[new_item])),
            item=numbered(new_item)[new_cell],
            rater=self.rater[new_cell],
            votes=votes if new_cell.all() else votes.merged(self.categories),
            categories=self.categories,
            named=self.named,
        )
