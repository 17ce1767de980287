"""Fit one model by its route, until the checks pass, and store the draws."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import xarray as xr

from raterflow.ratings.continuous.fitting import quantities, stan
from raterflow.ratings.continuous.fitting.chains import collect
from raterflow.ratings.continuous.fitting.checks import checks
from raterflow.ratings.continuous.fitting.components import ComponentSampler
from raterflow.ratings.continuous.fitting.exact import draw_exactly
from raterflow.ratings.continuous.fitting.lognormal import LogNormalSampler
from raterflow.ratings.continuous.fitting.model import FORMAT_VERSION, Draws, Model
from raterflow.ratings.continuous.fitting.multivariate import MultivariateSampler
from raterflow.ratings.ordinal.fitting.diagnostics import diagnose
from raterflow.ratings.ordinal.fitting.program import Program
from raterflow.ratings.ordinal.fitting.sampler import CHAINS, Effort, sample

MOST_ATTEMPTS = 4
EFFORT = {
    "exact": Effort(warmup=0, draws=5_000, acceptance=1),
    "gibbs": Effort(warmup=300, draws=2_500, acceptance=1),
    "metropolis": Effort(warmup=600, draws=2_000, acceptance=1),
    "stan": Effort(warmup=400, draws=1_000, acceptance=0.9),
}
_AXES = {
    "mean": ("rater",),
    "skew": ("rater",),
    "slope": ("covariate", "rater"),
    "cov": ("rater", "versus"),
    "error_cov": ("rater", "versus"),
}


def fit(
    model_input: bytes,
    executable: Path | None,
    folder: Path,
    cores: int,
    progress: Callable[[str], None],
) -> None:
    """Write draws.nc and diagnostics.json into `folder`. Only Stan's route needs `executable`."""
    model = Model.decoded(model_input)
    effort = EFFORT[model.route]
    progress("sampling")
    for attempt in range(1, MOST_ATTEMPTS + 1):
        rng = np.random.default_rng([model.seed, attempt])
        if model.route == "stan":
            assert executable is not None
            draws, divergences = draw_by_stan(model, effort, rng, executable, folder, cores)
        else:
            draws, divergences = draw(model, effort, rng), 0
        parameters = quantities.in_users_units(draws, model.readings)
        reported = _by_chain(quantities.reported(model, parameters))
        diagnosis = diagnose(reported, divergences)
        if not diagnosis.problems or attempt == MOST_ATTEMPTS:
            break
        progress(f"in run {attempt}, {' and '.join(diagnosis.problems)}")
        effort = effort.harder(diagnosis)

    groups = {"posterior": reported.merge(_by_chain(parameters))}
    if not diagnosis.problems:
        groups["checks"] = checks(model, draws, rng)
    tree = xr.DataTree.from_dict(groups)
    tree.attrs["format_version"] = FORMAT_VERSION
    (folder / "draws.nc").write_bytes(tree.to_netcdf(engine="h5netcdf"))
    summary = {
        "format_version": FORMAT_VERSION,
        "converged": not diagnosis.problems,
        "problems": diagnosis.problems,
        "route": model.route,
        "attempts": attempt,
        "chains": CHAINS,
        "warmup": effort.warmup,
        "draws": effort.draws,
        "divergences": divergences,
        "integration_error": None,
        **{measure: diagnosis.worst(measure) for measure in ("rhat", "ess_bulk", "ess_tail")},
        "quantities": diagnosis.quantities,
    }
    (folder / "diagnostics.json").write_text(json.dumps(summary, indent=2) + "\n")


def draw(model: Model, effort: Effort, rng: np.random.Generator) -> Draws:
    """By any route but Stan's."""
    if model.route == "exact":
        return draw_exactly(model, CHAINS * effort.draws, rng)
    if model.route == "metropolis":
        return collect(LogNormalSampler(model, effort.warmup, rng).states(), effort)
    sampler = ComponentSampler if model.spec.has_components else MultivariateSampler
    return collect(sampler(model, effort.warmup, rng).states(), effort)


def draw_by_stan(
    model: Model,
    effort: Effort,
    rng: np.random.Generator,
    executable: Path,
    folder: Path,
    cores: int,
) -> tuple[Draws, int]:
    data, seed = stan.stan_data(model), int(rng.integers(2**31))
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        program = Program(executable, data, Path(scratch), seed)
        output = sample(program, effort, stan.stan_start(data), seed, cores)
    return stan.stan_draws(model, data, output), int(output["divergent__"].sum())


def _by_chain(draws: Draws) -> xr.Dataset:
    variables = {
        name: (
            ("chain", "draw", *_AXES.get(name, ("rereader",) * (own.ndim - 1))),
            own.reshape(CHAINS, -1, *own.shape[1:]),
        )
        for name, own in draws.items()
    }
    found = xr.Dataset(variables)
    return found.assign_coords({axis: np.arange(found.sizes[axis]) for axis in ("chain", "draw")})
