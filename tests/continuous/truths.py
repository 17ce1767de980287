"""Simulated studies whose true agreement is found from its definition, by no model's formula."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
from continuous.measured import draws_of, from_array

SEVERITY = np.array([-0.3, 0, 0.3])[:, None]
ROOT = np.linalg.cholesky([[1, 0.8, 0.7], [0.8, 1.1, 0.8], [0.7, 0.8, 1.3]])
SKEW = np.array([1.5, 2, 2.5])[:, None]
NU, LOG_SD = 6, 0.6


@dataclass(frozen=True)
class Scenario:
    method: str
    quantity: str
    simulate: Callable
    """From a generator and a number of items, to items by raters by reads."""
    parameters: dict = field(default_factory=dict)
    linked: bool = False

    @cached_property
    def truth(self):
        """One less the squared difference of readings, over what it is for unrelated items."""
        values = self.simulate(np.random.default_rng(0), 400_000)
        columns = values[:, 0].T if values.shape[1] == 1 else values[..., 0].T
        related, unrelated = (
            sum(np.mean((one - np.roll(other, by)) ** 2) for one, other in combinations(columns, 2))
            for by in (0, 1)
        )
        return 1 - related / unrelated

    def fitted(self, items, seed, draws):
        rng = np.random.default_rng(seed)
        values, covariates = self.simulate(rng, items), {}
        if "adjusted" in self.method:
            covariates["age"] = rng.normal(size=items)
            values = values + 2 * covariates["age"][:, None, None]
        return draws_of(from_array(values, **covariates), self.method, draws, linked=self.linked)


def _items(rng, n):
    return rng.normal(size=(n, 1, 1))


def _weights(rng, n):
    return np.sqrt(NU / rng.chisquare(NU, (n, 1, 1)))


def _correlated(rng, n):
    return SEVERITY + ROOT @ rng.normal(size=(n, 3, 1))


def _correlated_t(rng, n):
    return SEVERITY + _weights(rng, n) * (ROOT @ rng.normal(size=(n, 3, 1)))


def _skewed(rng, n):
    return 2 * ROOT @ rng.normal(size=(n, 3, 1)) + SKEW * abs(rng.normal(size=(n, 3, 1)))


def _linked(rng, n):
    return _correlated(rng, n) + rng.normal(0, 0.4, (n, 1, 2)) + rng.normal(0, 0.3, (n, 3, 2))


SCENARIOS = {
    "one-way, t errors": Scenario(
        "oneway_t",
        "icc_intra_these",
        lambda rng, n: _items(rng, n) + 0.4 * rng.standard_t(NU, (n, 1, 3)),
        {"nu": NU},
    ),
    "two-way": Scenario(
        "twoway",
        "icc_inter_these",
        lambda rng, n: _items(rng, n) + SEVERITY + rng.normal(0, 0.5, (n, 3, 1)),
    ),
    "two-way, t errors": Scenario(
        "twoway_t",
        "icc_inter_these",
        lambda rng, n: _items(rng, n) + SEVERITY + 0.4 * rng.standard_t(NU, (n, 3, 1)),
        {"nu": NU},
    ),
    "normal": Scenario("concordance", "ccc_these", _correlated),
    "normal, linked re-reads": Scenario("concordance", "ccc_these", _linked, linked=True),
    "t": Scenario("concordance_t", "ccc_these", _correlated_t, {"nu": NU}),
    "t, with a covariate": Scenario("concordance_adjusted_t", "ccc_these", _correlated_t),
    "log-normal": Scenario(
        "lognormal",
        "ccc_these",
        lambda rng, n: np.exp(LOG_SD * _items(rng, n)) + SEVERITY + rng.normal(0, 0.3, (n, 3, 1)),
        {"log_sd": LOG_SD},
    ),
    "skew-normal": Scenario("skew_normal", "ccc_these", _skewed),
    "skew-t": Scenario(
        "skew_t", "ccc_these", lambda rng, n: _weights(rng, n) * _skewed(rng, n), {"nu": NU}
    ),
}
