"""Log-normal true values with normal errors. The true values are integrated out by quadrature.

The true values are described by their mean, variance and log SD, not by the log-normal's origin:
only skewness tells where that is, and on symmetric data it runs off to minus infinity.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy import linalg, optimize

from raterflow.ratings.continuous.fitting.chains import t_log_density
from raterflow.ratings.continuous.fitting.model import Draws, Model
from raterflow.ratings.continuous.fitting.priors import half_t
from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.fitting.sampler import CHAINS

LOG_SD_PRIOR = 1.5
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(32)
_PROPOSAL_NU = np.array(5.0)


def true_value(z: Floats, var_item: Floats, log_sd: Floats) -> Floats:
    """The true value at a standard normal score, less the true values' mean."""
    return np.asarray(np.sqrt(var_item / np.expm1(log_sd**2)) * np.expm1(log_sd * (z - log_sd / 2)))


def log_density(draws: Draws, table: Floats) -> Floats:
    """Of each row of a table of items by raters, by draw and row."""
    var_item, error, log_sd = (draws[name][:, None] for name in ("var_item", "var_error", "log_sd"))
    seen = ~np.isnan(table)
    count = seen.sum(axis=1)
    residual = np.where(seen, table - draws["mean"][:, None], 0)
    centre = residual.sum(axis=2) / count
    within = (residual**2).sum(axis=2) - count * centre**2
    se, size = np.sqrt(error / count), np.sqrt(var_item / np.expm1(log_sd**2))
    # The window in which both the readings and the log-normal allow the true value.
    low, high = (
        np.log(np.maximum(end / size, 1e-300)) / log_sd + log_sd / 2
        for end in (centre + size - 6 * se, np.maximum(centre + size, 0) + 6 * se)
    )
    low, high = np.maximum(low, np.minimum(-6, high - 3)), np.minimum(high, np.maximum(6, low + 3))
    z = ((low + high) / 2)[..., None] + ((high - low) / 2)[..., None] * _NODES
    miss = centre[..., None] - true_value(z, var_item[..., None], log_sd[..., None])
    terms = -(z**2 + (miss / se[..., None]) ** 2) / 2
    peak = terms.max(axis=2)
    integral = peak + np.log(np.exp(terms - peak[..., None]) @ _WEIGHTS * (high - low) / 2)
    constant = np.log(2 * np.pi) + count * np.log(2 * np.pi * error)
    return np.asarray(integral - (constant + within / error) / 2)


class LogNormalSampler:
    """Metropolis, by a step and then an independent proposal, both shaped in warm-up."""

    def __init__(self, model: Model, warmup: int, rng: Generator) -> None:
        self.table, self.warmup, self.rng = model.readings.table, warmup, rng
        self.basis = linalg.helmert(model.readings.raters, full=True)

    def states(self) -> Iterator[Draws]:
        rng, (centre, root) = self.rng, self._mode()
        size = len(centre)
        points = centre + rng.standard_normal((CHAINS, size)) @ root.T
        current, history = self._density(points), list[Floats]()

        def proposal_density(at: Floats) -> Floats:
            distance = (np.linalg.solve(root, (at - centre).T) ** 2).sum(axis=0)
            return t_log_density(distance, size, _PROPOSAL_NU)

        while True:
            for independent in (False, True):
                step = rng.standard_normal((CHAINS, size)) @ root.T
                if independent:
                    mixing = rng.chisquare(_PROPOSAL_NU, (CHAINS, 1)) / _PROPOSAL_NU
                    proposal = centre + step / np.sqrt(mixing)
                    handicap = proposal_density(proposal) - proposal_density(points)
                else:
                    proposal, handicap = points + 2 * step / np.sqrt(size), np.zeros(CHAINS)
                proposed = self._density(proposal)
                accepted = current - proposed + handicap < rng.exponential(size=CHAINS)
                points = np.where(accepted[:, None], proposal, points)
                current = np.where(accepted, proposed, current)
            if len(history) < self.warmup:
                history.append(points)
                if len(history) % 100 == 0:
                    recent = np.concatenate(history[len(history) // 3 :])
                    centre = recent.mean(axis=0)
                    root = np.asarray(np.linalg.cholesky(np.cov(recent.T) + 0.02 * root @ root.T))
            yield self._named(points)

    def _mode(self) -> tuple[Floats, Floats]:
        rater = np.nanmean(self.table, axis=0)
        error = np.sqrt(np.nanvar(self.table - rater, axis=1).mean())
        start = np.array([*self.basis @ rater, 0, np.log(error), -1])
        found = optimize.minimize(lambda x: -self._density(x[None])[0], start, method="BFGS")
        return found.x, np.linalg.cholesky((found.hess_inv + found.hess_inv.T) / 2)

    def _named(self, points: Floats) -> Draws:
        item, error, log_sd = np.exp(points[:, -3:].T)
        mean = points[:, :-3] @ self.basis
        return {"mean": mean, "var_item": item**2, "var_error": error**2, "log_sd": log_sd}

    def _density(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            draws = self._named(points)
            prior = half_t(points[:, -3]) + half_t(points[:, -2])
            prior += points[:, -1] - (draws["log_sd"] / LOG_SD_PRIOR) ** 2 / 2
            total = log_density(draws, self.table).sum(axis=1) + prior
        return np.where(np.isfinite(total), total, -1e100)
