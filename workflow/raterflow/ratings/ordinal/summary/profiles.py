"""Each rater's profile, as draws."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from raterflow.ratings.design import panels
from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.summary.stored import StoredFit
from raterflow.ratings.table import IS_BRIDGE

RATE_DRAWS = 4_000


@dataclass(frozen=True)
class Trait:
    rater: str
    kind: str
    draws: Floats
    number: int = 0
    """Of the boundary or the later read, from 1."""
    label: str = ""
    panel: int = 0
    """Raters in different panels share no item, so they cannot be compared."""

    @property
    def quantity(self) -> str:
        return f"{self.kind}_{self.number}" if self.number else self.kind


def traits_of(
    fit: StoredFit, readers: pl.DataFrame, levels: tuple[str, ...], seed: int
) -> list[Trait]:
    if fit.raters == [""]:
        return []
    panel_of = {rater: n for n, panel in enumerate(panels(readers)) for rater in panel}
    traits = [
        *_by_rater(fit),
        *_boundaries(fit, levels),
        *_bridge_rates(readers, seed),
        *_leans(fit),
        *_drifts(fit),
    ]
    return [replace(trait, panel=panel_of[trait.rater]) for trait in traits]


def _by_rater(fit: StoredFit) -> Iterator[Trait]:
    for kind in ("severity", "noise", "repeatability"):
        if kind in fit.posterior:
            for number, (rater, draws) in enumerate(
                zip(fit.raters, fit.draws(kind).T, strict=True)
            ):
                if kind != "repeatability" or fit.model.rater_rereads[number]:
                    yield Trait(rater, kind, draws)


def _boundaries(fit: StoredFit, levels: tuple[str, ...]) -> Iterator[Trait]:
    if "boundary_shift" not in fit.posterior:
        return
    shifts = fit.draws("boundary_shift")
    if fit.plan.method == "expanded":
        # The boundary between two stages is the middle of the bridge between them.
        shifts = (shifts[:, :, ::2] + shifts[:, :, 1::2]) / 2
    for number, rater in enumerate(fit.raters):
        for k in range(len(levels) - 1):
            yield Trait(
                rater, "boundary", shifts[:, number, k], k + 1, f"{levels[k]}|{levels[k + 1]}"
            )


def _bridge_rates(readers: pl.DataFrame, seed: int) -> Iterator[Trait]:
    """From the counts, under a Jeffreys prior, so that it does not depend on the treatment."""
    counts = readers.group_by("rater").agg(bridges=IS_BRIDGE.sum(), ratings=pl.len()).sort("rater")
    if counts["bridges"].sum():
        rng = np.random.default_rng(seed)
        for rater, bridges, ratings in counts.iter_rows():
            yield Trait(
                rater, "bridge_rate", rng.beta(bridges + 0.5, ratings - bridges + 0.5, RATE_DRAWS)
            )


def _leans(fit: StoredFit) -> Iterator[Trait]:
    """The mean of p over a rater's reads, each counting by its bridges."""
    model = fit.model
    owner = model.slot_rater[model.lean_slots]
    bridges = model.label_counts[model.lean_slots, 1::2].sum(axis=1)
    for number in np.unique(owner):
        own = owner == number
        lean = fit.draws("lean")[:, own] @ bridges[own] / bridges[own].sum()
        yield Trait(fit.raters[number], "lean", lean)


def _drifts(fit: StoredFit) -> Iterator[Trait]:
    if "read_drift" not in fit.posterior:
        return
    slot_rater = fit.model.slot_rater
    for slot, draws in zip(
        fit.posterior["later_slot"].values, fit.draws("read_drift").T, strict=True
    ):
        first = int(np.searchsorted(slot_rater, slot_rater[slot]))
        (rater, read), (_, first_read) = fit.plan.slots[slot], fit.plan.slots[first]
        yield Trait(rater, "drift", draws, int(slot) - first, f"read {read} against {first_read}")
