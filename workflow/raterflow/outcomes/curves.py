"""Survival in each third of a feature."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import MaxNLocator

from raterflow.outcomes.survival import Sample, kaplan_meier, log_rank
from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints
from raterflow.ratings.ordinal.summary.posterior import Row


def tertiles(values: Floats) -> Ints:
    """From 1. Equal values stay together, so there may be only two groups."""
    distinct, counts = np.unique(values, return_counts=True)
    through = np.cumsum(counts)[:-1] / len(values)
    ends = {distinct[np.argmin(np.abs(through - share))] for share in (1 / 3, 2 / 3)}
    return np.asarray(1 + np.searchsorted(sorted(ends), values))


def curve_rows(sample: Sample) -> Iterator[tuple[str, Row]]:
    group = tertiles(sample.value)
    p = log_rank(sample.time, sample.event, group)
    times = MaxNLocator(6, steps=[1, 2, 3, 5, 6, 10]).tick_values(0, sample.time.max())
    for number in np.unique(group).tolist():
        own = sample.where(group == number)
        for row in kaplan_meier(own.time, own.event):
            yield "survival_curves", row | {"tertile": number}
        about = {"tertile": number, "patients": len(own.time), "events": own.event.sum(), "p": p}
        about |= {"lowest": own.value.min(), "highest": own.value.max()}
        for time in (time for time in times if 0 <= time <= sample.time.max()):
            yield "survival_groups", about | {"time": time, "at_risk": np.sum(own.time >= time)}
