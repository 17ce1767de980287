"""What a continuous scale's design and settings mean for its results, before any fit."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from raterflow.ratings.continuous.arrange import copied_rereads
from raterflow.ratings.continuous.fitting.model import MOST_SCORED_READINGS
from raterflow.ratings.continuous.limits import prior_widens_pairs
from raterflow.ratings.continuous.plan import ScalePlan, plan_scale
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.study.schema import Study
from raterflow.study.text import some


def outline(readers: pl.DataFrame, study: Study, scale: str) -> Iterator[str]:
    """The lines that `raterflow check` prints."""
    plan = plan_scale(readers, study, scale)
    if plan.models:
        yield "Models: " + ", ".join(f"{name} ({own.route})" for name, own in plan.models.items())
    for note in design_rows(plan, readers, study):
        method = note.get("method")
        yield f"- {f'`{method}` is not fitted. ' if method else ''}{note['text']}"


def design_rows(plan: ScalePlan, readers: pl.DataFrame, study: Study) -> Iterator[Row]:
    scale, arranged = study.ratings.scales[plan.scale], plan.arranged
    readings = arranged.readings
    for method, reason in plan.refused.items():
        yield {"method": method, "kind": "no_fit", "text": reason}
    notes = {}
    if copies := copied_rereads(readers):
        notes["copied_rereads"] = (
            f"Every re-read by {some(copies)} repeats the first value exactly, so each item counts "
            "once for them, and their repeatability is not estimated."
        )
    if plan.models and not scale.ratio:
        notes["no_wscv"] = (
            "There is no WSCV: it divides by the mean, which makes sense only on a scale with a "
            "true zero. If this is one, give it `ratio: true`."
        )
    if readings.linked:
        notes["linked"] = (
            "Reads are linked: " + ("" if scale.linked else "raters run high or low together, so ")
            + "the models take raters to have measured at the same moments. Changes from one "
            "moment to the next then count against repeatability, but not against agreement."
        )  # fmt: skip
    elif scale.linked:
        notes["not_linked"] = "`linked` has no effect: it needs raters who share labelled re-reads."
    if unused := [name for name in study.ratings.covariates if name not in arranged.covariates]:
        notes["unused_covariates"] = (
            f"The CCC is not adjusted for {some(unused)}: only covariates with one value for each "
            "item, which differs between items, can be adjusted for."
        )
    if "condition" in readers.columns and readers["condition"].n_unique() > 1:
        notes["pooled_conditions"] = (
            "Conditions are pooled: only ordinal scales are compared between them. For one "
            "condition's reliability, leave out the others with `exclude`."
        )
    if units := [name for name, model in plan.models.items() if model.spec.prior == "conjugate"]:
        notes["units"] = (
            f"The conjugate priors ({some(units)}) depend on the unit of measurement: in another "
            "unit, the same readings can give a very different answer."
        )
    if wide := [name for name, model in plan.models.items() if prior_widens_pairs(model)]:
        notes["no_limits"] = (
            f"There are no limits of agreement from {some(wide)}: with so few items for "
            "this many raters, Jeffreys's prior would widen them."
        )
    if plan.models and np.bincount(readings.patient).max() > MOST_SCORED_READINGS:
        notes["not_compared"] = (
            "The models are not scored against each other: a patient has over "
            f"{MOST_SCORED_READINGS} readings."
        )
    yield from ({"kind": kind, "text": text} for kind, text in notes.items())
