"""Fit one model: choose the route, sample until the checks pass, and store the draws."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
import xarray as xr
from scipy.special import logsumexp

from raterflow.ratings.ordinal.fitting import quantities
from raterflow.ratings.ordinal.fitting.attempt import Attempt, store
from raterflow.ratings.ordinal.fitting.cloud import Cloud
from raterflow.ratings.ordinal.fitting.diagnostics import diagnose
from raterflow.ratings.ordinal.fitting.evaluation import Evaluator, folds
from raterflow.ratings.ordinal.fitting.integrator import ERROR_LIMIT, CannotIntegrate, Integrator
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.fitting.parameters import parameter_data
from raterflow.ratings.ordinal.fitting.program import Program, parameter_names, vector
from raterflow.ratings.ordinal.fitting.rule import rule_for
from raterflow.ratings.ordinal.fitting.sampled import sampled_data, sampled_start
from raterflow.ratings.ordinal.fitting.sampler import CHAINS, Effort, sample

INTEGRATED_EFFORT = Effort(warmup=100, draws=1_000, acceptance=0.82)
SAMPLED_EFFORT = Effort(warmup=700, draws=2_000, acceptance=0.9)
MOST_ATTEMPTS = {"integrated": 6, "sampled": 3}
FEW_ITEMS = 60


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
        if len(self.model.item_size) < FEW_ITEMS:
            # Their posterior is far from normal, and smaller steps cost less than a second run.
            effort = replace(effort, acceptance=0.92)
        for number in range(MOST_ATTEMPTS["integrated"]):
            draws = sample(integrator.program, effort, cloud, self._seed(number), self.cores)
            cloud = _cloud_of(draws)
            error = integrator.error(cloud)
            attempt = self._judge(effort, draws, integrator, error)
            if error < ERROR_LIMIT:
                yield attempt
            effort = effort.harder(attempt.diagnosis)
            if number + 1 < MOST_ATTEMPTS["integrated"]:
                integrator.adapt(cloud, finer=error >= ERROR_LIMIT)
        if error >= ERROR_LIMIT:
            raise CannotIntegrate

    def sampled_attempts(self) -> Iterator[Attempt]:
        data = parameter_data(self.model) | sampled_data(self.model)
        program = Program(self.executable, data, self.scratch, self.model.seed)
        effort, start = SAMPLED_EFFORT, sampled_start(self.model)
        for number in range(MOST_ATTEMPTS["sampled"]):
            draws = sample(program, effort, start, self._seed(number), self.cores)
            attempt = self._judge(effort, draws, None, None)
            yield attempt
            effort = effort.harder(attempt.diagnosis)

    def evaluate(self, attempt: Attempt) -> xr.Dataset:
        """Each patient's prediction and each item's stages; empty if they cannot be integrated."""
        try:
            integrator = attempt.integrator or Integrator(self.model, self.executable, self.scratch)
            rule = (
                integrator.integral.rule
                if attempt.integrator
                else rule_for(self.model, vector(attempt.draws, "spread"), quantile=0.99)
            )
            evaluator = Evaluator(integrator, rule)
            stages = evaluator.item_stages(attempt.draws)
        except CannotIntegrate:
            return xr.Dataset()
        patients = evaluator.patients(attempt.draws, attempt.reported)
        refitted = np.zeros(len(self.model.patient_size), dtype=bool)
        for left_out in folds(patients["pareto_k"].to_numpy()) if attempt.integrator else []:
            effort = replace(attempt.effort, warmup=40, draws=100)
            program, seed = integrator.program_without(left_out), self._seed(-1)
            draws = sample(program, effort, _cloud_of(attempt.draws), seed, self.cores)
            held_out = evaluator.log_likelihood(draws)[:, left_out]
            patients["elpd"][left_out] = logsumexp(held_out, axis=0) - np.log(draws.height)
            refitted |= left_out
        return patients.assign(refitted=("patient", refitted), stage_probability=stages)

    def _judge(
        self,
        effort: Effort,
        draws: pl.DataFrame,
        integrator: Integrator | None,
        error: float | None,
    ) -> Attempt:
        reported = quantities.reported(self.model, draws, CHAINS)
        diagnosis = diagnose(reported, int(draws["divergent__"].sum()))
        return Attempt(self.model, effort, draws, reported, diagnosis, integrator, error)

    def _seed(self, attempt: int) -> int:
        return int(np.random.SeedSequence([self.model.seed, attempt + 1]).generate_state(1)[0]) // 2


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
        cases = xr.Dataset() if attempt.diagnosis.problems else job.evaluate(attempt)
    store(attempt, count, cases, folder)


def _cloud_of(draws: pl.DataFrame) -> Cloud:
    names = parameter_names(draws)
    return Cloud.of_draws(names, draws.select(names).to_numpy())
