"""Simulated reading studies, whose true values are known."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtri

from raterflow.ratings.table import IDENTITY, SCHEMA

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Truth:
    """A study to simulate. The defaults are the design of Levy et al. (2021)."""

    patients: int = 273
    items: int = 287
    raters: int = 4
    reads: int = 2
    shares: tuple[float, ...] = (0.10, 0.13, 0.31, 0.26, 0.20)
    """How common each stage is."""
    patient_sd: float = 1.5
    item_sd: float = 1.1
    rater_sd: float = 0.35
    item_rater_sd: float = 0.45
    drift_sd: float = 0.1
    bridges: Literal["none", "hedged", "between"] = "hedged"
    """A hedge blurs a stage that the rater has chosen. `between` is a grade between two stages."""
    bridge_rate: float | tuple[float, ...] = 0.25
    """For hedges, b at each boundary. Otherwise the share of each stage that a bridge takes."""
    bridge_use: float | tuple[float, ...] = 1.0
    """Multiplies those rates, for each rater's each read in turn."""
    lean: float | tuple[float, ...] = 0.5
    """p for each rater's each read in turn."""
    missing: float = 0.0
    """The chance that a read is lost."""
    severity: float | tuple[float, ...] = 0.0
    """Added to each rater's random effect."""
    noise: float | tuple[float, ...] = 1.0
    """Each rater's residual SD."""
    drift: float | tuple[float, ...] = 0.0
    """Added to each rater's scores at every read after the first."""

    @property
    def var_cases(self) -> float:
        return self.patient_sd**2 + self.item_sd**2

    @property
    def spread(self) -> float:
        """The SD of a typical rater's scores."""
        return float(np.sqrt(self.var_cases + self.item_rater_sd**2 + 1))

    def icc(self, var_rater: float | None = None) -> tuple[float, float]:
        """The inter- and intra-rater ICC: for new raters, or for ones with this variance."""
        noise = 1 + self.drift_sd**2
        between = (self.rater_sd**2 if var_rater is None else var_rater) + self.item_rater_sd**2
        total = self.var_cases + between + noise
        return self.var_cases / total, 1 - noise / total


def rater_effects(truth: Truth, seed: int) -> Floats:
    """The severities of the raters in `simulate(truth, seed)`."""
    return np.random.default_rng([seed, 0]).normal(truth.severity, truth.rater_sd, truth.raters)


def true_stages(truth: Truth, seed: int) -> Ints:
    """The stage of each item in `simulate(truth, seed)`, as its raters on average would see it."""
    cases = _cases(truth, np.random.default_rng([seed, 1]))[1]
    z = (cases + rater_effects(truth, seed).mean()) / truth.spread
    return np.asarray(np.digitize(z, ndtri(np.cumsum(truth.shares)[:-1] / sum(truth.shares))))


def simulate(truth: Truth, seed: int, scale: str = "stage", occasion: int = 0) -> pl.DataFrame:
    """A ratings table. Ids count from 1. Another `occasion` rates the same cases afresh."""
    rng = np.random.default_rng([seed, 1])
    shape = (truth.items, truth.raters, truth.reads)
    patient, case = _cases(truth, rng)
    if occasion:
        rng = np.random.default_rng([seed, 1 + occasion])
    score = (
        case[:, None, None]
        + rater_effects(truth, seed)[:, None]
        + rng.normal(0, truth.item_rater_sd, (*shape[:2], 1))
        + rng.normal(0, truth.drift_sd, shape[1:])
        + np.reshape(truth.drift, (-1, 1)) * (np.arange(truth.reads) > 0)
        + rng.normal(0, np.reshape(truth.noise, (-1, 1)), shape)
    )
    label = _labels(truth, score / truth.spread, rng).ravel()
    item, rater, read = np.indices(shape).reshape(3, -1)
    ids = {"patient": patient[item], "item": item, "rater": rater, "read": read}
    return (
        pl.DataFrame({name: number + 1 for name, number in ids.items()})
        .with_columns(
            scale=pl.lit(scale),
            visit=pl.lit(""),
            repeat=0,
            role=pl.lit("reader"),
            low=label // 2,
            high=(label + 1) // 2,
            value=None,
        )
        .filter(rng.random(len(label)) >= truth.missing)
        .select(pl.col(name).cast(kind) for name, kind in SCHEMA.items())
        .sort(IDENTITY)
    )


def _cases(truth: Truth, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Each item's patient and score."""
    patient = np.sort(np.arange(truth.items) % truth.patients)
    of_patient = rng.normal(0, truth.patient_sd, truth.patients)[patient]
    return patient, of_patient + rng.normal(0, truth.item_sd, truth.items)


def _labels(truth: Truth, z: Floats, rng: np.random.Generator) -> Ints:
    """Twice the stage, or the sum of a bridge's two stages, for scores in SDs."""
    shares = np.array(truth.shares) / sum(truth.shares)
    below = np.cumsum(shares)[:-1]
    rate = np.broadcast_to(truth.bridge_rate, len(below))
    use, lean = (
        np.broadcast_to(each, truth.raters * truth.reads).reshape(z.shape[1:])
        for each in (truth.bridge_use, truth.lean)
    )
    if truth.bridges == "between":
        reach = np.concatenate([-rate * shares[:-1], rate * shares[1:]]) / 2
        edges = ndtri(np.tile(below, 2) + use[..., None] * reach)
        return np.asarray(np.sum(z[..., None] > edges, axis=-1))
    stage = np.searchsorted(ndtri(below), z)
    if truth.bridges == "none":
        return 2 * stage
    return hedged(
        stage, lean, use * np.append(0, rate)[stage], use * np.append(rate, 0)[stage], rng
    )


def hedged(
    stage: Ints, lean: Floats, below: Floats, above: Floats, rng: np.random.Generator
) -> Ints:
    """Labels for stages that may be hedged, given p and the rates b below and above each."""
    chance = rng.random(stage.shape)
    return np.asarray(2 * stage + (chance < lean * above) - (chance > 1 - (1 - lean) * below))
