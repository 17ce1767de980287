"""Dealing patients to training, validation and the held-out part."""

from collections import Counter
from collections.abc import Iterable, Mapping

from raterflow import files

TRAINING, VALIDATION, HELD_OUT = PARTS = ("training", "validation", "held out")
VALIDATING = 0.2
"""The share, of those not held out, who decide when training stops."""
FEWEST_FOR_CUTS = 10
"""Rated biopsies, to learn at which values of a measure the ratings change."""

Stratum = tuple[int, int, int]
"""A patient's stage, how many classes their annotations show, and their number of slides."""


def deal(
    strata: Mapping[str, Stratum], held_out: float, seed: int, dealt: Iterable[str] = ()
) -> dict[str, str]:
    """Patients go in order of stratum, each to the part that is furthest behind its share.

    So every part spans the strata. `dealt` are the parts of like patients who came earlier.
    """
    shares = {
        TRAINING: (1 - held_out) * (1 - VALIDATING),
        VALIDATION: (1 - held_out) * VALIDATING,
        HELD_OUT: held_out,
    }
    counts, parts = Counter(dealt), {}

    for patient in sorted(strata, key=lambda own: (strata[own], files.hash_value([seed, own]))):
        parts[patient] = max(PARTS, key=lambda p: shares[p] * (counts.total() + 1) - counts[p])
        counts[parts[patient]] += 1
    # With very few patients, rounding can leave nobody to train or to validate on.
    for needed in (TRAINING, VALIDATION):
        spare = [p for p, part in parts.items() if part == HELD_OUT or counts[part] > 1]
        if spare and not counts[needed]:
            moved = max(spare, key=lambda patient: counts[parts[patient]])
            counts.update({parts[moved]: -1, needed: 1})
            parts[moved] = needed
    return parts
