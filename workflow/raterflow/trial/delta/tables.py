"""From the table of slides to the tables of DELTA."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import polars as pl

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.study.schema import Study
from raterflow.study.trial import Delta, TrialSection
from raterflow.trial.delta import groups, scores
from raterflow.trial.rates import rate_rows
from raterflow.trial.reading import arms_of

SWEPT_PERCENTILES = np.arange(2.5, 51, 2.5)
FEW_IN_REFERENCE = 30
NO_ARM = "no arm"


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
    # Neither a reference cohort from elsewhere nor a patient who was only screened is in the trial.
    is_outside = pl.lit(bool(arms)) & (pl.col("arm") == "")
    only_screened = is_outside & pl.col("delta").is_null()
    each = each.with_columns(reason=pl.when(only_screened).then(pl.lit(NO_ARM)).otherwise("reason"))
    scored = each.filter(~is_outside).drop_nulls("delta")
    # DELTA rises with the stages, so where higher is better, responders are at its top.
    sign = 1 if trial.better == "lower" else -1
    reference = sign * each.filter("is_reference")["delta"].drop_nulls().to_numpy()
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
    notes = [
        *_notes(each, scored, visits, members),
        *_threshold_notes(threshold, reference, sign, delta),
    ]
    if excluded := max(slides["rows_excluded"], default=0):
        notes.append(f"Rows left out by `exclude`: {excluded:,}.")
    yield "trial_notes", [{"topic": "delta", "text": text} for text in notes]


def _stage_rows(visits: pl.DataFrame, delta: Delta) -> Iterator[Row]:
    for row in visits.drop_nulls("fractions").sort("patient", "visit").to_dicts():
        for stage, fraction in enumerate(row["fractions"], delta.lowest_stage):
            yield row | {"stage": stage, "fraction": fraction}


def _threshold_notes(
    threshold: float | None, reference: Floats, sign: int, delta: Delta
) -> Iterator[str]:
    if threshold is None:
        yield "Nobody in the reference cohort has a DELTA, so there is no threshold."
        return
    if sign * threshold > 0:
        yield "The threshold is on the worse side of zero, so some who worsened are responders."
    if delta.threshold is None:
        beyond = np.mean(reference < sign * threshold)
        if len(reference) < FEW_IN_REFERENCE:
            yield f"The reference cohort has {len(reference)} scores, too few for a firm threshold."
        elif abs(100 * beyond - delta.percentile) > 100 / len(reference) + 1:
            yield f"Because of equal scores, only {beyond:.0%} of the reference cohort respond."


def _notes(
    each: pl.DataFrame,
    scored: pl.DataFrame,
    visits: pl.DataFrame,
    members: Mapping[str, pl.DataFrame],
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
    for by, own in members.items():
        if outside := scored.join(own, on="patient", how="anti").height:
            yield f"Patients with a DELTA but no value for “{by}”: {outside:,}."
