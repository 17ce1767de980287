"""A stored fit, with the model and the names that it was made from."""

from dataclasses import dataclass
from functools import cached_property

import xarray as xr

from raterflow.ratings.continuous.arrange import Arranged
from raterflow.ratings.continuous.fitting.model import Draws, Model
from raterflow.ratings.ordinal.summary.stored import StoredFit


@dataclass(frozen=True)
class Fit:
    stored: StoredFit
    model: Model
    arranged: Arranged

    @property
    def method(self) -> str:
        return self.stored.plan.method

    @property
    def converged(self) -> bool:
        return bool(self.stored.diagnostics["converged"])

    @property
    def raters(self) -> list[str]:
        return self.stored.raters

    @cached_property
    def draws(self) -> Draws:
        return {str(name): self.stored.draws(str(name)) for name in self.stored.posterior}

    @cached_property
    def checks(self) -> xr.Dataset:
        return xr.load_dataset(self.stored.folder / "draws.nc", group="checks", engine="h5netcdf")
