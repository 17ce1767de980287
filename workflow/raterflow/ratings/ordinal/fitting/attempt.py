"""One run of the sampler with its diagnosis, and how it is stored."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import xarray as xr

from raterflow.ratings.ordinal.fitting import quantities
from raterflow.ratings.ordinal.fitting.diagnostics import Diagnosis
from raterflow.ratings.ordinal.fitting.integrator import Integrator
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.fitting.sampler import CHAINS, Effort

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Attempt:
    model: Model
    effort: Effort
    draws: pl.DataFrame
    reported: xr.Dataset
    diagnosis: Diagnosis
    integrator: Integrator | None
    integration_error: float | None

    @property
    def route(self) -> str:
        return "integrated" if self.integrator else "sampled"


def store(attempt: Attempt, attempts: int, cases: xr.Dataset, folder: Path) -> None:
    diagnosis = attempt.diagnosis
    supporting = quantities.supporting(attempt.model, attempt.draws, CHAINS)
    coordinates = {"chain": np.arange(CHAINS), "draw": np.arange(attempt.effort.draws)}
    groups = {
        "posterior": attempt.reported.assign(supporting).assign_coords(coordinates),
        "sample_stats": quantities.sampler_statistics(attempt.draws, CHAINS).assign_coords(
            coordinates
        ),
        "cases": cases,
    }
    tree = xr.DataTree.from_dict(groups)
    tree.attrs["format_version"] = FORMAT_VERSION
    # HDF5 copes badly with a full disk, so it writes to memory.
    (folder / "draws.nc").write_bytes(tree.to_netcdf(engine="h5netcdf"))
    summary = {
        "format_version": FORMAT_VERSION,
        "converged": not diagnosis.problems,
        "problems": diagnosis.problems,
        "route": attempt.route,
        "attempts": attempts,
        "chains": CHAINS,
        "warmup": attempt.effort.warmup,
        "draws": attempt.effort.draws,
        "target_acceptance": attempt.effort.acceptance,
        "divergences": diagnosis.divergences,
        "integration_error": attempt.integration_error,
        **{measure: diagnosis.worst(measure) for measure in ("rhat", "ess_bulk", "ess_tail")},
        "quantities": diagnosis.quantities,
    }
    (folder / "diagnostics.json").write_text(json.dumps(summary, indent=2) + "\n")
