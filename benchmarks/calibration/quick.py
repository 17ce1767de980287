"""The product's own fit, with fewer draws and no second run: enough for one simulated study."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import xarray as xr

from raterflow.ratings.ordinal.fitting.attempt import Attempt, store
from raterflow.ratings.ordinal.fitting.job import Job, first_effort
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.fitting.sampler import Effort
from raterflow.ratings.ordinal.plan import PlannedFit
from raterflow.ratings.ordinal.summary.stored import StoredFit
from raterflow.toolchain.compile import executable_for

SAMPLED_EFFORT = Effort(warmup=150, draws=150, acceptance=0.9)


def attempt_at(plan: PlannedFit, route: str = "integrated") -> Attempt:
    model = Model(plan.model_input)
    with tempfile.TemporaryDirectory() as scratch:
        job = _job(model, scratch, draws=125)
        if route == "sampled" or model.by_item:
            return next(replace(job, effort=SAMPLED_EFFORT).sampled_attempts())
        return next(job.attempts())


@contextmanager
def stored(plan: PlannedFit) -> Iterator[StoredFit]:
    """With each patient's prediction and each item's stages."""
    with tempfile.TemporaryDirectory() as scratch:
        job = _job(Model(plan.model_input), scratch, draws=250)
        attempt = next(job.attempts())
        cases = xr.Dataset() if job.model.effects_only else job.evaluate(attempt)
        store(attempt, 1, cases, Path(scratch))
        yield StoredFit(plan, Path(scratch))


def _job(model: Model, scratch: str, draws: int) -> Job:
    effort = replace(first_effort(model), warmup=40, draws=draws)
    return Job(model, executable_for("ordinal"), Path(scratch), 1, effort)
