"""Harrell's c-index, with each patient's influence on it."""

import numpy as np
from scipy.special import expit, logit, ndtri

from raterflow.outcomes.survival import Sample
from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints


def concordance(sample: Sample) -> tuple[float, Floats]:
    """How often the earlier of two patients to have the event has the higher value.

    Ties in value count a half. The squares of the influences sum to the variance.
    """
    # Somebody censored at the time of an event has outlived it.
    when = 2 * np.unique(sample.time, return_inverse=True)[1] + ~sample.event
    rank, event = np.unique(sample.value, return_inverse=True)[1], sample.event
    signs, pairs = -_earlier_signs(when, rank, when[event], rank[event]), np.zeros(len(when))
    pairs += np.searchsorted(np.sort(when[event]), when, "left")
    late = when.max() - when
    signs[event] += _earlier_signs(late[event], rank[event], late, rank)
    pairs[event] += np.searchsorted(np.sort(late), late[event], "left")
    if not pairs.any():
        return 0.5, pairs
    somers = signs.sum() / pairs.sum()
    return float(1 + somers) / 2, (signs - somers * pairs) / pairs.sum()


def limits(index: float, influence: Floats, level: float) -> tuple[float, float]:
    """Symmetric on the logit scale, so that they stay between 0 and 1."""
    if not 0 < index < 1:
        return index, index
    margin = ndtri((1 + level) / 2) * np.linalg.norm(influence) / (index * (1 - index))
    return float(expit(logit(index) - margin)), float(expit(logit(index) + margin))


def _earlier_signs(when: Ints, rank: Ints, other_when: Ints, other_rank: Ints) -> Floats:
    """For each patient, the sum of sign(rank - other's rank) over the others who come earlier.

    The times before one are the blocks that its binary digits name, so no pair is visited.
    """
    total, span = np.zeros(len(when)), int(max(rank.max(), other_rank.max())) + 1
    for bit in range(int(when.max()).bit_length()):
        others = np.sort((other_when >> bit) * span + other_rank)
        asks = (when >> bit) & 1 == 1
        start = ((when[asks] >> bit) - 1) * span
        first, below, through, last = np.searchsorted(
            others, [start, start + rank[asks], start + rank[asks] + 1, start + span]
        )
        total[asks] += (below - first) - (last - through)
    return total
