"""What the NumPy samplers share. Their chains run in step, along each array's first axis."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from numpy.random import Generator
from scipy import special

from raterflow.ratings.continuous.fitting.model import NU_RANGE, Draws
from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.fitting.sampler import CHAINS, Effort


class Walker:
    """Random-walk Metropolis on one number. It tunes its step in its first `warmup` calls."""

    def __init__(self, rng: Generator, warmup: int, steps: int = 2) -> None:
        self._rng, self._warmup, self._steps = rng, warmup, steps
        self._size, self._calls = np.full(CHAINS, 0.3), 0

    def __call__(self, value: Floats, log_density: Callable[[Floats], Floats]) -> Floats:
        self._calls += 1
        current = log_density(value)
        for _ in range(self._steps):
            # Steps of about one size, in either direction, go further than normal ones.
            noise = self._rng.standard_normal(CHAINS)
            proposal = value + self._size * (np.sign(noise) + noise / 3)
            proposed = log_density(proposal)
            accepted = current - proposed < self._rng.exponential(size=CHAINS)
            value = np.where(accepted, proposal, value)
            current = np.where(accepted, proposed, current)
            if self._calls <= self._warmup:
                self._size *= np.exp((accepted - 0.35) / np.sqrt(self._calls))
        return value


def collect(states: Iterator[Draws], effort: Effort) -> Draws:
    """The states after warm-up, one chain after another."""
    kept = list(islice(states, effort.warmup, effort.warmup + effort.draws))
    return {
        name: np.stack([state[name] for state in kept], axis=1).reshape(-1, *first.shape[1:])
        for name, first in kept[0].items()
    }


def uniform_nu(free: Floats) -> tuple[Floats, Floats]:
    """Degrees of freedom from any real number, and that number's log prior."""
    low, high = NU_RANGE
    share = special.expit(free)
    return low + (high - low) * share, -np.logaddexp(0, free) - np.logaddexp(0, -free)


def t_log_density(distance: Floats, size: int, nu: Floats) -> Floats:
    """Of a standard t in `size` dimensions, at this squared distance from its centre."""
    constant = special.gammaln((nu + size) / 2) - special.gammaln(nu / 2)
    constant -= size / 2 * np.log(nu * np.pi)
    return np.asarray(constant - (nu + size) / 2 * np.log1p(distance / nu))


def t_weights(distance: Floats, size: int, nu: Floats, rng: Generator) -> Floats:
    """The precisions of the normals that a t mixes, given the squared distances."""
    return np.asarray(2 * rng.standard_gamma((nu + size) / 2, distance.shape) / (nu + distance))
