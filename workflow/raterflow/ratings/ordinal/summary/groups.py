"""Reliability in each visit or condition, and the differences between them."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.summary.posterior import Row, described, quantity_keys
from raterflow.ratings.ordinal.summary.stored import StoredFit, Treatment

PAIRS = 40_000
MOST_CORRELATION = 0.95


def group_rows(treatment: Treatment, interval: float) -> Iterator[Row]:
    for name in treatment.names("icc"):
        yield (
            treatment.keys
            | quantity_keys(name)
            | described(treatment.draws(name), interval)
            | {"grouping": treatment.variant, "items": treatment.fits[0].plan.items.height}
        )


def difference_rows(
    group: Treatment, reference: Treatment, interval: float, margin: float | None, seed: int
) -> Iterator[Row]:
    for name in group.names("icc"):
        if name not in reference.names("icc"):
            continue
        shared, correlation = _pairing(group.fits[0], reference.fits[0], name)
        difference = coupled_difference(group.draws(name), reference.draws(name), correlation, seed)
        values = described(difference, interval)
        yield (
            group.keys
            | quantity_keys(name)
            | values
            | {
                "grouping": group.variant,
                "versus": reference.group,
                "probability_greater": np.mean(difference > 0),
                "correlation": correlation,
                "shared_patients": shared,
                "margin": margin,
                "probability_non_inferior": margin and np.mean(difference > -margin),
                "non_inferior": margin and bool(values["lower"] > -margin),
            }
        )


def coupled_difference(draws: Floats, others: Floats, correlation: float, seed: int) -> Floats:
    """Draws of a difference, where the two posteriors are joined by a normal copula."""
    first = ndtri((np.arange(PAIRS) + 0.5) / PAIRS)
    independent = np.random.default_rng(seed).permutation(first)
    second = correlation * first + np.sqrt(1 - correlation**2) * independent
    return np.asarray(np.quantile(draws, ndtr(first)) - np.quantile(others, ndtr(second)))


def _pairing(one: StoredFit, other: StoredFit, name: str) -> tuple[int, float]:
    """How many patients pair two fits, and the correlation that this gives their ICCs.

    It is the infinitesimal jackknife: a patient who raises one ICC tends to raise the other.
    """
    shared = len(set(one.plan.items["patient"]) & set(other.plan.items["patient"]))
    column = f"influence_{name}"
    if not (shared and column in one.cases and column in other.cases):
        return 0, 0.0
    centred = pl.col(column) - pl.col(column).mean()
    first, second = (fit.by_patient(column).with_columns(centred) for fit in (one, other))
    both = first.join(second, on="patient", maintain_order="left")
    covariance = both[column].to_numpy() @ both[f"{column}_right"].to_numpy()
    # Uncertainty that patients do not explain, as of var(rater), counts as not shared.
    variances = [
        max(fit.draws(name).var(), np.sum(frame[column].to_numpy() ** 2))
        for fit, frame in ((one, first), (other, second))
    ]
    correlation = covariance / np.sqrt(np.prod(variances))
    return shared, float(np.clip(correlation, -MOST_CORRELATION, MOST_CORRELATION))
