"""The readers that a planned study might get: from a fit's draws, or from stated values.

Scores are in SDs of the items' true severity.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.fitting.variances import explained
from raterflow.ratings.ordinal.summary.stored import StoredFit
from raterflow.ratings.simulate import hedged
from raterflow.study.trial import Plan

Stages = NDArray[np.int16]


@dataclass(frozen=True)
class Readers:
    """One account of how readers score."""

    edges: Floats
    """Between labels: stage, bridge, stage. Where bridges are hedges, they come in equal pairs."""
    severity_sd: float
    view_sd: float
    """Of a reader's own lasting view of an item."""
    drift_sd: float
    noise_sd: float
    rate: Floats
    """Of hedging: a row for each kind of reader, a column for each boundary."""
    lean: Floats

    @property
    def cuts(self) -> Floats:
        """Between true stages."""
        return np.asarray((self.edges[::2] + self.edges[1::2]) / 2)

    @property
    def has_bridges(self) -> bool:
        return bool(self.rate.any() or (self.edges[::2] < self.edges[1::2]).any())

    def iccs(self) -> tuple[float, float]:
        passing = self.noise_sd**2 + self.drift_sd**2
        total = 1 + self.severity_sd**2 + self.view_sd**2 + passing
        return 1 / total, 1 - passing / total

    def labels(self, score: Floats, kind: int, rng: np.random.Generator) -> Stages:
        """Twice the stage, or the sum of a bridge's two stages."""
        label = np.zeros(score.shape, dtype=np.int16)
        for edge in self.edges.tolist():
            label += score > edge
        if not self.rate[kind].any():
            return label
        stage, rate = (label // 2).astype(np.int64), np.pad(self.rate[kind], 1)
        return hedged(stage, self.lean[kind], rate[stage], rate[stage + 1], rng).astype(np.int16)


def stated(plan: Plan, icc: float) -> Readers:
    """What the intra-rater ICC adds is split evenly between severity and own views."""
    intra, shares = plan.intra_icc or icc, np.array(list(plan.shares.values()))
    lasting = float(np.sqrt((intra - icc) / icc / 2))
    cuts = ndtri(np.cumsum(shares)[:-1] / shares.sum())
    rate = np.full((1, len(cuts)), plan.bridge_rate)
    noise = float(np.sqrt((1 - intra) / icc))
    return Readers(np.repeat(cuts, 2), lasting, lasting, 0, noise, rate, np.array([0.5]))


def fitted(fit: StoredFit, count: int) -> list[Readers]:
    """From evenly spaced draws. Future readers hedge as one or other of the study's did."""
    model, draws = fit.model, len(fit.draws("var_cases"))
    some = np.arange(count) * draws // count

    def variance(name: str) -> Floats:
        return fit.draws(f"var_{name}")[some] if f"var_{name}" in fit.posterior else np.zeros(count)

    effect = fit.draws("score_effect")[some] if model.covariates.count else np.zeros((count, 0))
    of_item, of_cell, of_read = explained(model, effect * model.covariates.scale)
    unit = np.sqrt(variance("cases") + of_item)
    cuts = (fit.draws("cut") - fit.draws("rater_effect").mean(axis=1, keepdims=True))[some]
    edges = (cuts if fit.plan.method == "expanded" else cuts.repeat(2, axis=1)) / unit[:, None]
    rate = np.zeros((count, model.slots, edges.shape[1] // 2))
    lean = np.full((count, model.slots), 0.5)
    if model.has_rates:
        rate[:, model.lean_slots] = fit.draws("rate")[some]
        lean[:, model.lean_slots] = fit.draws("lean")[some]
    variances = [
        variance("rater"),
        variance("item_rater") + of_cell,
        variance("drift"),
        1 + of_read,
    ]
    severity, view, drift, noise = np.sqrt(variances) / unit
    return [
        Readers(edges[n], severity[n], view[n], drift[n], noise[n], rate[n], lean[n])
        for n in range(count)
    ]
