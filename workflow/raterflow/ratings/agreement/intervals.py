"""Estimates and their intervals, with the patient as the independent unit.

A coefficient is 1 - observed / expected disagreement. Its variance is that of each patient's
influence on it, which holds at any kappa. Its interval is that of a beta distribution over its
range. As in Jeffreys's interval for a proportion, half a disagreeing and half an agreeing patient
are added first: without them, a sample that happens to hold no disagreement, or no agreement on a
rare finding, would claim certainty.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from raterflow.ratings.agreement.scores import Floats

ALL_THE_SAME = "every rating is the same, which leaves no room for agreement beyond chance"
CONSTANT = "one side gave every item the same score, which forces kappa to 0"


class Estimate(NamedTuple):
    coefficient: str
    weights: str
    estimate: float
    lower: float
    upper: float
    n: int
    se: float | None
    patients: int


class Undefined(NamedTuple):
    coefficient: str
    reason: str


Result = Estimate | Undefined


class Chance(NamedTuple):
    """The disagreement that a coefficient expects, and what one more patient could do to it."""

    expected: float
    dissent: float
    """The disagreement on a patient over whom the raters differ."""
    leverage: float = 1.0
    """How many patients one more agreement counts for: many, on a rare category."""
    floor: float = -1.0
    """The coefficient's lowest value."""


def fixed_chance(expected: float, distance: Floats, discord: float = 1.0) -> Chance:
    """A chance level that hardly depends on the data. `discord` is a dissent's share of pairs."""
    typical = distance.sum() / max(np.count_nonzero(distance), 1)
    return Chance(expected, discord * typical, floor=1 - 1 / expected)


def marginal_chance(
    expected: float, distance: Floats, shares: Floats, discord: float = 1.0
) -> Chance:
    """A chance level that comes from the categories' shares, of which at least two are used."""
    from_others = np.einsum("ab,b->a", distance, shares)
    spread = float((shares * from_others).sum())
    differing = float((shares * (1 - shares)).sum())
    return Chance(
        expected,
        dissent=spread / differing * max(discord, differing),
        leverage=2 * float(from_others[shares > 0].max()) / spread - 1,
    )


@dataclass(frozen=True)
class Sample:
    """The items that a coefficient compares."""

    items: int
    patients: int
    level: float

    def estimate(
        self, coefficient: str, weights: str, observed: float, chance: Chance, squares: float
    ) -> Estimate:
        """`squares` sums the patients' squared influences on the coefficient."""
        shortfall = max(observed / chance.expected, 0.0)
        value, floor = 1 - shortfall, min(chance.floor, 1 - shortfall)
        if self.patients < 2:
            return Estimate(coefficient, weights, value, floor, 1.0, self.items, None, 1)
        variance = squares * self.patients / (self.patients - 1)
        worse = max(chance.dissent / chance.expected - shortfall, 0.0) / (self.patients + 1)
        better = shortfall * chance.leverage / (self.patients + chance.leverage)
        least, most = _beta_limits(
            mean=(shortfall + (worse - better) / 2) / (1 - floor),
            variance=(variance * _student(self.patients, self.level) + (worse**2 + better**2) / 2)
            / (1 - floor) ** 2,
            level=self.level,
        )
        lower, upper = min(1 - most * (1 - floor), value), max(1 - least * (1 - floor), value)
        return Estimate(
            coefficient,
            weights,
            value,
            lower,
            upper,
            self.items,
            math.sqrt(variance),
            self.patients,
        )


def _beta_limits(mean: float, variance: float, level: float) -> tuple[float, float]:
    if variance <= 0 or not 0 < mean < 1:
        return mean, mean
    size = max(mean * (1 - mean) / variance - 1, 1e-3)
    shapes, tail = (mean * size, (1 - mean) * size), (1 - level) / 2
    return float(special.betaincinv(*shapes, tail)), float(special.betaincinv(*shapes, 1 - tail))


@cache
def _student(patients: int, level: float) -> float:
    """The factor on a variance that allows for its being estimated from few patients."""
    upper = (1 + level) / 2
    return float(special.stdtrit(patients - 1, upper) / special.ndtri(upper)) ** 2
