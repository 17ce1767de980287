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
from raterflow.ratings.ordinal.fitting.arrays import StanData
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
from raterflow.ratings.ordinal.fitting.sampler import CHAINS, Effort, joined, sample

SAMPLED_EFFORT = Effort(warmup=700, draws=2_000, acceptance=0.9)
MOST_ATTEMPTS = {"integrated": 6, "sampled": 3}
FEW_SLOTS = 20
REFIT_RHAT = 1.1
NEAR_MISS = 1.5
"""A run this little short keeps its metric, which takes longer steps than one from its draws."""


def first_effort(model: Model) -> Effort:
    """For the integrated route: the least that usually passes every check."""
    return Effort(
        warmup=80,
        # The more quantities there are, the larger is the worst R-hat by chance alone.
        draws=600 if model.slots <= FEW_SLOTS and not model.by_rater else 1_000,
        # With few items the posterior is far from normal, and small steps save a second run.
        acceptance=0.92 if model.is_small else 0.82,
    )


@dataclass(frozen=True)
class Job:
    model: Model
    executable: Path
    scratch: Path
    cores: int
    effort: Effort | None = None
    """For the first run, where a benchmark or a simulation has to fix it."""

    def attempts(self) -> Iterator[Attempt]:
        """Runs of the sampler, each trying harder, for as long as the caller asks for more."""
        with suppress(CannotIntegrate):
            yield from self.integrated_attempts()
            return
        yield from self.sampled_attempts()

    def integrated_attempts(self) -> Iterator[Attempt]:
        integrator = Integrator(self.model, self.executable, self.scratch)
        start, effort, kept = integrator.start(), self.effort or first_effort(self.model), None
        for number in range(MOST_ATTEMPTS["integrated"]):
            draws = self._sample(integrator.program, effort, start, number, kept)
            cloud = _cloud_of(draws)
            error = integrator.error(cloud)
            attempt = self._judge(effort, draws, integrator, error)
            if accurate := error < ERROR_LIMIT:
                yield attempt
            effort = effort.harder(attempt.diagnosis)
            kept = attempt if accurate and attempt.diagnosis.is_sound else None
            if not (kept and attempt.diagnosis.shortfall < NEAR_MISS):
                start = cloud
            if not kept and number + 1 < MOST_ATTEMPTS["integrated"]:
                integrator.adapt(cloud, finer=not accurate)
        if not accurate:
            raise CannotIntegrate

    def sampled_attempts(self) -> Iterator[Attempt]:
        data = parameter_data(self.model) | sampled_data(self.model)
        program = Program(self.executable, data, self.scratch, self.model.seed)
        effort, kept = self.effort or SAMPLED_EFFORT, None
        for number in range(MOST_ATTEMPTS["sampled"]):
            draws = self._sample(program, effort, sampled_start(self.model), number, kept)
            attempt = self._judge(effort, draws, None, None)
            yield attempt
            effort = effort.harder(attempt.diagnosis)
            kept = attempt if attempt.diagnosis.is_sound else None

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
        if not self.model.cross_validated:
            return xr.Dataset({"stage_probability": stages})
        patients = evaluator.patients(attempt.draws, attempt.reported)
        refitted = np.zeros(len(self.model.patient_size), dtype=bool)
        for left_out in folds(patients["pareto_k"].to_numpy()) if attempt.integrator else []:
            effort = replace(attempt.effort, warmup=40, draws=150)
            program = integrator.program_without(left_out)
            draws = self._sample(program, effort, _cloud_of(attempt.draws), -1)
            if self._judge(effort, draws, None, None).diagnosis.worst("rhat") > REFIT_RHAT:
                continue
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

    def _sample(
        self,
        program: Program,
        effort: Effort,
        start: Cloud | StanData,
        number: int,
        kept: Attempt | None = None,
    ) -> pl.DataFrame:
        """As many draws as `effort` asks for, counting those kept from the run before."""
        seed = int(np.random.SeedSequence([self.model.seed, number + 1]).generate_state(1)[0]) // 2
        if kept is None or kept.effort.draws >= effort.draws:
            return sample(program, effort, start, seed, self.cores)
        more = replace(kept.effort, draws=effort.draws - kept.effort.draws)
        return joined(kept.draws, sample(program, more, start, seed, self.cores))


def fit(
    model_input: bytes,
    executable: Path,
    folder: Path,
    cores: int,
    progress: Callable[[str], None],
    effort: Effort | None = None,
) -> None:
    """Write draws.nc and diagnostics.json into `folder`, whether or not the fit converges."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        job = Job(Model(model_input), executable, Path(scratch), cores, effort)
        progress("sampling")
        for count, attempt in enumerate(job.attempts(), start=1):
            if not attempt.diagnosis.problems:
                break
            progress(f"in run {count}, {' and '.join(attempt.diagnosis.problems)}")
        is_wanted = not (attempt.diagnosis.problems or job.model.effects_only)
        cases = job.evaluate(attempt) if is_wanted else xr.Dataset()
    store(attempt, count, cases, folder)


def _cloud_of(draws: pl.DataFrame) -> Cloud:
    names = parameter_names(draws)
    return Cloud.of_draws(names, draws.select(names).to_numpy())
