"""The quantities that a fit reports, from the program's draws. docs/model.md defines them."""

from itertools import combinations

import numpy as np
import polars as pl
import xarray as xr
from scipy.special import expit, ndtr

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.fitting.program import vector
from raterflow.ratings.ordinal.fitting.variances import Variances

MOST_COMPARED = 30
"""With more raters than this, or more reads by one rater, they are not compared in pairs."""

Arrays = dict[str, tuple[tuple[str, ...], Floats]]
"""By name: the dimensions after the draw, and the values."""


def reported(model: Model, draws: pl.DataFrame, chains: int) -> xr.Dataset:
    if model.effects_only:
        common: Arrays = {"cut": (("boundary",), vector(draws, "cut"))}
        common["var_score"] = ((), draws["var_score"].to_numpy())
        return _dataset(_effects(model, draws) | common, chains)
    variances = Variances(model, draws)
    scalars = variances.reliability() | ({} if model.by_rater else variances.components())
    arrays: Arrays = {name: ((), values) for name, values in scalars.items()}
    arrays |= _effects(model, draws) | _profiles(model, draws, variances) | _leans(model, draws)
    posterior = _dataset(arrays, chains)
    if "lean" in posterior:
        posterior.coords["lean_slot"] = model.lean_slots
    if "lean_difference" in posterior:
        first, second = model.lean_slots[np.array(_compared_leans(model)).T]
        posterior.coords.update(
            {"first_slot": ("contrast", first), "second_slot": ("contrast", second)}
        )
    if "read_drift" in posterior:
        posterior.coords["later_slot"] = _later_slots(model)
    return posterior


def supporting(model: Model, draws: pl.DataFrame, chains: int) -> xr.Dataset:
    """Draws that are stored but not reported: what it takes to simulate the study again."""
    boundaries = model.categories - 1
    arrays: Arrays = {
        "cut": (("boundary",), vector(draws, "cut")),
        "rater_effect": (("rater",), vector(draws, "rater_effect")),
        "slot_effect": (("slot",), vector(draws, "slot_effect")),
    }
    for name in ("var_cases", "var_item_rater", "item_share", "cut_var"):
        arrays[name] = ((), draws[name].to_numpy())
    if model.by_rater:
        arrays["rater_cut"] = (("rater", "boundary"), _rater_cut(model, draws))
    if model.has_rates:
        rate = vector(draws, "rate").reshape(draws.height, boundaries, -1).swapaxes(1, 2)
        arrays["rate"] = (("lean_slot", "boundary"), rate)
    return _dataset(arrays, chains)


def sampler_statistics(draws: pl.DataFrame, chains: int) -> xr.Dataset:
    columns = draws.select(
        lp="lp__",
        acceptance_rate="accept_stat__",
        step_size="stepsize__",
        tree_depth=pl.col("treedepth__").cast(pl.Int32),
        n_steps=pl.col("n_leapfrog__").cast(pl.Int32),
        diverging=pl.col("divergent__") > 0,
        energy="energy__",
    )
    return _dataset({column.name: ((), column.to_numpy()) for column in columns}, chains)


def _dataset(arrays: Arrays, chains: int) -> xr.Dataset:
    return xr.Dataset(
        {
            name: (("chain", "draw", *dimensions), values.reshape(chains, -1, *values.shape[1:]))
            for name, (dimensions, values) in arrays.items()
        }
    )


def _effects(model: Model, draws: pl.DataFrame) -> Arrays:
    """In the covariates' own units."""
    arrays: Arrays = {}
    if model.covariates.count:
        arrays["score_effect"] = (("score_term",), vector(draws, "effect") / model.covariates.scale)
    if model.by_item and model.lean_covariates.count:
        effect = vector(draws, "lean_effect") / model.lean_covariates.scale
        arrays["lean_effect"] = (("lean_term",), effect)
    return arrays


def _profiles(model: Model, draws: pl.DataFrame, variances: Variances) -> Arrays:
    arrays: Arrays = {}
    severity = vector(draws, "rater_mean")
    if model.raters > 1:
        arrays["severity"] = (("rater",), severity - severity.mean(axis=1, keepdims=True))
    if later := _later_slots(model):
        effect = vector(draws, "slot_effect")
        first = np.searchsorted(model.slot_rater, model.slot_rater[later])
        arrays["read_drift"] = (("later_slot",), effect[:, later] - effect[:, first])
    if model.by_rater:
        place = _rater_cut(model, draws) - severity[:, :, None]
        against_others = (
            (place - place.mean(axis=1, keepdims=True)) * model.raters / (model.raters - 1)
        )
        arrays["noise"] = (("rater",), np.exp(vector(draws, "log_noise")))
        arrays["boundary_shift"] = (("rater", "boundary"), against_others)
        if model.has_intra:
            arrays["repeatability"] = (("rater",), variances.repeatability())
    return arrays


def _rater_cut(model: Model, draws: pl.DataFrame) -> Floats:
    return vector(draws, "rater_cut").reshape(draws.height, model.raters, -1)


def _later_slots(model: Model) -> list[int]:
    """Each rater's reads after the first."""
    rater = model.slot_rater
    few = np.bincount(rater) <= MOST_COMPARED
    later = (rater[1:] == rater[:-1]) & few[rater[1:]] & model.has_drift
    return [int(slot) + 1 for slot in np.flatnonzero(later)]


def _leans(model: Model, draws: pl.DataFrame) -> Arrays:
    if not len(model.lean_slots):
        return {}
    lean = expit(vector(draws, "logit_lean"))
    arrays: Arrays = {"lean": (("lean_slot",), lean)}
    if not model.by_rater:
        arrays["lower_share"] = (("lean_slot",), _lower_share(model, draws, lean))
        if pairs := _compared_leans(model):
            first, second = np.array(pairs).T
            arrays["lean_difference"] = (("contrast",), lean[:, first] - lean[:, second])
    return arrays


def _lower_share(model: Model, draws: pl.DataFrame, lean: Floats) -> Floats:
    """Of the bridges that each slot gave, the expected share whose stage is the lower one."""
    spread = np.sqrt(draws["var_score"].to_numpy() + sum(Variances(model, draws).explained))
    cut, effect = vector(draws, "cut"), vector(draws, "slot_effect")
    shares = []
    for place, slot in enumerate(model.lean_slots):
        stage = np.diff(ndtr((cut - effect[:, [slot]]) / spread[:, None]), prepend=0, append=1)
        lower = lean[:, [place]] * stage[:, :-1]
        upper = (1 - lean[:, [place]]) * stage[:, 1:]
        bridges = model.label_counts[slot, 1::2]
        shares.append(lower / (lower + upper + 1e-300) @ bridges / bridges.sum())
    return np.column_stack(shares)


def _compared_leans(model: Model) -> list[tuple[int, int]]:
    """A rater's later read against an earlier one, and two raters at the same read."""
    rater, read = model.slot_rater[model.lean_slots], model.slot_read[model.lean_slots]
    groups = [np.flatnonzero(rater == one) for one in np.unique(rater)]
    if len(groups) <= MOST_COMPARED:
        groups += [np.flatnonzero(read == one) for one in np.unique(read)]
    return [
        (later, earlier)
        for group in groups
        if len(group) <= MOST_COMPARED
        for earlier, later in combinations(group.tolist(), 2)
    ]
