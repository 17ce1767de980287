"""Stored fits, opened and grouped by scale and method."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
import xarray as xr

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.plan import PlannedFit
from raterflow.ratings.ordinal.summary.posterior import pooled


@dataclass(frozen=True)
class StoredFit:
    plan: PlannedFit
    folder: Path

    @cached_property
    def diagnostics(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "diagnostics.json").read_bytes()))

    @cached_property
    def model(self) -> Model:
        return Model(self.plan.model_input)

    @cached_property
    def posterior(self) -> xr.Dataset:
        return xr.load_dataset(self.folder / "draws.nc", group="posterior", engine="h5netcdf")

    @cached_property
    def cases(self) -> xr.Dataset:
        """Values for each patient and each item; empty where they could not be worked out."""
        return xr.load_dataset(self.folder / "draws.nc", group="cases", engine="h5netcdf")

    @property
    def raters(self) -> list[str]:
        return list(dict.fromkeys(rater for rater, _ in self.plan.slots))

    def draws(self, name: str) -> Floats:
        """A row for each draw of each chain."""
        values = self.posterior[name].to_numpy()
        return values.reshape(-1, *values.shape[2:])

    def by_patient(self, *names: str) -> pl.DataFrame:
        patients = self.plan.items["patient"].unique(maintain_order=True)
        values = {name: self.cases[name].to_numpy() for name in names}
        return pl.DataFrame({"patient": patients} | values).sort("patient")


@dataclass(frozen=True)
class Treatment:
    """The fits of one model: several for the replicates of `random`, and otherwise one."""

    scale: str
    method: str
    variant: str
    group: str
    fits: list[StoredFit]

    @property
    def converged(self) -> bool:
        return all(fit.diagnostics["converged"] for fit in self.fits)

    @property
    def keys(self) -> dict[str, str]:
        visit = self.group if self.variant == "visit" else ""
        names = {"scale": self.scale, "method": self.method, "visit": visit}
        return names | {"variant": self.variant, "group": self.group}

    def names(self, *prefixes: str) -> list[str]:
        reported = self.fits[0].diagnostics["quantities"]
        return [name for name in reported if name.startswith(prefixes)]

    def draws(self, name: str) -> Floats:
        """The draws of all replicates, equally many from each."""
        return pooled([fit.draws(name) for fit in self.fits])

    def mixing(self, name: str) -> dict[str, float]:
        """The diagnostics of the worst replicate."""
        each = [fit.diagnostics["quantities"][name] for fit in self.fits]
        return {m: (max if m == "rhat" else min)(q[m] for q in each) for m in each[0]}


def treatments(fits: list[tuple[PlannedFit, Path]]) -> list[Treatment]:
    groups: dict[tuple[str, str, str, str], list[StoredFit]] = {}
    for plan, folder in fits:
        key = (plan.scale, plan.method, plan.variant, plan.group)
        groups.setdefault(key, []).append(StoredFit(plan, folder))
    return [Treatment(*key, group) for key, group in groups.items()]
