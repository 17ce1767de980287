"""What became of each fit, and what a reader should know about it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from raterflow.ratings.ordinal.model_input import MOST_PROFILED_RATERS
from raterflow.ratings.ordinal.plan import (
    MOST_GROUPS,
    VARIANTS,
    detail_method,
    groups_of,
    reason_for_no_fit,
)
from raterflow.ratings.ordinal.summary.comparison import is_cross_validated
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.ratings.ordinal.summary.stored import Treatment
from raterflow.ratings.recode import methods_for, recode
from raterflow.ratings.table import ITEM
from raterflow.study.schema import Study

NEAR_PERFECT = 0.98
FEW_DISAGREEMENTS = 5

ADVICE = (
    "Look at the data checks first: a reversed scale or mixed-up raters can cause this. With few "
    "items or raters, try narrower `priors` in the study file (such as `rater_sd: 0.5`), or merge "
    "levels that are hardly used. Another `seed` starts the sampler afresh."
)


def diagnostic_rows(treatment: Treatment) -> Iterator[Row]:
    for fit in treatment.fits:
        facts = fit.diagnostics
        problem = " and ".join(facts["problems"])
        yield treatment.keys | facts | {
            "replicate": fit.plan.replicate + 1 if len(treatment.fits) > 1 else 0,
            "draws": facts["chains"] * facts["draws"],
            "problem": problem and f"After {facts['attempts']} runs of the sampler, {problem}.",
            "advice": problem and ADVICE,
            "fit": fit.folder.name,
        }  # fmt: skip


def note_rows(
    readers: pl.DataFrame, scale: str, study: Study, treatments: list[Treatment]
) -> Iterator[Row]:
    def note(method: str, kind: str, text: str) -> Row:
        return {"scale": scale, "method": method, "kind": kind, "text": text}

    fitted = {treatment.method: treatment for treatment in treatments if not treatment.variant}
    methods = methods_for(readers, study.ratings.methods)
    for method in methods:
        if method not in fitted:
            reason = reason_for_no_fit(recode(readers, method, study.seed), study)
            yield note(method, "no_fit", reason)
    shown = next((t for t in fitted.values() if t.converged), None)
    if shown is None:
        return
    if _is_near_perfect(shown, readers):
        yield note(
            "",
            "near_perfect",
            "Agreement is nearly perfect. The data show that the ICC is high, but how close to 1 "
            "it is, and the sizes of the variances, lean on the priors.",
        )
    if study.ratings.rater_profiles and shown.fits[0].model.raters > MOST_PROFILED_RATERS:
        yield note(
            "",
            "many_raters",
            f"With more than {MOST_PROFILED_RATERS} raters, profiles leave out each rater's own "
            "cut points and noise.",
        )
    planned = {(treatment.variant, treatment.group) for treatment in treatments}
    for grouping, groups in groups_of(readers, study).items():
        if left_out := [group for group in groups if (grouping, group) not in planned]:
            yield note(
                "",
                f"no_fit_by_{grouping}",
                f"There is no ICC for the {grouping} {', '.join(left_out)} by itself: too few of "
                "its items were rated twice, or all its ratings are the same.",
            )
    if study.ratings.by_visit and readers["visit"].n_unique() > MOST_GROUPS:
        yield note(
            "", "many_visits", f"With more than {MOST_GROUPS} visits, none is fitted by itself."
        )
    if _rereads_span_conditions(readers):
        yield note(
            "",
            "reads_across_conditions",
            "Raters read the same items under several conditions. The overall intra-rater "
            "figures, repeatability and drift therefore include the change of condition.",
        )
    detail = fitted.get(detail_method(readers, study))
    if detail and detail.converged and not detail.fits[0].cases:
        yield note(
            "",
            "no_item_stages",
            "The items' scores could not be integrated over, so there are no stage probabilities, "
            "adjudication list or cross-validation.",
        )
    rivals = {t.method for t in treatments if t.variant in VARIANTS}
    compared = [t for t in treatments if t.method in rivals and not t.group]
    if any(t.converged and t.fits[0].cases and not is_cross_validated(t) for t in compared):
        yield note(
            "",
            "no_cross_validation",
            "Some patients' ratings could not be predicted reliably from the others', so a "
            "comparison of models is left out.",
        )
    used = {*readers["low"].unique(), *readers["high"].unique()}
    levels = study.ratings.scales[scale].levels
    if unused := [level for n, level in enumerate(levels) if n not in used]:
        yield note(
            "",
            "unused_level",
            f"No reader used {', '.join(unused)}. The model keeps the declared scale, and the "
            "results say nothing about items at a level that was not seen.",
        )


def _rereads_span_conditions(readers: pl.DataFrame) -> bool:
    if "condition" not in readers.columns:
        return False
    return bool(
        readers.select((pl.col("condition").n_unique().over(*ITEM, "rater") > 1).any()).item()
    )


def _is_near_perfect(treatment: Treatment, readers: pl.DataFrame) -> bool:
    highest = max(np.median(treatment.draws(name)) for name in treatment.names("icc"))
    labels = readers.group_by(ITEM).agg(pl.struct("low", "high").n_unique().alias("labels"))
    disputed = labels.filter(pl.col("labels") > 1).height
    return bool(highest > NEAR_PERFECT or (highest > 0.9 and disputed < FEW_DISAGREEMENTS))
