"""The power of a two-sided test of two proportions, with equal arms.

Each array of response rates has one for each set of readers that the trial might get.
"""

from bisect import bisect_left

import numpy as np
from scipy.special import ndtr, ndtri

from raterflow.ratings.ordinal.fitting.arrays import Floats

MOST_PATIENTS = 1_000_000


def simulated_power(
    control: Floats, treated: Floats, size: int, alpha: float, trials: int, rng: np.random.Generator
) -> float:
    """The share of trials that find for the treatment, by the pooled z test."""
    one, other = (
        rng.binomial(size, np.resize(rates, trials)) / size for rates in (control, treated)
    )
    pooled = (one + other) / 2
    return float(
        np.mean(other - one > -ndtri(alpha / 2) * np.sqrt(2 * pooled * (1 - pooled) / size))
    )


def normal_power(control: Floats, treated: Floats, size: float, alpha: float) -> Floats:
    pooled = (control + treated) / 2
    needed = -ndtri(alpha / 2) * np.sqrt(2 * pooled * (1 - pooled))
    spread = np.sqrt(control * (1 - control) + treated * (1 - treated)) + 1e-12
    return np.asarray(ndtr(((treated - control) * np.sqrt(size) - needed) / spread))


def patients_needed(control: Floats, treated: Floats, alpha: float, power: float) -> int | None:
    """In each arm, for this power on average over the readers. None if no trial could have it."""
    size = bisect_left(
        range(MOST_PATIENTS + 1),
        power,
        lo=2,
        key=lambda size: normal_power(control, treated, size, alpha).mean(),
    )
    return size if size <= MOST_PATIENTS else None
