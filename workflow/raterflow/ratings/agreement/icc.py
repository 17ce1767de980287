"""The six intraclass correlations of Shrout and Fleiss, on complete or incomplete data.

Mean squares come from fitting constants (Henderson's third method), which on complete data is the
ordinary analysis of variance. A cell that was read several times enters with its mean and its
variance, so that the mean squares are those of a single read, not of an average of reads.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from raterflow.ratings.agreement.intervals import Estimate, Result, Undefined
from raterflow.ratings.agreement.scores import Cells, Floats, Ints, numbered, totals

_NEGLIGIBLE = 1e-12
_F_FAILS = 2.0
"""The inflation beyond which even complete data lose the plain F interval: rare findings, and rare
disagreements, are too far from normal for it."""
_ALIKE = "the items' mean scores do not differ"
_TOO_FEW = "too few ratings overlap to tell the items' differences from the raters'"


class Source(NamedTuple):
    """A line of the analysis of variance."""

    mean_square: float
    df: float
    replicates: float = 1.0
    """The multiple of this source's variance in its expected mean square."""


class Anova:
    def __init__(self, cells: Cells, level: float) -> None:
        self.cells, self.tail = cells, (1 - level) / 2
        votes = cells.votes
        self.score = totals(votes.unit, votes.share * votes.code)
        spread = totals(votes.unit, votes.share * (votes.code - self.score[votes.unit]) ** 2)
        self.raters = np.bincount(cells.item).astype(np.float64)
        self.spread = totals(cells.item, spread) / self.raters
        self.ratings, self.items = len(self.score), len(self.raters)
        self.patients = int(cells.patient[-1]) + 1
        self.panel_size = float(1 / np.mean(1 / self.raters))
        self.textbook = bool(
            self.patients == self.items and not spread.any() and np.ptp(self.raters) == 0
        )

    def one_way(self) -> Iterator[Result]:
        if self.items < 2:
            yield Undefined("icc1", _ALIKE)
            return
        between, within = self._by_item(self.score)
        replicates = (self.ratings - (self.raters**2).sum() / self.ratings) / (self.items - 1)
        items = self._source(between.sum(), self.items - 1, replicates)
        error = self._source(within.sum(), self.ratings - self.items)
        yield from self._forms("icc1", items, error, between, within, self.textbook)

    def two_way(self) -> Iterator[Result]:
        item = self.cells.item
        rater = numbered(np.bincount(self.cells.rater) > 0)[self.cells.rater]
        raters = int(rater.max()) + 1
        complete = self.ratings == self.items * raters
        groups = 1 if complete else _groups(item, rater)
        df = self.ratings - self.items - raters + groups
        if df < 1:
            yield from (Undefined(name, _TOO_FEW) for name in ("icc2", "icc3"))
            return
        between, within = self._by_item(self.score - _severities(self.score, item, rater)[rater])
        residual = within.sum()
        items, severity = (
            self._source(
                (_centred(self.score, other) ** 2).sum() - residual,
                levels - groups,
                (self.ratings - others) / (levels - groups),
            )
            for levels, other, others in ((self.items, rater, raters), (raters, item, self.items))
        )
        error, textbook = self._source(residual, df), self.textbook and complete
        yield from self._forms("icc2", items, error, between, within, textbook, severity)
        yield from self._forms("icc3", items, error, between, within, textbook)

    def _by_item(self, score: Floats) -> tuple[Floats, Floats]:
        """Each item's part of the sums of squares between and within items."""
        item = self.cells.item
        mean = totals(item, score) / self.raters
        return self.raters * (mean - score.mean()) ** 2, totals(item, (score - mean[item]) ** 2)

    def _source(self, squares: float, df: float, replicates: float = 1.0) -> Source:
        rereading = (self.spread * self.raters).sum() / self.ratings
        return Source(float(max(squares, 0) / df + rereading), df, float(replicates))

    def _forms(
        self,
        name: str,
        items: Source,
        error: Source,
        between: Floats,
        within: Floats,
        textbook: bool,
        severity: Source | None = None,
    ) -> Iterator[Result]:
        """The ICC of one rater, then of the raters' mean."""
        raters = severity or error
        noise = error.mean_square + (raters.mean_square - error.mean_square) / raters.replicates

        def correlation(ratio: float) -> float:
            signal = (items.mean_square * ratio - error.mean_square) / items.replicates
            return signal / (signal + noise) if signal + noise > 0 else -np.inf

        if items.mean_square < _NEGLIGIBLE or correlation(1) == -np.inf:
            yield Undefined(name, _ALIKE)
            return
        value = correlation(1)
        if noise < _NEGLIGIBLE:
            lower, upper = self._lower_if_unanimous(between), 1.0
        else:
            inflation = self._inflation(items, error, between, within)
            if textbook and inflation < _F_FAILS:
                inflation = 1.0
            df = items.df / inflation, _noise_df(value, items, error, severity, inflation)
            lower, upper = (
                correlation(1 / float(special.fdtri(max(df[0], 1), max(df[1], 1), tail)))
                for tail in (1 - self.tail, self.tail)
            )
        for suffix, size in (("", 1.0), ("k", self.panel_size)):
            mean, low, high = (_of_mean(single, size) for single in (value, lower, upper))
            if mean == -np.inf:
                yield Undefined(name + suffix, _ALIKE)
                continue
            limits = min(max(low, -1.0), mean), max(high, mean)
            yield Estimate(name + suffix, "none", mean, *limits, self.items, None, self.patients)

    def _inflation(self, items: Source, error: Source, between: Floats, within: Floats) -> float:
        """By how much the F ratio varies more between patients than its distribution allows."""
        if self.patients < 2:
            return np.inf
        signal = max(items.mean_square - error.mean_square, 0) / items.replicates
        influence = np.zeros(self.items)
        for sign, squares, expected in (
            (1, between + self.spread, error.mean_square + self.raters * signal),
            (-1, within + self.spread * (self.raters - 1), self.raters - 1),
        ):
            if squares.sum() > _NEGLIGIBLE:
                influence += sign * (squares / squares.sum() - expected / expected.sum())
        variance = (totals(self.cells.patient, influence) ** 2).sum() / (1 - 1 / self.patients)
        return max(float(variance) / (2 / items.df + 2 / error.df), 1.0)

    def _lower_if_unanimous(self, between: Floats) -> float:
        """F is infinite, so bound the share of patients on whom raters could agree only by chance.

        Patients count by their part in the variance: of a rare finding, only its cases do.
        """
        by_patient = totals(self.cells.patient, between)
        return float(self.tail ** ((by_patient**2).sum() / by_patient.sum() ** 2))


