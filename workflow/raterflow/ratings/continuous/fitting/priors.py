"""The priors, in the units of the standardised readings."""

from dataclasses import dataclass

import numpy as np

from raterflow.ratings.continuous.fitting.model import Model
from raterflow.ratings.ordinal.fitting.arrays import Floats

POWERS = {"default": (1.0, 1.5), "reference": (1.25, 1.0)}
"""The one-way model's objective priors, Jeffreys first: error^-a (error + d item)^-b."""
GAMMA = 0.01
"""The shape and rate of the conjugate prior on each precision."""
MEAN_SD = 100.0
"""Of the conjugate priors on means, in the user's units."""


@dataclass(frozen=True)
class MatrixPrior:
    """Normal on the raters' means, and inverse-Wishart on their covariance."""

    mean: Floats
    precision: Floats
    df: float
    scatter: Floats


def inverse(matrices: Floats) -> Floats:
    return np.asarray(np.linalg.inv(matrices))


def half_t(log_sd: Floats) -> Floats:
    """The log density of a log SD, where the SD is half-t(3) with the data's SD as its scale."""
    return np.asarray(log_sd - 2 * np.log1p(np.exp(2 * log_sd) / 3))


def matrix_prior(model: Model) -> MatrixPrior:
    readings, spec = model.readings, model.spec
    k = readings.raters
    if spec.family == "skew":
        sample = np.cov(readings.table[readings.complete], rowvar=False)
        medians = np.nanmedian(readings.table, axis=0)
        return MatrixPrior(medians, inverse(100 * sample), k, k * sample)
    if spec.prior == "conjugate":
        zero = np.full(k, -readings.centre / readings.spread)
        unit = np.eye(k) / readings.spread**2
        return MatrixPrior(zero, inverse(unit * (MEAN_SD**2 if spec.heavy else 1)), k, unit)
    return MatrixPrior(np.zeros(k), np.zeros((k, k)), objective_df(model), np.zeros((k, k)))


def objective_df(model: Model) -> int:
    """The prior on a covariance of k raters is its determinant to the power -(df + k + 1) / 2.

    Jeffreys's, with df = 1, widens a pair's limits of agreement with every further rater. Geisser
    and Cornfield's, the default, gives each pair the posterior that Jeffreys's gives it alone.
    That holds only for normal readings: it would shrink a t model's scale, or leave it improper.
    """
    return 1 if model.spec.has_jeffreys_covariance else model.readings.raters - 1
