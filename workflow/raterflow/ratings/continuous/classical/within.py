"""The spread of an item's readings: SEM, repeatability coefficient and WSCV."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from raterflow.ratings.continuous.classical.estimate import Estimate
from raterflow.ratings.continuous.fitting.exact import Squares
from raterflow.ratings.continuous.fitting.model import Readings, means
from raterflow.ratings.continuous.fitting.quantities import Z
from raterflow.ratings.ordinal.fitting.arrays import Floats, distinct


def estimates(
    readings: Readings, rater: int | None, ratio: bool, level: float
) -> Iterator[Estimate]:
    """From one rater's readings, or from all of them as a one-way layout."""
    own = slice(None) if rater is None else readings.rater == rater
    values = readings.value[own] * readings.spread + readings.centre
    item = distinct(readings.item[own])[1]
    n, fitted, tail = int(item.max()) + 1, means(item, values)[item], (1 - level) / 2
    if (df := len(values) - n) < 1:
        return
    error = ((values - fitted) ** 2).sum() / df
    sem = np.sqrt(error * np.array([1, *df / special.chdtri(df, [tail, 1 - tail])]))
    for quantity, factor in (("sem", 1), ("repeatability", np.sqrt(2) * Z)):
        estimate, lower, upper = factor * sem
        yield Estimate(quantity, "chi_square", estimate, lower, upper, n)
    if not ratio:
        return
    between = ((fitted - values.mean()) ** 2).sum()
    squares = Squares(n, len(values) / n, *np.array([[values.mean()], [between], [error * df]]))
    for method, found in wscv_limits(squares, level).items():
        for quantity, factor in (("wscv", 1), ("repeatability_relative", np.sqrt(2) * Z)):
            estimate, lower, upper = factor * found[:, 0]
            yield Estimate(quantity, method, estimate, lower, upper, n)


def wscv_limits(squares: Squares, level: float) -> dict[str, Floats]:
    """The estimate and its limits, by a variance-stabilising transform and by the delta method."""
    n, d = squares.n, squares.d
    error = squares.within / (n * (d - 1))
    wscv = np.sqrt(error) / squares.mean
    reach = special.ndtri((1 + level) / 2) / np.sqrt(2 * n * (d - 1)) * np.array([[0], [-1], [1]])
    # The estimate's variance is wscv^2 (1 + c wscv^2) / (2 df).
    c = 2 * (1 - 1 / d) * squares.between / n / error
    stable = np.maximum(np.arcsinh(1 / (wscv * np.sqrt(c))) - reach, 0)
    with np.errstate(divide="ignore"):
        return {
            "stabilised": 1 / (np.sqrt(c) * np.sinh(stable)),
            "delta": wscv * (1 + reach * np.sqrt(1 + c * wscv**2)),
        }
