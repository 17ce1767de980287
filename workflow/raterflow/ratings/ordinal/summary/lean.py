"""Rows of the tables of p."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter1d

from raterflow.ratings.ordinal.order import natural_order
from raterflow.ratings.ordinal.summary.posterior import Row, described, probability_of_direction
from raterflow.ratings.ordinal.summary.stored import Treatment

DENSITY_BINS = 100


def preference_rows(treatment: Treatment, interval: float) -> Iterator[Row]:
    for place, slot, keys in _slots(treatment):
        lean = treatment.fits[0].draws("lean")[:, place]
        share = described(treatment.fits[0].draws("lower_share")[:, place], interval)
        yield (
            keys
            | described(lean, interval)
            | {f"share_{name}": value for name, value in share.items()}
            | {
                "pd": probability_of_direction(lean - 0.5),
                "bridges": treatment.fits[0].model.label_counts[slot, 1::2].sum(),
            }
        )


def density_rows(treatment: Treatment) -> Iterator[Row]:
    for place, _, keys in _slots(treatment):
        lean = treatment.fits[0].draws("lean")[:, place]
        heights, edges = np.histogram(lean, DENSITY_BINS, range=(0, 1), density=True)
        # Reflection keeps the mass inside (0, 1), where p often lies against an end.
        bandwidth = max(1.0, 1.3 * DENSITY_BINS * lean.std() * len(lean) ** -0.2)
        smooth = gaussian_filter1d(heights, bandwidth, mode="reflect")
        for p, density in zip((edges[:-1] + edges[1:]) / 2, smooth, strict=True):
            yield keys | {"p": p, "density": density}


def contrast_rows(treatment: Treatment, interval: float) -> list[Row]:
    """A rater's later read less an earlier one, and a later-named rater less an earlier one."""
    if not treatment.names("lean_difference"):
        return []
    fit = treatment.fits[0]
    rows = {}
    pairs = zip(
        fit.posterior["first_slot"].values, fit.posterior["second_slot"].values, strict=True
    )
    for pair, difference in zip(pairs, fit.draws("lean_difference").T, strict=True):
        versus, slot = sorted((fit.plan.slots[n] for n in pair), key=_order)
        signed = difference if slot == fit.plan.slots[pair[0]] else -difference
        rows[versus, slot] = (
            treatment.keys
            | dict(
                zip(("rater", "read", "versus_rater", "versus_read"), slot + versus, strict=True)
            )
            | described(signed, interval)
            | {"pd": probability_of_direction(signed)}
        )
    return [rows[pair] for pair in sorted(rows, key=lambda pair: _order(pair[0] + pair[1]))]


def _slots(treatment: Treatment) -> Iterator[tuple[int, int, Row]]:
    """Each p's place among them, its slot and its keys, in order of rater and read."""
    if "lean" in treatment.names("lean"):
        fit = treatment.fits[0]
        slots = enumerate(fit.posterior["lean_slot"].values)
        for place, slot in sorted(slots, key=lambda pair: _order(fit.plan.slots[pair[1]])):
            rater, read = fit.plan.slots[slot]
            yield place, slot, treatment.keys | {"rater": rater, "read": read}


def _order(names: tuple[str, ...]) -> list[list[tuple[int, str]]]:
    return [natural_order(name) for name in names]