def _noise_df(
    value: float, items: Source, error: Source, severity: Source | None, inflation: float
) -> float:
    """Satterthwaite's degrees of freedom, where the raters' severity counts as noise."""
    df = max(error.df / inflation, 1)
    if severity is None:
        return df
    weight = items.replicates * value / (severity.replicates * (1 - value))
    first = weight * severity.mean_square
    second = (1 + weight * (severity.replicates - 1)) * error.mean_square
    spread = first**2 / severity.df + second**2 / df
    return (first + second) ** 2 / spread if spread > 0 else df


def _of_mean(single: float, size: float) -> float:
    """The Spearman-Brown formula."""
    total = 1 + (size - 1) * single if np.isfinite(single) else 0.0
    return size * single / total if total > _NEGLIGIBLE else -np.inf


def _centred(values: Floats, group: Ints) -> Floats:
    return values - (totals(group, values) / np.bincount(group))[group]


def _groups(item: Ints, rater: Ints) -> int:
    """How many groups of raters share no item with each other."""
    size, same_item = int(rater.max()) + 1, item[1:] == item[:-1]
    links = (np.ones(same_item.sum()), (rater[1:][same_item], rater[:-1][same_item]))
    return int(connected_components(sparse.coo_array(links, (size, size)), directed=False)[0])


def _severities(score: Floats, item: Ints, rater: Ints) -> Floats:
    """Least-squares rater effects beside item effects, by conjugate gradients (without BLAS)."""
    load = np.bincount(rater)
    residual = totals(rater, _centred(score, item))
    effects, direction, previous = np.zeros(len(load)), np.zeros(len(load)), 1.0
    for _ in range(10 * len(load)):
        size = float((residual**2 / load).sum())
        if size < 1e-20 * len(score):
            break
        direction, previous = residual / load + size / previous * direction, size
        change = totals(rater, _centred(direction[rater], item))
        step = size / (direction * change).sum()
        effects, residual = effects + step * direction, residual - step * change
    return effects
