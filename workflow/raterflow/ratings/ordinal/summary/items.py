"""Each item's stage probabilities, and which items to look at again."""

import numpy as np
import polars as pl

from raterflow.ratings.ordinal.summary.stored import StoredFit
from raterflow.ratings.table import IS_BRIDGE, ITEM
from raterflow.study.schema import Scale

MOST_RATINGS_SHOWN = 40


def item_tables(fit: StoredFit, readers: pl.DataFrame, scale: Scale) -> dict[str, pl.DataFrame]:
    probability = fit.cases["stage_probability"].to_numpy()
    if fit.plan.method == "expanded":
        bridges = np.pad(probability[:, 1::2], [(0, 0), (1, 1)])
        probability = probability[:, ::2] + (bridges[:, 1:] + bridges[:, :-1]) / 2
    doubt = 1 - probability.max(axis=1)
    if scale.decision_level is not None:
        reaches = probability[:, scale.levels.index(scale.decision_level) :].sum(axis=1)
        doubt = np.minimum(reaches, 1 - reaches)
    items = fit.plan.items.with_columns(
        scale=pl.lit(fit.plan.scale),
        stages=pl.Series(probability).arr.to_list(),
        likeliest=pl.Series(scale.levels).gather(probability.argmax(axis=1)),
        probability=probability.max(axis=1),
        doubt=doubt.clip(0, 1),
    )
    ranked = (
        items.join(_ratings_as_text(readers, scale), on=ITEM)
        .sort(-pl.col("doubt").round(6), *ITEM)
        .with_columns(rank=pl.int_range(1, pl.len() + 1))
    )
    stages = items.sort(ITEM).with_columns(level=list(scale.levels), probability="stages")
    return {
        "item_stages": stages.explode("level", "probability"),
        "adjudication": ranked,
        "adjudication_blind": ranked,
    }


def _ratings_as_text(readers: pl.DataFrame, scale: Scale) -> pl.DataFrame:
    """Such as "A: 2, 2–3; B: 3"."""
    low, high = (
        pl.col(end).replace_strict(dict(enumerate(scale.levels))) for end in ("low", "high")
    )
    label = pl.when(IS_BRIDGE).then(pl.format("{}–{}", low, high)).otherwise(low)
    name = pl.when(pl.col("rater") != "").then(pl.col("rater") + ": ").otherwise(pl.lit(""))
    more = pl.when(pl.len() > MOST_RATINGS_SHOWN).then(pl.lit("; …")).otherwise(pl.lit(""))
    return (
        readers.with_columns(label=label)
        .group_by(*ITEM, "rater", maintain_order=True)
        .agg(pl.col("label").str.join(", "))
        .with_columns(text=name + pl.col("label"))
        .group_by(ITEM)
        .agg(ratings=pl.col("text").head(MOST_RATINGS_SHOWN).str.join("; ") + more)
    )
