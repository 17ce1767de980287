"""Simulated panels of many shapes, for the benchmarks of agreement and of the data checks."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from raterflow.ratings.table import IDENTITY, SCHEMA
from raterflow.study.schema import Study


@dataclass(frozen=True)
class Shape:
    """A latent score is patient + item + rater + item x rater + drift + noise, cut into stages."""

    patients: int = 100
    items: int = 1
    """Of each patient."""
    raters: int = 4
    reads: int = 1
    cuts: tuple[float, ...] = (-1.2, -0.4, 0.4, 1.2)
    """In standard deviations of the items."""
    noise: float = 0.5
    severity: float = 0.25
    drift: float = 0.0
    missing: float = 0.0
    bridges: float = 0.0

    def study(self) -> Study:
        scales = {"stage": {"levels": list(range(len(self.cuts) + 1))}}
        section = {"file": "ratings.csv", "columns": {"item": "item"}, "scales": scales}
        return Study.model_validate({"ratings": section})

    def table(self, rng: np.random.Generator, fixed_raters: bool = False) -> pl.DataFrame:
        size = (self.patients, self.items, self.raters, self.reads)
        patient, item, rater, read = np.indices(size).reshape(4, -1)
        severity = np.linspace(-1, 1, self.raters) if fixed_raters else rng.normal(size=self.raters)
        # Most of what raters differ on is a trait of the patient, so items are truly clustered.
        view = 0.8 * rng.normal(size=(self.patients, 1, self.raters)) + 0.6 * rng.normal(
            size=size[:3]
        )
        latent = (
            0.9 * rng.normal(size=(self.patients, 1, 1, 1))
            + 0.436 * rng.normal(size=(*size[:2], 1, 1))
            + self.severity * severity[:, None]
            + self.drift * rng.normal(size=size[2:])
            + self.noise * (0.7 * view[..., None] + 0.714 * rng.normal(size=size))
        ).ravel()
        low, high = (np.searchsorted(self.cuts, latent + side * self.bridges) for side in (-1, 1))
        frame = pl.DataFrame(
            {"patient": patient, "item": item, "rater": rater, "read": read + 1}
            | {"low": low, "high": high}
        )
        return (
            frame.filter(rng.random(len(latent)) >= self.missing)
            .with_columns(
                scale=pl.lit("stage"),
                visit=pl.lit(""),
                rater=pl.format("R{}", pl.col("rater") + 1),
                repeat=0,
                role=pl.lit("reader"),
                value=None,
            )
            .select(SCHEMA.names())
            .cast(SCHEMA)
            .sort(IDENTITY)
        )
