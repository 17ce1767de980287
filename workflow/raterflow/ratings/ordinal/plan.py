"""The fits that a study needs, and each one's model input.

A model input holds no names and is sorted by content, so that a fit's key changes only when its
data do.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from raterflow.ratings.design import describe
from raterflow.ratings.recode import KEEPS_BRIDGES, category_count, methods_for, recode
from raterflow.ratings.table import ITEM, readers_of
from raterflow.study.schema import Study

FORMAT_VERSION = 1

# Levy et al. (2021), appendix. The scales are those of half-t priors on the variances.
PUBLISHED_PRIORS = dict.fromkeys(("item_sd", "rater_sd", "item_rater_sd"), 20**0.5) | {
    "cut_sd": 3**0.5
}


@dataclass(frozen=True)
class PlannedFit:
    scale: str
    method: str
    replicate: int
    model_input: bytes
    slots: tuple[tuple[str, str], ...]
    """The rater and the read of each slot in the model input."""


def plan_fits(table: pl.DataFrame, study: Study) -> list[PlannedFit]:
    section = study.ratings
    planned = []
    for name, scale in section.scales.items():
        if scale.type != "ordinal":
            continue
        readers = readers_of(table, name)
        for method in methods_for(readers, section.methods):
            for replicate in range(section.random_replicates if method == "random" else 1):
                recoded = recode(readers, method, study.seed, replicate)
                categories = category_count(method, len(scale.levels))
                if not reason_for_no_fit(recoded, study):
                    model_input, slots = _model_input(recoded, method, categories, study)
                    planned.append(PlannedFit(name, method, replicate, model_input, slots))
    return planned


def reason_for_no_fit(recoded: pl.DataFrame, study: Study) -> str:
    """Why these ratings have no ICC; empty if they have one."""
    design = describe(recoded, study.ratings.unnamed_raters)
    if not (design.has_inter or design.has_intra):
        return "No item has more than one rating, so there is no ICC."
    if design.items < 2:
        return "There is only one item, so there is no ICC: it compares items with each other."
    if recoded.select("low", "high").n_unique() == 1:
        return (
            "Every rating is the same, so there is no ICC: the ratings agree, but cannot show "
            "whether raters tell items apart."
        )
    return ""


def rating_count(model_input: bytes) -> int:
    return len(json.loads(model_input)["label"])


def natural_order(text: str) -> list[tuple[int, str]]:
    """A sort key that puts "read 2" before "read 10"."""
    parts = re.split(r"([0-9]+)", text)
    digits = [part.lstrip("0") if index % 2 else "" for index, part in enumerate(parts)]
    key = [(len(number), number or part) for part, number in zip(parts, digits, strict=True)]
    return [*key, (-1, text)]


def _model_input(
    recoded: pl.DataFrame, method: str, categories: int, study: Study
) -> tuple[bytes, tuple[tuple[str, str], ...]]:
    design = describe(recoded, study.ratings.unnamed_raters)
    one_way = design.raters == 0 and design.has_inter
    bridges = method if method in KEEPS_BRIDGES else "none"
    published = method == "mixture_published"
    ratings = recoded.with_columns(label=(pl.col("low") + pl.col("high")).cast(pl.Int64))
    # Reads matter only where they can drift, or have a p each.
    if one_way or not (design.has_intra or bridges.startswith("mixture")):
        ratings = ratings.with_columns(read=pl.lit(""))

    slots = _slots(ratings)
    rater_number = {rater: n for n, rater in enumerate(dict.fromkeys(rater for rater, _ in slots))}
    numbered = pl.DataFrame(slots, schema=["rater", "read"], orient="row").with_row_index("slot")
    reads = sorted({read for _, read in slots}, key=natural_order)
    labels = 2 * categories - 1
    items = (
        ratings.join(numbered, on=["rater", "read"])
        .group_by(ITEM)
        .agg(codes=(pl.col("slot") * labels + pl.col("label")).sort())
        .sort("codes")
        .with_columns(pattern=pl.col("codes").rle_id())
        .with_columns(patterns=pl.col("pattern").sort().over("patient", mapping_strategy="join"))
        .sort("patterns", "patient", "pattern")
    )
    codes = items["codes"].explode()
    content: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "seed": study.seed,
        "bridges": bridges,
        "categories": categories,
        "priors": PUBLISHED_PRIORS if published else study.ratings.priors.model_dump(),
        "has_inter": design.has_inter,
        "has_intra": design.has_intra,
        "slot_rater": [rater_number[rater] for rater, _ in slots],
        "slot_read": [reads.index(read) for _, read in slots],
        "patient_size": items["patient"].rle().struct.field("len").to_list(),
        "item_size": items["codes"].list.len().to_list(),
        "slot": (codes // labels).to_list(),
        "label": (codes % labels).to_list(),
    }
    if not published:
        _drop_unused_priors(content)
    return json.dumps(content, separators=(",", ":"), sort_keys=True).encode(), tuple(slots)


def _drop_unused_priors(content: dict[str, Any]) -> None:
    """A prior that the model does not use must not cause a refit when it changes."""
    raters = len(set(content["slot_rater"]))
    used = {
        "lean": content["bridges"] == "mixture",
        "rater_sd": raters > 1,
        "item_rater_sd": content["has_inter"] and content["has_intra"],
        "drift_sd": content["has_intra"] and len(content["slot_rater"]) > raters,
    }
    content["priors"] = {k: v for k, v in content["priors"].items() if used.get(k, True)}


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
    reads = {rater: sorted(counts[rater], key=natural_order) for rater in counts}
    raters = sorted(counts, key=lambda r: ([counts[r][read] for read in reads[r]], r))
    return [(rater, read) for rater in raters for read in reads[rater]]
