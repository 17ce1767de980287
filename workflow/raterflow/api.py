"""A finished study's tables and draws, for notebooks and scripts."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from raterflow.errors import UserError
from raterflow.export.tables import read_csv
from raterflow.pipeline import fits
from raterflow.pipeline.layout import Output
from raterflow.pipeline.provenance import FORMAT_VERSION, Provenance, read_provenance
from raterflow.study.load import load_study

if TYPE_CHECKING:
    import xarray as xr


class Results:
    """What the last finished run wrote. Opening it fits nothing and writes nothing."""

    def __init__(self, path: str | PathLike[str]) -> None:
        place = Path(path).expanduser()
        self._output = Output(place.resolve() if place.is_dir() else load_study(place).output)
        stored = read_provenance(self._output.provenance)
        if stored is None or "tables" not in stored:
            raise UserError(f"{self._output.folder} holds no results. Run the study first.")
        if stored["format_version"] > FORMAT_VERSION:
            raise UserError(f"A later release wrote {self._output.folder}. Upgrade raterflow.")
        self.provenance: Provenance = stored
        """The hashes of the inputs, the resolved settings and the versions."""

    def __repr__(self) -> str:
        return f"<raterflow results in {self._output.folder}: {', '.join(self.tables)}>"

    @property
    def report(self) -> Path:
        return self._output.report

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return list(self.provenance["tables"])

    @property
    def fits(self) -> pl.DataFrame:
        """What each fit is of, and its folder's name under `fits/`."""
        names = ["scale", "method", "replicate", "variant", "group", "key"]
        schema = dict.fromkeys(names, pl.String) | {"replicate": pl.Int64}
        return pl.DataFrame(self.provenance["fits"], schema)

    def table(self, name: str) -> pl.DataFrame:
        """One table, with its types, and without the apostrophes that protect text from Excel."""
        if name not in self.tables:
            raise UserError(f"There is no table {name!r}. There are: {', '.join(self.tables)}.")
        types = {
            column: getattr(pl, dtype, pl.String)
            for column, dtype in self.provenance["tables"][name].items()
        }
        return read_csv(self._output.table(name), types)

    def draws(
        self,
        scale: str | None = None,
        method: str | None = None,
        replicate: int = 0,
        variant: str = "",
        group: str = "",
    ) -> "xr.DataTree":
        """One fit's draws, as ArviZ takes them. By default, the first scale's first method."""
        import xarray as xr

        for fit in self.provenance["fits"]:
            if (
                scale in (None, fit["scale"])
                and method in (None, fit["method"])
                and (replicate, variant, group) == (fit["replicate"], fit["variant"], fit["group"])
            ):
                folder = self._output.fits / fit["key"]
                if not fits.is_sound(folder):
                    raise UserError(f"The fit in {folder} is missing or damaged. Run the study.")
                with xr.open_datatree(folder / "draws.nc", engine="h5netcdf") as tree:
                    return _named(tree.load(), fit["slots"])
        known = dict.fromkeys(f"{fit['scale']}, {fit['method']}" for fit in self.provenance["fits"])
        raise UserError(f"There is no such fit. There are: {'; '.join(known) or 'none'}.")


def _named(draws: "xr.DataTree", slots: list[list[str]]) -> "xr.DataTree":
    """A stored fit holds no names. A slot is one rater's one read."""
    posterior = draws["posterior"].to_dataset()
    raters, reads = (np.array(names) for names in zip(*slots, strict=True))
    if "rater" in posterior.dims:
        posterior.coords["rater"] = list(dict.fromkeys(raters))
    for dimension in {"slot", "lean_slot"} & set(posterior.dims):
        numbers = posterior[dimension].to_numpy()
        posterior.coords[f"{dimension}_rater"] = (dimension, raters[numbers])
        posterior.coords[f"{dimension}_read"] = (dimension, reads[numbers])
    draws["posterior"] = posterior
    return draws
