"""From slides' fractions of area to each patient's DELTA."""

import numpy as np
import polars as pl

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.study.trial import Delta, TrialSection

ROUNDING = 0.03
"""How far from 1, or from 100%, fractions may sum."""
NO_FIBROSIS = "no area in any stage"
BAD_SUM = "fractions that do not sum to one"
TRAINED_ON = "slides used in training"


def delta_of(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """For rows of fractions: the Wasserstein distance, and that times the change in mean stage."""
    gap = np.cumsum(before - after, axis=1)[:, :-1]
    distance = np.abs(gap).sum(axis=1)
    return distance, (distance * gap.sum(axis=1)).round(12) + 0.0


def by_visit(slides: pl.DataFrame, delta: Delta) -> pl.DataFrame:
    """Each visit's `fractions` and `mean_stage`, or the `reason` why it has none.

    A visit's slides count equally, or with `rescale` by their areas.
    """
    fractions, total = pl.col("fractions"), pl.col("fractions").list.sum()
    in_percent = total.filter(total > 0).median() > 10
    is_off = (total / pl.when(in_percent).then(100).otherwise(1) - 1).abs() > ROUNDING
    reason = (
        pl.when(~pl.col("is_held_out"))
        .then(pl.lit(TRAINED_ON))
        .when(fractions.list.drop_nulls().list.len() < len(delta.fractions))
        .then(pl.lit("missing fractions"))
        .when(total == 0)
        .then(pl.lit(NO_FIBROSIS))
        .when(is_off & (not delta.rescale))
        .then(pl.lit(BAD_SUM))
    )
    is_used, stages = pl.col("reason").is_null(), range(len(delta.fractions))
    visits = (
        slides.with_columns(reason=reason)
        .group_by("patient", "visit", maintain_order=True)
        .agg(
            *(
                fractions.list.get(n, null_on_oob=True).filter(is_used).sum().alias(str(n))
                for n in stages
            ),
            slides=is_used.sum(),
            left_out=(~is_used).sum(),
            reason=pl.when(~is_used.any()).then(pl.col("reason").first()),
        )
        .with_columns(fractions=pl.concat_list(map(str, stages)))
        .with_columns(fractions=pl.when(is_used).then(fractions / total))
    )
    mean = pl.sum_horizontal([n * fractions.list.get(n) for n in stages], ignore_nulls=False)
    return visits.drop(map(str, stages)).with_columns(mean_stage=delta.lowest_stage + mean)


def by_patient(visits: pl.DataFrame, everyone: pl.DataFrame, trial: TrialSection) -> pl.DataFrame:
    """`everyone`, each with a `delta` or a `reason`."""
    frame, reasons = everyone, []
    for end, visit in {"before": trial.visits[0], "after": trial.visits[-1]}.items():
        own = visits.filter(visit=visit).select(
            "patient",
            pl.col("fractions").alias(end),
            pl.col("mean_stage").alias(f"mean_{end}"),
            pl.col("reason").alias(f"why_{end}"),
        )
        frame = frame.join(own, on="patient", how="left", maintain_order="left")
        lacking = pl.when(pl.col(end).is_null()).then(pl.col(f"why_{end}").fill_null("no slide"))
        reasons.append(lacking + f" at {visit}")
    scored = frame.drop_nulls(["before", "after"])
    ends = (np.array(scored[end].to_list(), ndmin=2) for end in ("before", "after"))
    distance, score = delta_of(*ends) if scored.height else (np.zeros(0), np.zeros(0))
    found = scored.select("patient", distance=pl.Series(distance), delta=pl.Series(score))
    return frame.join(found, on="patient", how="left", maintain_order="left").with_columns(
        reason=pl.coalesce(*reasons, pl.lit(""))
    )
