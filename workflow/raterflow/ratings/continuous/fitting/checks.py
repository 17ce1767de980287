"""How well a model fits: DIC, leave-one-patient-out and posterior predictive p-values."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from numpy.random import Generator

from raterflow.ratings.continuous.fitting import density
from raterflow.ratings.continuous.fitting.chains import t_log_density
from raterflow.ratings.continuous.fitting.model import MOST_SCORED_READINGS, Block, Draws, Model
from raterflow.ratings.continuous.fitting.replicate import replicate
from raterflow.ratings.ordinal.fitting.arrays import Floats, starts

DRAWS = 1_000
MOST_PATIENTS = 1_000
_CHUNK = 2_000_000


def checks(model: Model, draws: Draws, rng: Generator) -> xr.Dataset:
    chosen = evenly(len(draws["mean"]), DRAWS)
    some = {name: own[chosen] for name, own in draws.items()}
    found = _predictive(model, some, rng)
    if np.bincount(model.readings.patient).max() <= MOST_SCORED_READINGS:
        found |= _scores(model, some, _centre(draws), rng)
    return xr.Dataset(found)


def evenly(count: int, most: int) -> list[int]:
    """At most `most` of `count` positions, with the first and the last."""
    return list(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def _predictive(model: Model, draws: Draws, rng: Generator) -> dict[str, object]:
    """The chance that new readings give a statistic no greater than the data's."""
    readings = model.readings
    order = np.argsort(readings.rater, kind="stable")
    by_rater, by_item = (starts(np.bincount(ids))[:-1] for ids in (readings.rater, readings.item))

    def statistics(values: Floats) -> Floats:
        ends = np.maximum, np.minimum
        extremes = [end.reduceat(values[order], by_rater) for end in ends]
        highest, lowest = (end.reduceat(values, by_item) for end in ends)
        return np.concatenate([*extremes, [(highest - lowest).max()]])

    new = [
        statistics(replicate(model, {name: own[n] for name, own in draws.items()}, rng))
        for n in range(len(draws["mean"]))
    ]
    p = (np.array(new) <= statistics(readings.value)).mean(axis=0)
    maximum, minimum = p[:-1].reshape(2, -1)
    return {"p_maximum": ("rater", maximum), "p_minimum": ("rater", minimum), "p_range": p[-1]}


def _scores(model: Model, draws: Draws, centre: Draws, rng: Generator) -> dict[str, object]:
    readings = model.readings
    patients = evenly(int(readings.patient[-1]) + 1, MOST_PATIENTS)
    count, size = len(draws["mean"]), np.bincount(readings.patient)
    # Copies of the centre, which average out the noise of a simulated density.
    both = {name: np.concatenate([draws[name], own.repeat(20, 0)]) for name, own in centre.items()}
    densities, conditional = np.zeros((count + 20, len(size))), 0.0
    for block in _blocks(model, patients):
        own, errors, given = readings.patient[block.index[:, 0]], 0.0, 0.0
        step = max(1, _CHUNK // (block.index.size * max(density.NODES, len(block.item))))
        for first in range(0, count + 20, step):
            part = {name: values[first : first + step] for name, values in both.items()}
            if model.spec.has_components and model.spec.heavy:
                marginal, *expected = density.t_errors(model, part, block, rng)
            else:
                marginal = density.log_density(model, part, block, rng)
                shared = model.spec.has_components
                expected = list(density.normal_errors(model, part, block)) if shared else []
            densities[first : first + step, own] = marginal
            if expected:
                real = slice(max(0, count - first))
                given += expected[0][real].sum() / count
                errors += expected[1][real].sum(axis=0) / count
        if model.spec.has_components:
            conditional += 2 * _error_density(np.asarray(errors), draws) - 4 * given
    jacobian = size[patients] * np.log(readings.spread)
    pointwise, at_centre = np.split(densities[:, patients] - jacobian, [count])
    elpd, pareto_k, _ = array_stats.loo(pointwise.T[:, None])
    deviance, plug_in = (-2 * own.sum(axis=1).mean() for own in (pointwise, at_centre))
    return {
        "elpd_loo": ("patient", elpd),
        "pareto_k": ("patient", pareto_k),
        "dic": 2 * deviance - plug_in,
        "dic_parameters": deviance - plug_in,
    } | ({"dic_conditional": conditional + 2 * jacobian.sum()} if conditional else {})


def _blocks(model: Model, patients: list[int]) -> Iterator[Block]:
    readings = model.readings
    for block in readings.blocks(readings.patient, model.spec.has_components):
        if (kept := np.isin(readings.patient[block.index[:, 0]], patients)).any():
            yield replace(block, index=block.index[kept])


def _centre(draws: Draws) -> Draws:
    """The posterior mean, taken over the logs of variances: theirs may not exist."""
    return {
        name: np.exp(np.log(own).mean(axis=0, keepdims=True))
        if name.startswith("var_")
        else own.mean(axis=0, keepdims=True)
        for name, own in draws.items()
    }


def _error_density(errors: Floats, draws: Draws) -> float:
    """At the posterior mean of the precision, as BUGS takes it."""
    variance = 1 / np.mean(1 / draws["var_error"])
    distance = errors**2 / variance
    if "nu" in draws:
        nu = np.asarray(draws["nu"].mean())
        return float((t_log_density(distance, 1, nu) - np.log(variance) / 2).sum())
    return float(-(distance + np.log(2 * np.pi * variance)).sum() / 2)
