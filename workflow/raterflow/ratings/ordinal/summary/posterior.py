"""Summaries of draws."""

from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from raterflow.ratings.ordinal.fitting.arrays import Floats

Row = dict[str, Any]


def described(draws: Floats, interval: float) -> Row:
    lower, upper = array_stats.eti(draws, interval)
    return {"median": np.median(draws), "mean": draws.mean(), "lower": lower, "upper": upper}


def probability_of_direction(draws: Floats) -> float:
    """The probability of the likelier sign."""
    return float(0.5 + abs(np.sign(draws).mean()) / 2)


def probability_greater(draws: Floats, others: Floats) -> float:
    """Over all pairs of draws from two independent posteriors, a tie counting a half."""
    ordered = np.sort(others)
    below = np.searchsorted(ordered, draws, "left") + np.searchsorted(ordered, draws, "right")
    return float(below.mean() / (2 * len(others)))
