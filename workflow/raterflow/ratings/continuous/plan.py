"""The fits that a study's continuous scales need."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from raterflow.ratings.continuous import limits
from raterflow.ratings.continuous.arrange import Arranged, arrange
from raterflow.ratings.continuous.catalogue import MODELS
from raterflow.ratings.continuous.fitting.exact import CONJUGATE_REACH
from raterflow.ratings.continuous.fitting.model import Model, Readings, Spec
from raterflow.ratings.ordinal.plan import PlannedFit
from raterflow.ratings.table import readers_of
from raterflow.study.schema import Study

_MOST_STAN_WORK = 500_000
"""The cubes of the blocks' sizes, summed. Past this, sampling the effects is the quicker way."""


@dataclass(frozen=True)
class ScalePlan:
    scale: str
    arranged: Arranged
    models: dict[str, Model]
    refused: dict[str, str]
    """Why a model is not fitted. Under the empty name, why none is."""


def plan_fits(table: pl.DataFrame, study: Study) -> list[PlannedFit]:
    return [
        PlannedFit(
            scale=plan.scale,
            method=name,
            replicate=0,
            variant="",
            group="",
            model_input=model.encoded(),
            slots=tuple((rater, "") for rater in plan.arranged.seen_by(model.spec)[1]),
            items=plan.arranged.items,
            terms=[],
        )
        for plan in plan_scales(table, study)
        for name, model in plan.models.items()
    ]


def plan_scales(table: pl.DataFrame, study: Study) -> Iterator[ScalePlan]:
    for name, scale in study.ratings.scales.items():
        if scale.type == "continuous" and (readers := readers_of(table, name)).height:
            yield plan_scale(readers, study, name)


def plan_scale(readers: pl.DataFrame, study: Study, name: str) -> ScalePlan:
    scale, arranged = study.ratings.scales[name], arrange(readers, study, name)
    if reason := limits.no_reliability(arranged.readings):
        return ScalePlan(name, arranged, {}, {"": reason})
    models, refused = {}, {}
    for method in scale.models or default_models(arranged):
        spec = MODELS[method].spec
        if reason := limits.obstacle(spec, arranged):
            refused[method] = reason
        else:
            readings, _ = arranged.seen_by(spec)
            route = _route(spec, readings)
            models[method] = Model(
                spec, readings, route, arranged.comparison, scale.ratio, study.seed
            )
    return ScalePlan(name, arranged, models, refused)


def default_models(arranged: Arranged) -> list[str]:
    """A model for the ICC and one for the CCC, each with its robust twin."""
    normal = ["twoway" if len(arranged.raters) > 1 else "oneway"]
    if normal == ["twoway"] and limits.obstacle(MODELS["twoway"].spec, arranged):
        normal.append("oneway")
    columns = arranged.columns.readings
    if columns.has_inter and columns.raters <= limits.MOST_COLUMNS:
        normal += ["concordance", *["concordance_adjusted"] * bool(arranged.covariates)]
    return [name for own in normal for name in (own, f"{own}_t")]


def _route(spec: Spec, readings: Readings) -> Literal["exact", "gibbs", "metropolis", "stan"]:
    if spec.family == "lognormal":
        return "metropolis"
    if not spec.has_components:
        if readings.has_intra or readings.has_patients:
            return "stan"
        if spec.heavy or spec.family == "skew" or spec.prior == "conjugate":
            return "gibbs"
        return "exact" if len(readings.complete) == readings.items else "stan"
    if spec.heavy:
        return "gibbs"
    balanced = np.ptp(np.bincount(readings.item)) == 0 and not readings.has_patients
    largest = np.abs(readings.value * readings.spread + readings.centre).max()
    within_reach = spec.prior != "conjugate" or largest < CONJUGATE_REACH
    if spec.family == "oneway" and balanced and within_reach:
        return "exact"
    work = sum(len(block.rater) ** 3 for block in readings.blocks(readings.item, True))
    return "stan" if work <= _MOST_STAN_WORK else "gibbs"
