"""The simulation study of Feng (2017): how each prior's intervals and estimates behave."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import polars as pl

from raterflow.ratings.continuous.classical.within import wscv_limits
from raterflow.ratings.continuous.fitting.exact import Squares, oneway
from raterflow.ratings.ordinal.fitting.arrays import Floats

MEAN, READINGS = 10.0, 2
SETTINGS = [(item, error) for error, item in product((1.0, 2.0, 3.0), repeat=2)]
"""The SDs of items and of errors, in the talk's order."""
SIZES = (5, 10, 15)
PRIORS = {"jeffreys": "default", "reference": "reference", "conjugate": "conjugate"}
DATA_SETS, DRAWS = 2_000, 1_000


def coverage_study(seed: int, level: float, data_sets: int = DATA_SETS) -> pl.DataFrame:
    """A row for each quantity, size, setting and method. The methods share their data sets."""
    rows = []
    for n, (setting, (item, error)) in product(SIZES, enumerate(SETTINGS, 1)):
        rng = np.random.default_rng([seed, n, setting])
        values = rng.normal(
            rng.normal(MEAN, item, (data_sets, n, 1)), error, (data_sets, n, READINGS)
        )
        truths = {"wscv": error / MEAN, "icc": item**2 / (item**2 + error**2)}
        for quantity, method, (point, lower, upper) in _estimates(Squares.of(values), level, rng):
            truth = truths[quantity]
            rows.append(
                {"quantity": quantity, "n": n, "setting": setting, "method": method}
                | {"sd_item": item, "sd_error": error, "truth": truth, "data_sets": data_sets}
                | {
                    "coverage": np.mean((lower <= truth) & (truth <= upper)),
                    "median_width": np.median(upper - lower),
                    "bias": np.mean(point - truth),
                    "mse": np.mean((point - truth) ** 2),
                }
            )
    return pl.DataFrame(rows).sort("quantity", descending=True, maintain_order=True)


def _estimates(
    squares: Squares, level: float, rng: np.random.Generator
) -> Iterator[tuple[str, str, Floats]]:
    probabilities = [0.5, (1 - level) / 2, (1 + level) / 2]
    for method, prior in PRIORS.items():
        mean, item, error = oneway(squares, prior, DRAWS, rng)
        for quantity, draws in (("wscv", np.sqrt(error) / mean), ("icc", item / (item + error))):
            yield quantity, method, np.quantile(draws, probabilities, axis=1)
    for method, found in wscv_limits(squares, level).items():
        yield "wscv", method, found
