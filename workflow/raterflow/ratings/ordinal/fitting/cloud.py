"""What is known of the posterior before a run of the sampler: from a pilot, or an earlier run."""

from dataclasses import dataclass

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import Floats

POINTS = 20
WIDENING = 1.5


@dataclass(frozen=True)
class Cloud:
    names: list[str]
    centre: Floats
    covariance: Floats
    points: Floats
    """Some draws, one a row."""

    @classmethod
    def around_mode(cls, names: list[str], mode: Floats, hessian: Floats, seed: int) -> "Cloud":
        curvature, axes = np.linalg.eigh(-(hessian + hessian.T) / 2)
        # The parameters are scaled so that no direction is much wider than this.
        root = axes / np.sqrt(np.maximum(curvature, 0.1))
        covariance = root @ root.T
        covariance = (covariance + covariance.T) / 2
        noise = np.random.default_rng(seed).standard_normal((POINTS, len(mode)))
        return cls(names, mode, covariance, mode + noise @ np.linalg.cholesky(covariance).T)

    @classmethod
    def of_draws(cls, names: list[str], draws: Floats) -> "Cloud":
        covariance = np.atleast_2d(np.cov(draws, rowvar=False))
        trust = len(draws) / (len(draws) + 2 * len(names))
        covariance = trust * covariance + (1 - trust) * np.diag(np.diag(covariance) + 1e-3)
        spaced = np.linspace(0, len(draws) - 1, POINTS).astype(int)
        return cls(names, draws.mean(axis=0), covariance, draws[spaced])

    @property
    def wide_points(self) -> Floats:
        """Points wider than the posterior, opposite to `points`."""
        return self.centre - WIDENING * (self.points - self.centre)

    @property
    def all_points(self) -> Floats:
        return np.vstack([self.points, self.wide_points])
