"""Stored fits, opened and grouped by scale and method."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.plan import PlannedFit


@dataclass(frozen=True)
class StoredFit:
    plan: PlannedFit
    folder: Path

    @cached_property
    def diagnostics(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "diagnostics.json").read_bytes()))

    @cached_property
    def posterior(self) -> xr.Dataset:
        return xr.load_dataset(self.folder / "draws.nc", group="posterior", engine="h5netcdf")

    @cached_property
    def bridges(self) -> list[int]:
        """How many bridges each slot gave."""
        return list(Model(self.plan.model_input).label_counts[:, 1::2].sum(axis=1))

    def draws(self, name: str) -> Floats:
        """A row for each draw of each chain."""
        values = self.posterior[name].to_numpy()
        return values.reshape(-1, *values.shape[2:])


@dataclass(frozen=True)
class Treatment:
    """The fits of one scale under one method: several for `random`, and otherwise one."""

    scale: str
    method: str
    fits: list[StoredFit]

    @property
    def converged(self) -> bool:
        return all(fit.diagnostics["converged"] for fit in self.fits)

    @property
    def keys(self) -> dict[str, str]:
        return {"scale": self.scale, "visit": "", "method": self.method}

    def names(self, *prefixes: str) -> list[str]:
        return [
            name for name in self.fits[0].diagnostics["quantities"] if name.startswith(prefixes)
        ]

    def draws(self, name: str) -> Floats:
        """The draws of all replicates, equally many from each."""
        replicates = [fit.draws(name) for fit in self.fits]
        fewest = min(len(draws) for draws in replicates)
        return np.concatenate([d[np.arange(fewest) * len(d) // fewest] for d in replicates])

    def mixing(self, name: str) -> dict[str, float]:
        """The diagnostics of the worst replicate."""
        each = [fit.diagnostics["quantities"][name] for fit in self.fits]
        return {m: (max if m == "rhat" else min)(q[m] for q in each) for m in each[0]}


def treatments(fits: list[tuple[PlannedFit, Path]]) -> list[Treatment]:
    groups: dict[tuple[str, str], list[StoredFit]] = {}
    for plan, folder in fits:
        groups.setdefault((plan.scale, plan.method), []).append(StoredFit(plan, folder))
    return [Treatment(scale, method, group) for (scale, method), group in groups.items()]
