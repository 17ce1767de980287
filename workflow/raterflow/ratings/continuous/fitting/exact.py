"""Independent draws from the posteriors of balanced normal data. Nothing is compiled."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import special

from raterflow.ratings.continuous.fitting.model import Draws, Model
from raterflow.ratings.continuous.fitting.priors import GAMMA, MEAN_SD, POWERS, objective_df
from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints

CONJUGATE_REACH = 2 * MEAN_SD
"""Beyond values of this size, the prior on the mean would reject too many draws."""
_GRID = np.linspace(0, 1, 400)


@dataclass(frozen=True)
class Squares:
    """The sufficient statistics of many data sets, each of n items read d times."""

    n: int
    d: float
    mean: Floats
    between: Floats
    within: Floats

    @classmethod
    def of(cls, values: Floats) -> "Squares":
        """From an array of data sets by items by readings."""
        _, n, d = values.shape
        item = values.mean(axis=2)
        within = d * values.var(axis=2).sum(axis=1)
        return cls(n, d, item.mean(axis=1), n * d * item.var(axis=1), within)


def draw_exactly(model: Model, count: int, rng: Generator) -> Draws:
    readings = model.readings
    if model.spec.family != "oneway":
        return _multivariate(model, count, rng)
    values = readings.value.reshape(1, readings.items, -1) * readings.spread + readings.centre
    mean, item, error = oneway(Squares.of(values), model.spec.prior, count, rng)[:, 0]
    return {
        "mean": (mean[:, None] - readings.centre) / readings.spread,
        "var_item": item / readings.spread**2,
        "var_error": error / readings.spread**2,
    }


def oneway(squares: Squares, prior: str, count: int, rng: Generator) -> Floats:
    """The mean, the item variance and the error variance, by data set and draw."""
    n, d = squares.n, squares.d
    which = np.repeat(np.arange(len(squares.mean)), count)
    draws = np.empty((3, len(which)))
    pending = np.arange(len(which))
    while len(pending):
        own = which[pending]
        if prior == "conjugate":
            ratio = _conjugate_ratio(squares, own, rng)
            extra, df = 2 * GAMMA * (1 + 1 / ratio), n * d - 1 + 4 * GAMMA
        else:
            a, b = POWERS[prior]
            u, v = n * (d - 1) + 2 * a - 2, n + 2 * b - 3
            ratio = (_above_one((squares.between / squares.within)[own], u, v, rng) - 1) / d
            extra, df = np.zeros(1), u + v
        total = squares.within[own] + squares.between[own] / (1 + d * ratio) + extra
        error = total / rng.chisquare(df, len(own))
        mean = rng.normal(squares.mean[own], np.sqrt(error * (1 + d * ratio) / (n * d)))
        draws[:, pending] = mean, ratio * error, error
        # So far the mean's prior is flat. Rejection makes it the conjugate one.
        rejected = rng.exponential(size=len(own)) < (mean / MEAN_SD) ** 2 / 2
        pending = pending[rejected & (prior == "conjugate")]
    return draws.reshape(3, -1, count)


def _above_one(factor: Floats, u: float, v: float, rng: Generator) -> Floats:
    """`factor` times a ratio of chi-squares, truncated to values above 1."""
    ratio = factor * rng.chisquare(u, len(factor)) / rng.chisquare(v, len(factor))
    # The inverse CDF is slow, so it only replaces the draws that fell short.
    short = factor[ratio <= 1]
    mass = special.betainc(v / 2, u / 2, short / (1 + short))
    share = special.betaincinv(v / 2, u / 2, mass * (1 - rng.random(len(short))))
    # Where the mass underflows, the beta density is a power.
    uniform, far = rng.random(len(short)), mass <= 1e-290
    share[far] = (short / (1 + short))[far] * uniform[far] ** (2 / (v - (u - 2) * short[far]))
    ratio[ratio <= 1] = short * (1 - share) / share
    return ratio


def _conjugate_ratio(squares: Squares, own: Ints, rng: Generator) -> Floats:
    """Item over error variance, by inverting its marginal CDF on a grid that zooms in."""
    n, d = squares.n, squares.d
    sets, own = np.unique(own, return_inverse=True)
    within, between = squares.within[sets, None], squares.between[sets, None]
    low, high = np.full((len(sets), 1), -40.0), np.full((len(sets), 1), 60.0)
    for _ in range(3):
        step, grid = (high - low) * _GRID[1], low + (high - low) * _GRID
        ratio = np.exp(grid)
        total = within + between / (1 + d * ratio) + 2 * GAMMA * (1 + 1 / ratio)
        density = -GAMMA * grid - (n - 1) / 2 * np.log1p(d * ratio)
        density -= (n * d - 1 + 4 * GAMMA) / 2 * np.log(total)
        density -= density.max(axis=1, keepdims=True)
        kept = np.where(density > -15, grid, np.nan)
        low, high = np.nanmin(kept, 1)[:, None] - step, np.nanmax(kept, 1)[:, None] + step
    cdf = np.exp(density).cumsum(axis=1)
    cdf = cdf / cdf[:, -1:] + np.arange(len(sets))[:, None]
    node = np.searchsorted(cdf.ravel(), own + rng.random(len(own)))
    within_cell = step[own, 0] * (rng.random(len(own)) - 0.5)
    return np.asarray(np.exp(grid.ravel()[node] + within_cell))


def _multivariate(model: Model, count: int, rng: Generator) -> Draws:
    values, design = model.readings.table, model.readings.design
    (n, k), terms = values.shape, design.shape[1]
    fitted = design.T @ values / n
    residual = values - design @ fitted
    scatter, df, weight = residual.T @ residual, n + objective_df(model) - terms, n
    if model.spec.prior == "centred":
        scatter, df, weight = scatter * n / (n - 1), n + k, n + 1
    cov = inverse_wishart(df, np.broadcast_to(scatter, (count, k, k)), rng)
    noise = rng.standard_normal((count, terms, k)) @ np.linalg.cholesky(cov).mT
    return named_coefficients(fitted + noise / np.sqrt(weight)) | {"cov": cov}


def named_coefficients(coefficients: Floats) -> Draws:
    """From draws by terms by raters, where the first term is the intercept."""
    slopes = {"slope": coefficients[:, 1:]} if coefficients.shape[1] > 1 else {}
    return {"mean": coefficients[:, 0]} | slopes


def inverse_wishart(df: float, scatter: Floats, rng: Generator) -> Floats:
    """One draw for each of a stack of matrices, by Bartlett's decomposition."""
    count, k, _ = scatter.shape
    factor = np.tril(rng.standard_normal(scatter.shape), -1)
    factor[:, range(k), range(k)] = np.sqrt(rng.chisquare(df - np.arange(k), (count, k)))
    root = np.linalg.solve(factor, np.linalg.cholesky(scatter).mT)
    return np.asarray(root.mT @ root)
