"""Summaries of draws."""

from typing import Any

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import Floats

Row = dict[str, Any]


def described(draws: Floats, interval: float) -> Row:
    lower, upper = np.quantile(draws, [(1 - interval) / 2, (1 + interval) / 2])
    return {"median": np.median(draws), "mean": draws.mean(), "lower": lower, "upper": upper}


def pooled(replicates: list[Floats]) -> Floats:
    """Equally many draws from each."""
    fewest = min(len(draws) for draws in replicates)
    return np.concatenate([d[np.arange(fewest) * len(d) // fewest] for d in replicates])


def probability_of_direction(draws: Floats) -> float:
    """The probability of the likelier sign."""
    return float(0.5 + abs(np.sign(draws).mean()) / 2)


def probability_greater(draws: Floats, others: Floats) -> float:
    """Over all pairs of draws from two independent posteriors, a tie counting a half."""
    ordered = np.sort(others)
    below = np.searchsorted(ordered, draws, "left") + np.searchsorted(ordered, draws, "right")
    return float(below.mean() / (2 * len(others)))


def reweighted(draws: Floats, log_weight: Floats, interval: float) -> Row:
    """The median and the interval under importance weights. Equal ones give `described`'s."""
    order = np.argsort(draws)
    weight = np.exp(log_weight - log_weight.max())[order]
    level = np.cumsum(weight) - (weight + weight[0]) / 2
    wanted = np.array([1, 1 - interval, 1 + interval]) / 2
    median, lower, upper = np.interp(wanted, level / level[-1], draws[order])
    effective = weight.sum() ** 2 / np.sum(weight**2)
    return {"median": median, "lower": lower, "upper": upper, "effective_draws": effective}


def quantity_keys(name: str) -> Row:
    """A stored name, such as icc_inter_new, as the keys of a table."""
    quantity, _, raters = name.rpartition("_")
    if raters in ("new", "these"):
        return {"quantity": quantity, "raters": raters}
    return {"quantity": name, "raters": ""}
