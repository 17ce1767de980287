"""Fit one model: choose the route, sample until the checks pass, and store the draws."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import xarray as xr

from raterflow.ratings.ordinal.fitting import quantities
from raterflow.ratings.ordinal.fitting.cloud import Cloud
from raterflow.ratings.ordinal.fitting.diagnostics import Diagnosis, diagnose
from raterflow.ratings.ordinal.fitting.integrator import ERROR_LIMIT, CannotIntegrate, Integrator
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.fitting.parameters import parameter_data
from raterflow.ratings.ordinal.fitting.program import Program
from raterflow.ratings.ordinal.fitting.sampled import sampled_data, sampled_start
from raterflow.ratings.ordinal.fitting.sampler import CHAINS, Effort, sample

FORMAT_VERSION = 1
INTEGRATED_EFFORT = Effort(warmup=100, draws=1_000, acceptance=0.8)
SAMPLED_EFFORT = Effort(warmup=700, draws=2_000, acceptance=0.9)
MOST_ATTEMPTS = {"integrated": 5, "sampled": 3}


@dataclass(frozen=True)
class Attempt:
    route: str
    effort: Effort
    draws: pl.DataFrame
    reported: xr.Dataset
    diagnosis: Diagnosis
    integration_error: float | None


@dataclass(frozen=True)
class Job:
    model: Model
    executable: Path
    scratch: Path
    cores: int

    def attempts(self) -> Iterator[Attempt]:
        """Runs of the sampler, each trying harder, for as long as the caller asks for more."""
        with suppress(CannotIntegrate):
            yield from self.integrated_attempts()
            return
        yield from self.sampled_attempts()

    def integrated_attempts(self) -> Iterator[Attempt]:
        integrator = Integrator(self.model, self.executable, self.scratch)
        cloud, effort = integrator.start(), INTEGRATED_EFFORT
        for number in range(MOST_ATTEMPTS["integrated"]):
            draws = sample(integrator.program, effort, cloud, self._seed(number), self.cores)
            cloud = Cloud.of_draws(cloud.names, draws.select(cloud.names).to_numpy())
            error = integrator.error(cloud)
            attempt = self._judge("integrated", effort, draws, error)
            if error < ERROR_LIMIT:
                yield attempt
            effort = effort.harder(attempt.diagnosis)
            # Windows that the pilot drew too tight also show as divergences.
            integrator.adapt(cloud)
        if error >= ERROR_LIMIT:
            raise CannotIntegrate

    def sampled_attempts(self) -> Iterator[Attempt]:
        data = parameter_data(self.model) | sampled_data(self.model)
        program = Program(self.executable, data, self.scratch, self.model.seed)
        effort = SAMPLED_EFFORT
        for number in range(MOST_ATTEMPTS["sampled"]):
            draws = sample(
                program, effort, sampled_start(self.model), self._seed(number), self.cores
            )
            attempt = self._judge("sampled", effort, draws, None)
            yield attempt
            effort = effort.harder(attempt.diagnosis)

    def _judge(
        self, route: str, effort: Effort, draws: pl.DataFrame, error: float | None
    ) -> Attempt:
        reported = quantities.reported(self.model, draws, CHAINS)
        diagnosis = diagnose(reported, int(draws["divergent__"].sum()))
        return Attempt(route, effort, draws, reported, diagnosis, error)

    def _seed(self, attempt: int) -> int:
        return int(np.random.SeedSequence([self.model.seed, attempt]).generate_state(1)[0]) // 2


def fit(
    model_input: bytes, executable: Path, folder: Path, cores: int, progress: Callable[[str], None]
) -> None:
    """Write draws.nc and diagnostics.json into `folder`, whether or not the fit converges."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        job = Job(Model(model_input), executable, Path(scratch), cores)
        progress("sampling")
        for count, attempt in enumerate(job.attempts(), start=1):
            if not attempt.diagnosis.problems:
                break
            progress(f"in run {count}, {' and '.join(attempt.diagnosis.problems)}")
    _store(attempt, count, folder)


def _store(attempt: Attempt, attempts: int, folder: Path) -> None:
    diagnosis = attempt.diagnosis
    groups = {
        "posterior": attempt.reported.merge(quantities.supporting(attempt.draws, CHAINS)),
        "sample_stats": quantities.sampler_statistics(attempt.draws, CHAINS),
    }
    coordinates = {"chain": np.arange(CHAINS), "draw": np.arange(attempt.effort.draws)}
    tree = xr.DataTree.from_dict({k: v.assign_coords(coordinates) for k, v in groups.items()})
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
