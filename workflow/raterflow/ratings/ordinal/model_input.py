"""Recoded ratings as a model input.

It holds no names and is sorted by content, so that a fit's key changes only when its data do.
"""

import json
from typing import Any

import polars as pl

from raterflow.ratings.design import describe
from raterflow.ratings.ordinal.covariates import Term
from raterflow.ratings.ordinal.order import occasion_order
from raterflow.ratings.recode import KEEPS_BRIDGES
from raterflow.ratings.table import IS_BRIDGE, ITEM
from raterflow.study.schema import Study

FORMAT_VERSION = 1
MOST_PROFILED_RATERS = 40
TRIAL = "trial"
"""The variant that estimates a treatment's effect, and no ICC."""
NEGLIGIBLE_SD = 0.02
MECHANISMS = ("mixture", "expanded")
"""The two accounts of bridges that cross-validation can compare."""

# Levy et al. (2021), appendix. The first scales are those of half-t priors on the variances.
PUBLISHED_PRIORS = {
    **dict.fromkeys(("item_sd", "rater_sd", "item_rater_sd"), 20**0.5),
    **dict.fromkeys(("cut_sd", "covariate_sd"), 3**0.5),
}


def encode(
    recoded: pl.DataFrame,
    method: str,
    categories: int,
    variant: str,
    terms: list[Term],
    study: Study,
) -> tuple[bytes, tuple[tuple[str, str], ...], pl.DataFrame]:
    """The model input, the rater and read of each of its slots, and the ids of its items."""
    design = describe(recoded, study.ratings.unnamed_raters)
    one_way = design.raters == 0 and design.has_inter
    kept_bridges = method in KEEPS_BRIDGES and recoded.select(IS_BRIDGE.any()).item()
    bridges = method if kept_bridges else "none"
    own_widths = variant == "own_widths"
    ratings = recoded.with_columns(
        label=(pl.col("low") + pl.col("high")).cast(pl.Int64),
        values=pl.concat_list(0.0, *(term.values for term in terms)).list.slice(1),
    )
    # Reads matter only where they can drift, or bridge in their own ways.
    if one_way or not (design.has_intra or bridges.startswith("mixture") or own_widths):
        ratings = ratings.with_columns(read=pl.lit(""))

    slots = _slots(ratings)
    raters = {rater: n for n, rater in enumerate(dict.fromkeys(rater for rater, _ in slots))}
    reads = sorted({read for _, read in slots}, key=occasion_order)
    numbered = pl.DataFrame(slots, schema=["rater", "read"], orient="row").with_row_index("slot")
    ratings = ratings.sort("values").with_columns(profile=pl.col("values").rle_id())
    profiles = ratings.unique("profile", maintain_order=True)["values"].to_list()
    labels = 2 * categories - 1
    code = (pl.col("slot").cast(pl.Int64) * labels + pl.col("label")) * len(profiles)
    items = _by_pattern(ratings.join(numbered, on=["rater", "read"]), code + pl.col("profile"))
    codes = items["codes"].explode()
    is_compared = bool(variant) or method in MECHANISMS or design.raters <= MOST_PROFILED_RATERS
    content: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "seed": study.seed,
        "bridges": bridges,
        "by_rater": variant == "by_rater",
        "own_widths": own_widths,
        "cross_validated": is_compared,
        "categories": categories,
        "has_inter": design.has_inter,
        "has_intra": design.has_intra,
        "slot_rater": [raters[rater] for rater, _ in slots],
        "slot_read": [reads.index(read) for _, read in slots],
        "affects": [term.affects for term in terms],
        "profiles": profiles,
        "patient_size": items["patient"].rle().struct.field("len").to_list(),
        "item_size": items["codes"].list.len().to_list(),
        "slot": (codes // len(profiles) // labels).to_list(),
        "label": (codes // len(profiles) % labels).to_list(),
        "profile": (codes % len(profiles)).to_list() if terms else [],
    }
    content["priors"] = _priors(content, study)
    if variant == TRIAL:
        content["effects_only"] = True
        if design.items == design.ratings:
            # Items with one rating each cannot be told from the noise, which then holds them.
            content["priors"] = content["priors"] | {"item_sd": NEGLIGIBLE_SD}
    text = json.dumps(content, separators=(",", ":"), sort_keys=True)
    return text.encode(), tuple(slots), items.select(ITEM)


def _by_pattern(ratings: pl.DataFrame, code: pl.Expr) -> pl.DataFrame:
    """Items with their ratings' codes, a patient's together, in an order that ids do not affect."""
    items = (
        ratings.group_by(ITEM)
        .agg(codes=code.sort())
        .sort("codes")
        .with_columns(pattern=pl.col("codes").rle_id())
    )
    patients = (
        items.group_by("patient")
        .agg(pl.col("pattern").sort())
        .sort("pattern", "patient")
        .select("patient", place=pl.int_range(pl.len()))
    )
    return items.join(patients, on="patient").sort("place", "pattern", *ITEM)


def _priors(content: dict[str, Any], study: Study) -> dict[str, Any]:
    """Only those that the model uses, so that changing another causes no refit."""
    if content["bridges"] == "mixture_published":
        return PUBLISHED_PRIORS
    raters = len(set(content["slot_rater"]))
    used = {
        "lean": content["bridges"].startswith("mixture"),
        "rater_sd": raters > 1,
        "item_rater_sd": content["has_inter"] and content["has_intra"],
        "drift_sd": content["has_intra"] and len(content["slot_rater"]) > raters,
        "covariate_sd": "score" in content["affects"],
        "rater_shape_sd": content["by_rater"] or content["own_widths"],
    }
    return {k: v for k, v in study.ratings.priors.model_dump().items() if used.get(k, True)}


def _slots(ratings: pl.DataFrame) -> list[tuple[str, str]]:
    """Each rater's reads. Raters are ordered by their ratings, so renaming one changes nothing."""
    counts: dict[str, dict[str, list[tuple[int, int, int]]]] = {}
    tallies = (
        ratings.with_columns(item_total=pl.col("label").sum().over(ITEM))
        .group_by("rater", "read", "label")
        .agg(pl.len(), pl.col("item_total").sum())
        .sort("label")
    )
    for rater, read, *tally in tallies.iter_rows():
        counts.setdefault(rater, {}).setdefault(read, []).append(tuple(tally))
    reads = {rater: sorted(counts[rater], key=occasion_order) for rater in counts}
    raters = sorted(counts, key=lambda r: ([counts[r][read] for read in reads[r]], r))
    return [(rater, read) for rater in raters for read in reads[rater]]
