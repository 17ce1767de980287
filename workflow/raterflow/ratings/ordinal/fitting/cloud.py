"""What is known of the posterior before a run of the sampler: from a pilot, or an earlier run."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from raterflow.ratings.ordinal.fitting.arrays import Floats

POINTS = 20
WIDENING = 1.5


@dataclass(frozen=True)
class Cloud:
    names: list[str]
    covariance: Floats
    points: Floats
    """Some draws, one a row; then as many again, moved further from the centre."""

    @classmethod
    def around_mode(
        cls,
        names: list[str],
        mode: Floats,
        hessian: Floats,
        log_density: Callable[[Floats], Floats],
        seed: int,
    ) -> "Cloud":
        curvature, axes = np.linalg.eigh(-(hessian + hessian.T) / 2)
        # The parameters are scaled so that no direction is much wider than this.
        root = axes / np.sqrt(np.maximum(curvature, 0.1))
        covariance = root @ root.T
        covariance = (covariance + covariance.T) / 2
        noise = np.random.default_rng(seed).standard_normal((4 * POINTS, len(mode)))
        draws = mode + noise @ np.linalg.cholesky(covariance).T
        # A skewed posterior is steep on one side, where the normal curve's draws do not belong.
        log_weight = np.nan_to_num(log_density(draws), nan=-np.inf) + (noise**2).sum(axis=1) / 2
        plausible = np.sort(np.argsort(-log_weight)[: 2 * POINTS])
        return cls(names, covariance, _widened(draws[plausible], mode))

    @classmethod
    def of_draws(cls, names: list[str], draws: Floats) -> "Cloud":
        covariance = np.cov(draws, rowvar=False)
        trust = len(draws) / (len(draws) + 2 * len(names))
        covariance = trust * covariance + (1 - trust) * np.diag(np.diag(covariance) + 1e-3)
        spaced = np.linspace(0, len(draws) - 1, 2 * POINTS).astype(int)
        return cls(names, covariance, _widened(draws[spaced], np.median(draws, axis=0)))

    @property
    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.points, schema=self.names, orient="row")

    @property
    def draws(self) -> Floats:
        return self.points[:POINTS]


def _widened(draws: Floats, centre: Floats) -> Floats:
    return np.vstack([draws[::2], centre + WIDENING * (draws[1::2] - centre)])
