"""Agreement among any number of raters, each of whom may have rated any of the items.

The definitions for incomplete data are Gwet's: observed agreement is the mean over the items that
have two raters or more, and the categories' shares come from every item.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from raterflow.ratings.agreement.distances import Distances, midranks, through_midranks
from raterflow.ratings.agreement.intervals import (
    ALL_THE_SAME,
    CONSTANT,
    Chance,
    Estimate,
    Result,
    Sample,
    Undefined,
    fixed_chance,
    marginal_chance,
)
from raterflow.ratings.agreement.scores import (
    Cells,
    Floats,
    Ints,
    Votes,
    numbered,
    ranges,
    starts_of,
    totals,
)


class Term(NamedTuple):
    """A statistic, and each item's influence on it."""

    value: float
    influence: Floats


def _mean(values: Floats, weights: Floats) -> Term:
    weights = weights / weights.sum()
    mean = float((weights * values).sum())
    return Term(mean, weights * (values - mean))


def _clashes(votes: Votes) -> tuple[Ints, Ints, Ints, Floats]:
    """Each two categories that one unit voted for: the unit, both codes, the shares' product."""
    starts = starts_of(votes.unit)
    end = np.append(np.flatnonzero(starts)[1:], len(starts))[numbered(starts)]
    following = np.arange(len(starts)) + 1
    left, right = ranges(following, end - following)
    product = votes.share[left] * votes.share[right]
    return votes.unit[left], votes.code[left], votes.code[right], product


