"""The data and the draws of stan/continuous.stan."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from raterflow.ratings.continuous.fitting import priors
from raterflow.ratings.continuous.fitting.model import NU_RANGE, Block, Draws, Model
from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, StanData

_SDS = ("patient", "item", "rater", "item_rater", "occasion", "error")


def stan_data(model: Model) -> StanData:
    readings, spec = model.readings, model.spec
    blocks = readings.blocks(readings.item, spec.has_components)
    rereader = readings.replicated[: 0 if spec.has_components else None]
    by_patient = readings.has_patients or spec.heavy
    rows, raters = zip(*(_rows(model, block, by_patient) for block in blocks), strict=True)
    cells = np.concatenate([own.reshape(-1, own.shape[2]) for own in rows])
    firsts = np.concatenate([block.index[:, 0] for block in blocks])
    return _prior(model) | {
        "raters": readings.raters,
        "width": max(int(block.rater.max()) for block in blocks) + 1,
        "covariates": readings.covariates.shape[1],
        "unstructured": int(not spec.has_components),
        "has_patient": int(readings.has_patients),
        "has_item_rater": int(spec.has_components and "item_rater" in readings.components),
        "linked": int(readings.linked),
        "random_raters": int(model.random_raters),
        "heavy": int(spec.heavy),
        "rereaders": len(rereader),
        "rereader": rereader + 1,
        "blocks": len(blocks),
        "block_size": [len(block.rater) for block in blocks],
        "block_rows": [len(own) for own in rows],
        "block_items": [len(block.index) for block in blocks],
        "place_rater": np.concatenate([block.rater for block in blocks]) + 1,
        "place_read": np.concatenate([block.read for block in blocks]) + 1,
        "cells": len(cells),
        "value": cells[:, 0],
        "intercept": cells[:, 1],
        "covariate": cells[:, 2:] if cells.shape[1] > 2 else [],
        "rater": np.concatenate(raters, axis=None) + 1,
        "patients": int(readings.patient[-1] + 1) * by_patient,
        "patient_size": np.bincount(readings.patient) if by_patient else [],
        "row_patient": readings.patient[firsts] + 1 if by_patient else [],
        **_rough(model, rereader),
    }


def stan_start(data: StanData) -> StanData:
    """The rough covariances. Stan draws the other starting values, so the chains start apart."""
    sizes = {
        "stable_z": data["unstructured"] * data["raters"],
        "fleeting_z": data["linked"] * data["rereaders"],
    }
    return {name: np.eye(size)[None] for name, size in sizes.items() if size}


def stan_draws(model: Model, data: StanData, output: pl.DataFrame) -> Draws:
    readings = model.readings

    def array(name: str) -> Floats:
        return output.select(f"^{name}\\..*$").to_numpy().reshape(output.height, -1)

    def covariances(name: str) -> Floats:
        # From their factors: Stan's printed digits lose the error of raters who all but agree.
        shape = data[f"rough_{name}"]
        root = shape @ array(f"{name}_z").reshape(-1, *shape.shape).mT
        return np.asarray(root @ root.mT)

    draws = {"mean": array("rater_mean")}
    for name in _SDS if model.spec.has_components else _SDS[:1]:
        if f"sd_{name}.1" in output.columns:
            draws[f"var_{name}"] = array(f"sd_{name}")[:, 0] ** 2
    if model.spec.heavy:
        draws["nu"] = array("nu")[:, 0]
    if not model.spec.has_components:
        draws["cov"] = covariances("stable")
        if readings.has_intra:
            own = readings.replicated
            draws["error_cov"] = np.zeros_like(draws["cov"])
            if readings.linked:
                draws["error_cov"][:, own[:, None], own] = covariances("fleeting")
            else:
                draws["error_cov"][:, own, own] = array("sd_error") ** 2
    if model.spec.adjusted:
        draws["slope"] = array("slope").reshape(output.height, -1, readings.raters)
    return draws


def _rows(model: Model, block: Block, whole: bool) -> tuple[Floats, Ints]:
    """By row and reading: the value and the design's terms, and the rater."""
    readings = model.readings
    values, raters = readings.value[block.index], readings.rater[block.index]
    design = readings.design[readings.item[block.index[:, 0]]]
    if not whole:
        values, design, raters = map(
            np.concatenate, zip(*_condensed(values, design, raters), strict=True)
        )
    terms = np.broadcast_to(design[:, None], (*values.shape, design.shape[1]))
    return np.concatenate([values[..., None], terms], axis=2), raters


def _condensed(
    values: Floats, design: Floats, raters: Ints
) -> Iterator[tuple[Floats, Floats, Ints]]:
    """For each panel of raters, the fewest rows with the same sums of squares and products."""
    panels, panel = np.unique(raters, axis=0, return_inverse=True)
    groups = np.split(np.argsort(panel, kind="stable"), np.cumsum(np.bincount(panel))[:-1])
    for who, own in zip(panels, groups, strict=True):
        rows = np.asarray(np.linalg.qr(np.hstack([design[own], values[own]]), mode="r"))
        yield rows[:, design.shape[1] :], rows[:, : design.shape[1]], np.tile(who, (len(rows), 1))


def _prior(model: Model) -> StanData:
    spec, readings = model.spec, model.readings
    data: StanData = {"mean_prior_centre": 0, "mean_prior_precision": 0, "nu_range": NU_RANGE}
    data["covariance_df"] = priors.objective_df(model)
    if spec.prior == "conjugate":
        return data | {
            "prior": 3,
            "prior_values": [priors.GAMMA, priors.GAMMA / readings.spread**2],
            "mean_prior_centre": -readings.centre / readings.spread,
            "mean_prior_precision": (readings.spread / priors.MEAN_SD) ** 2,
        }
    return data | {
        "prior": 1 + (spec.family == "oneway"),
        "prior_values": priors.POWERS.get(spec.prior, (0, 0)),
    }


def _rough(model: Model, rereader: Ints) -> StanData:
    readings = model.readings
    rough: StanData = {
        "rough_mean": readings.rater_levels,
        "rough_stable": [],
        "rough_fleeting": [],
    }
    if not model.spec.has_components:
        rough["rough_stable"] = np.linalg.cholesky(np.cov(readings.table[readings.complete].T))
    if len(rereader):
        scatter = readings.moment_errors.T @ readings.moment_errors
        df = len(readings.value) - readings.cell[-1] - 1
        ridge = 1e-3 * np.diag(np.diag(scatter))
        rough["rough_fleeting"] = np.linalg.cholesky((scatter + ridge) * len(rereader) / df)
    return rough
