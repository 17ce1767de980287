"""One p-value for a cluster of correlated features, and q-values across clusters."""

import numpy as np
from scipy import stats
from scipy.interpolate import make_smoothing_spline
from scipy.optimize import brentq

from raterflow.outcomes.clusters import covariances, spearman
from raterflow.ratings.ordinal.fitting.arrays import Floats

CUT_OFFS = np.arange(1, 20) / 20
FEWEST_FOR_NULL_SHARE = 100


def brown(p: Floats, covariance: Floats) -> tuple[float, float, float]:
    """The combined p-value, scale and degrees of freedom, given the covariance of -2 log p."""
    variance = 4 * len(p) + max(0, 2 * np.triu(covariance, 1).sum())
    scale, freedom = variance / (4 * len(p)), 8 * len(p) ** 2 / variance
    statistic = -2 * np.log(np.maximum(p, np.finfo(float).tiny)).sum()
    return float(stats.chi2.sf(statistic / scale, freedom)), scale, freedom


def for_few_events(p: Floats, events: Floats) -> Floats:
    """From the F distribution in place of chi-square, whose tail is too thin with few events."""
    return np.asarray(stats.f.sf(stats.chi2.isf(p, 1), 1, events - 1))


def transformed(values: Floats) -> Floats:
    """Poole et al.'s stand-in for -2 log p: -2 log of each column's empirical distribution."""
    ranks = stats.rankdata(values, "max", axis=0, nan_policy="omit")
    return np.asarray(-2 * np.log(ranks / np.nanmax(ranks, axis=0)))


def aligned_covariance(values: Floats) -> Floats:
    """With each pair turned to point one way, so that no feature's sign matters."""
    up, down = transformed(values), transformed(-values)
    across = covariances(up, down)[0]
    along = covariances(up, up)[0] + covariances(down, down)[0]
    empirical = np.where(spearman(values) >= 0, along, across + across.T) / 2
    # Ties and outliers hide dependence from ranks. Two-sided tests have a covariance near 4 r^2.
    return np.asarray(np.maximum(empirical, 4 * covariances(values, values)[1] ** 2))


def null_share(p: Floats) -> float:
    """Storey's: the end of a spline with 3 degrees of freedom. It takes many p-values."""
    if len(p) < FEWEST_FOR_NULL_SHARE or p.max() < CUT_OFFS[-1]:
        return 1.0

    def smoother(log_penalty: float) -> Floats:
        spline = make_smoothing_spline(CUT_OFFS, np.eye(len(CUT_OFFS)), lam=np.exp(log_penalty))
        return np.asarray(spline(CUT_OFFS))

    shares = (p >= CUT_OFFS[:, None]).mean(axis=1) / (1 - CUT_OFFS)
    share = smoother(brentq(lambda penalty: np.trace(smoother(penalty)) - 3, -15, 5))[-1] @ shares
    return float(share) if 0 < share < 1 else 1.0


def q_values(p: Floats) -> Floats:
    return np.asarray(null_share(p) * stats.false_discovery_control(p)) if len(p) else p
