"""The quantities that a fit reports, from the program's draws. docs/model.md defines them."""

from itertools import combinations

import numpy as np
import polars as pl
import xarray as xr
from scipy.special import ndtr

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.fitting.implied import implied_agreement
from raterflow.ratings.ordinal.fitting.model import Model

MOST_RATERS_COMPARED = 30


def reported(model: Model, draws: pl.DataFrame, chains: int) -> xr.Dataset:
    variances = _variances(model, draws)
    total = 1 + np.sum([v for name, v in variances.items() if name not in ("patient", "item")], 0)
    scalars = (
        _reliability(model, draws)
        | {f"var_{name}": variance for name, variance in variances.items()}
        | {f"share_{name}": variance / total for name, variance in variances.items()}
        | {"share_residual": 1 / total}
    )
    posterior = xr.Dataset({name: _by_chain(values, chains) for name, values in scalars.items()})
    if len(model.lean_slots):
        lean = vector(draws, "lean")
        posterior["lean"] = _by_chain(lean, chains, "lean_slot")
        posterior["lower_share"] = _by_chain(_lower_share(model, draws), chains, "lean_slot")
        posterior.coords["lean_slot"] = model.lean_slots
        if pairs := _compared_leans(model):
            first, second = np.array(pairs).T
            difference = lean[:, first] - lean[:, second]
            posterior["lean_difference"] = _by_chain(difference, chains, "contrast")
            posterior.coords["first_slot"] = ("contrast", model.lean_slots[first])
            posterior.coords["second_slot"] = ("contrast", model.lean_slots[second])
    return posterior


def supporting(draws: pl.DataFrame, chains: int) -> xr.Dataset:
    """Draws that are stored but not reported."""
    dimensions = {"cut": "boundary", "rater_effect": "rater", "slot_effect": "slot"}
    return xr.Dataset(
        {name: _by_chain(vector(draws, name), chains, dim) for name, dim in dimensions.items()}
    )


def sampler_statistics(draws: pl.DataFrame, chains: int) -> xr.Dataset:
    columns = {
        "lp": pl.col("lp__"),
        "acceptance_rate": pl.col("accept_stat__"),
        "step_size": pl.col("stepsize__"),
        "tree_depth": pl.col("treedepth__").cast(pl.Int32),
        "n_steps": pl.col("n_leapfrog__").cast(pl.Int32),
        "diverging": pl.col("divergent__") > 0,
        "energy": pl.col("energy__"),
    }
    return xr.Dataset({c.name: _by_chain(c.to_numpy(), chains) for c in draws.select(**columns)})


def vector(draws: pl.DataFrame, name: str) -> Floats:
    return draws.select(rf"^{name}\.\d+$").to_numpy()


def _by_chain(values: Floats, chains: int, *dimensions: str) -> xr.DataArray:
    shaped = values.reshape(chains, -1, *values.shape[1:])
    return xr.DataArray(shaped, dims=["chain", "draw", *dimensions])


def _variances(model: Model, draws: pl.DataFrame) -> dict[str, Floats]:
    cases, item_share = draws["var_cases"].to_numpy(), draws["item_share"].to_numpy()
    variances = {"cases": cases}
    if model.has_split:
        variances |= {"patient": cases * (1 - item_share), "item": cases * item_share}
    present = {
        "rater": model.raters > 1,
        "item_rater": model.has_item_rater,
        "drift": model.has_drift,
    }
    return variances | {name: draws[f"var_{name}"].to_numpy() for name in present if present[name]}


def _reliability(model: Model, draws: pl.DataFrame) -> dict[str, Floats]:
    cases, item_rater, new_raters, drift = (
        draws[f"var_{name}"].to_numpy() for name in ("cases", "item_rater", "rater", "drift")
    )
    cut, rater = vector(draws, "cut"), vector(draws, "rater_effect")
    noise = 1 + drift
    if model.raters > 1:
        between = {"new": new_raters, "these": rater.var(axis=1, ddof=1)}
    else:
        between = {"new" if model.has_inter else "these": np.zeros_like(cases)}

    values = {}
    for raters, var_rater in between.items():
        total = cases + var_rater + item_rater + noise
        if model.has_inter:
            values[f"icc_inter_{raters}"] = cases / total
        if model.has_intra:
            values[f"icc_intra_{raters}"] = 1 - noise / total
    raters = list(between)[-1]
    if model.has_inter:
        values[f"agreement_inter_{raters}"], values[f"kappa_quadratic_inter_{raters}"] = (
            implied_agreement(cut, rater, cases, item_rater + noise, same_rater=False)
        )
    if model.has_intra:
        values["icc_intra_within"] = 1 - noise / (cases + item_rater + noise)
        values[f"agreement_intra_{raters}"], values[f"kappa_quadratic_intra_{raters}"] = (
            implied_agreement(cut, rater, cases + item_rater, noise, same_rater=True)
        )
    return values


def _lower_share(model: Model, draws: pl.DataFrame) -> Floats:
    """Of the bridges that each slot gave, the expected share whose stage is the lower one."""
    spread = np.sqrt(1 + draws["var_cases"].to_numpy() + draws["var_item_rater"].to_numpy())
    cut, effect, lean = (vector(draws, name) for name in ("cut", "slot_effect", "lean"))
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
    few_raters = len(set(rater)) <= MOST_RATERS_COMPARED
    few_reads = np.bincount(rater) <= MOST_RATERS_COMPARED
    return [
        (later, earlier)
        for earlier, later in combinations(range(len(rater)), 2)
        if (
            few_reads[rater[later]]
            if rater[earlier] == rater[later]
            else few_raters and read[earlier] == read[later]
        )
    ]
