"""From the table of slides to the tables of DELTA."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import polars as pl

from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.study.schema import Study
from raterflow.study.trial import Delta, TrialSection
from raterflow.trial.delta import groups, scores
from raterflow.trial.rates import rate_rows
from raterflow.trial.reading import arms_of

SWEPT_PERCENTILES = np.arange(2.5, 51, 2.5)
FEW_IN_REFERENCE = 30


def delta_parts(
    slides: pl.DataFrame,
    patients: pl.DataFrame | None,
    responses: Mapping[str, pl.DataFrame],
    study: Study,
    trial: TrialSection,
    delta: Delta,
) -> Iterator[tuple[str, Iterable[Row]]]:
    everyone = slides.group_by("patient").agg(pl.any("is_reference"))
    arms = [] if patients is None else arms_of(patients, trial)
    if patients is None:
        everyone = everyone.with_columns(arm=pl.lit(""))
    else:
        randomised = patients.drop_nulls("arm").select("patient", "arm")
        everyone = everyone.join(randomised, on="patient", how="full", coalesce=True)
    everyone = everyone.with_columns(pl.col("arm").fill_null("")).sort("patient")
    visits, level = scores.by_visit(slides, delta), study.interval
    each = scores.by_patient(visits, everyone, trial)
    scored = each.drop_nulls("delta")
    # DELTA rises with the stages, so where higher is better, responders are at its top.
    sign = 1 if trial.better == "lower" else -1
    reference = sign * scored.filter("is_reference")["delta"].to_numpy()
    threshold = delta.threshold
    if threshold is None and len(reference):
        threshold = sign * float(np.percentile(reference, delta.percentile))

    def responds(limit: float | None) -> pl.Expr:
        return sign * pl.col("delta") < sign * pl.lit(limit, pl.Float64)

    swept = (
        np.percentile(sign * scored["delta"], SWEPT_PERCENTILES) if scored.height else np.zeros(0)
    )
    limits = {*(sign * swept).tolist(), *([] if threshold is None else [threshold])}
    members = groups.groupings(slides, responses, trial, delta)
    yield "slide_stages", _stage_rows(visits.join(everyone, on="patient"), delta)
    yield "delta", each.with_columns(responder=responds(threshold)).to_dicts()
    swept_rows = (
        {"threshold": limit, "chosen": limit == threshold} | row
        for limit in sorted(limits)
        for row in rate_rows(scored.with_columns(meets=responds(limit)), arms or [""], level)
    )
    yield "delta_responders", swept_rows
    yield "delta_groups", groups.comparison_rows(scored, members, arms)
    yield (
        "delta_members",
        [{"by": by} | row for by, own in members.items() for row in own.to_dicts()],
    )
    notes = _notes(each, visits, members, len(reference), delta)
    yield "trial_notes", [{"topic": "delta", "text": text} for text in notes]


def _stage_rows(visits: pl.DataFrame, delta: Delta) -> Iterator[Row]:
    for row in visits.drop_nulls("fractions").sort("patient", "visit").to_dicts():
        for stage, fraction in enumerate(row["fractions"], delta.lowest_stage):
            yield row | {"stage": stage, "fraction": fraction}


def _notes(
    each: pl.DataFrame,
    visits: pl.DataFrame,
    members: Mapping[str, pl.DataFrame],
    in_reference: int,
    delta: Delta,
) -> Iterator[str]:
    advice = {
        scores.NO_FIBROSIS: " DELTA is undefined without fibrosis.",
        scores.BAD_SUM: " Correct them or, if they are areas, set `rescale: true`.",
    }
    lacking = each.filter(pl.col("delta").is_null())
    for reason, count in lacking["reason"].value_counts().sort("reason").rows():
        more = next((text for start, text in advice.items() if reason.startswith(start)), "")
        yield f"Patients with {reason}, and so no DELTA: {count:,}.{more}"
    if spare := visits.filter(pl.col("reason").is_null())["left_out"].sum():
        yield f"Unusable slides left out of a visit that has a usable one: {spare:,}."
    if delta.threshold is None and in_reference < FEW_IN_REFERENCE:
        yield f"The reference cohort has only {in_reference} scores, too few for a firm threshold."
    for by, own in members.items():
        if outside := each.drop_nulls("delta").join(own, on="patient", how="anti").height:
            yield f"Patients with a DELTA but no value for “{by}”: {outside:,}."