class Panel:
    """The ratings of items of which at least one has two raters."""

    def __init__(self, cells: Cells, level: float) -> None:
        self.cells = cells
        self.size = len(cells.patient)
        self.raters = np.bincount(cells.item).astype(np.float64)
        self.paired = (self.raters > 1).astype(np.float64)
        self.sample = self._sample_of(self.paired, level)
        self.discord = float(2 * self.paired.sum() / (self.raters * self.paired).sum())
        counts = cells.by_item().merged(cells.categories)
        self.votes = Votes(counts.unit, counts.code, counts.share / self.raters[counts.unit])
        self.shares = self._shares(np.ones(self.size))
        # Pairs by different raters are all of an item's pairs, less those within one cell.
        cell, *own, own_product = _clashes(cells.votes)
        item, *codes, product = _clashes(counts)
        self.clash_item = np.concatenate([item, cells.item[cell]])
        self.low, self.high = (np.concatenate(both) for both in zip(codes, own, strict=True))
        pairs = np.maximum(self.raters * (self.raters - 1) / 2, 1)
        self.clash_share = np.concatenate([product, -own_product]) / pairs[self.clash_item]

    def observed(self, distances: Distances) -> Iterator[Estimate]:
        for name, weights, distance in distances.observed():
            chance = fixed_chance(1.0, distance, self.discord)
            yield self._estimate(name, weights, self._observed(distance), chance)

    def conger(self, distances: Distances, name: str) -> Iterator[Result]:
        """Chance from each rater's own shares: with two raters, Cohen's kappa."""
        votes, categories = self.cells.votes, self.cells.categories
        rater = numbered(np.bincount(self.cells.rater) > 0)[self.cells.rater[votes.unit]]
        entry, raters = rater * categories + votes.code, int(rater.max()) + 1
        counts = totals(entry, votes.share, raters * categories).reshape(raters, categories)
        if (np.count_nonzero(counts, axis=1) > 1).sum() < 2:
            yield Undefined(name, CONSTANT if self._varies(self.shares) else ALL_THE_SAME)
            return
        load = counts.sum(axis=1, keepdims=True)
        own = counts / load
        others = (own.sum(axis=0) - own) / (raters * (raters - 1))
        item = self.cells.item[votes.unit]
        for weights, distance in distances.weighted.items():
            gradient = np.einsum("ra,ab->rb", others, distance)
            parts = (gradient * own).sum(axis=1, keepdims=True)
            influence = totals(item, votes.share * (2 * (gradient - parts) / load).ravel()[entry])
            chance = marginal_chance(float(parts.sum()), distance, self.shares, self.discord)
            yield self._estimate(name, weights, self._observed(distance), chance, influence)

    def fleiss(self, distances: Distances, name: str) -> Iterator[Result]:
        """Chance from the pooled shares: with two raters, Scott's pi."""
        if not self._varies(self.shares):
            yield Undefined(name, ALL_THE_SAME)
            return
        for weights, distance in distances.weighted.items():
            expected = self._pooled(distance, self.shares, np.ones(self.size))
            chance = marginal_chance(expected.value, distance, self.shares, self.discord)
            observed = self._observed(distance)
            yield self._estimate(name, weights, observed, chance, expected.influence)

    def gwet(self, distances: Distances) -> Iterator[Estimate]:
        categories = self.cells.categories
        differing = self._pooled(distances.weighted["none"], self.shares, np.ones(self.size))
        for weights, distance in distances.weighted.items():
            factor = float((1 - distance).sum()) / (categories * (categories - 1))
            chance = fixed_chance(1 - factor * differing.value, distance, self.discord)
            influence = -factor * differing.influence
            yield self._estimate("gwet", weights, self._observed(distance), chance, influence)

    def brennan_prediger(self, distances: Distances) -> Iterator[Estimate]:
        for weights, distance in distances.weighted.items():
            chance = fixed_chance(float(distance.mean()), distance, self.discord)
            yield self._estimate("brennan_prediger", weights, self._observed(distance), chance)

    def krippendorff(self, distances: Distances) -> Iterator[Result]:
        """Items weigh as many as their raters, and those with one rater do not count."""
        load = self.raters * self.paired
        shares = self._shares(load)
        if not self._varies(shares):
            yield Undefined("krippendorff", ALL_THE_SAME)
            return
        ranks = midranks(shares)
        apart = ranks[:, None] - ranks
        metrics = dict(distances.weighted)
        if distances.ordered:
            metrics["ordinal"] = apart**2
        if distances.ratio is not None:
            metrics["ratio"] = distances.ratio
        without_replacement = float(load.sum() / (load.sum() - 1))
        for weights, distance in metrics.items():
            observed = _mean(self._disagreement(distance), load)
            expected = self._pooled(distance, shares, load)
            if weights == "ordinal":
                # The ranks are estimated too.
                observed, expected = (
                    Term(term.value, term.influence + self._via_ranks(joint * apart, load))
                    for term, joint in (
                        (observed, self._coincidences(load) / load.sum()),
                        (expected, np.outer(shares, shares)),
                    )
                )
            value, influence = (without_replacement * part for part in expected)
            chance = marginal_chance(float(value), distance, shares, self.discord)
            yield self._estimate("krippendorff", weights, observed, chance, np.asarray(influence))

    def by_category(self) -> Iterator[tuple[int, float, Estimate]]:
        """For each category in use: its share, its specific agreement and its kappa."""
        binary = 1 - np.eye(2)
        for code, share in enumerate(self.shares.tolist()):
            held = self._per_item((np.arange(self.cells.categories) == code).astype(np.float64))
            given = held * self.paired
            if not given.any():
                continue
            rows = (self.low == code) | (self.high == code)
            clashes = totals(self.clash_item[rows], self.clash_share[rows], self.size)
            holders = self._sample_of(given, self.sample.level)
            missed = _mean(clashes / np.where(given > 0, 2 * given, 1), given)
            certain = Chance(1.0, 1.0, floor=0.0)
            yield code, share, self._estimate("specific", "none", missed, certain, sample=holders)
            if self._varies(self.shares):
                shares = np.array([share, 1 - share])
                chance = marginal_chance(2 * share * (1 - share), binary, shares, self.discord)
                influence = 2 * (1 - 2 * share) * (held - share) / self.size
                observed = _mean(clashes, self.paired)
                kappa = self._estimate("fleiss", "none", observed, chance, influence)
                yield code, share, kappa._replace(n=holders.items, patients=holders.patients)

    def confusion(self) -> Floats:
        """Symmetric, since neither rating of a pair comes first."""
        return self._coincidences(self.paired)

    @cached_property
    def _entry(self) -> Ints:
        return self.low * self.cells.categories + self.high

    @staticmethod
    def _varies(shares: Floats) -> bool:
        return bool(np.count_nonzero(shares) > 1)

    def _sample_of(self, present: Floats, level: float) -> Sample:
        patients = self.cells.patient[present > 0]
        return Sample(len(patients), int(starts_of(patients).sum()), level)

    def _shares(self, load: Floats) -> Floats:
        weighted = self.votes.share * load[self.votes.unit]
        return totals(self.votes.code, weighted, self.cells.categories) / float(load.sum())

    def _per_item(self, by_category: Floats) -> Floats:
        return totals(self.votes.unit, self.votes.share * by_category[self.votes.code])

    def _disagreement(self, distance: Floats) -> Floats:
        return totals(self.clash_item, self.clash_share * distance.ravel()[self._entry], self.size)

    def _observed(self, distance: Floats) -> Term:
        return _mean(self._disagreement(distance), self.paired)

    def _pooled(self, distance: Floats, shares: Floats, load: Floats) -> Term:
        """The distance between two ratings drawn from the pooled shares."""
        mean = _mean(self._per_item(np.einsum("ab,b->a", distance, shares)), load)
        return Term(mean.value, 2 * mean.influence)

    def _via_ranks(self, pull: Floats, load: Floats) -> Floats:
        return _mean(self._per_item(through_midranks(4 * pull.sum(axis=1))), load).influence

    def _coincidences(self, load: Floats) -> Floats:
        size = self.cells.categories
        weighted = self.clash_share * load[self.clash_item] / 2
        upper = totals(self._entry, weighted, size**2).reshape(size, size)
        clashes = upper + upper.T
        np.fill_diagonal(clashes, self._shares(load) * load.sum() - clashes.sum(axis=1))
        return clashes

    def _estimate(
        self,
        coefficient: str,
        weights: str,
        observed: Term,
        chance: Chance,
        on_chance: Floats | float = 0.0,
        sample: Sample | None = None,
    ) -> Estimate:
        influence = observed.influence - observed.value / chance.expected * on_chance
        squares = float((totals(self.cells.patient, influence) ** 2).sum()) / chance.expected**2
        return (sample or self.sample).estimate(
            coefficient, weights, observed.value, chance, squares
        )
