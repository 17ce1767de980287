"""The fits that a study needs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from raterflow.ratings.design import describe
from raterflow.ratings.ordinal.covariates import Term, reference_first, terms_for
from raterflow.ratings.ordinal.model_input import MECHANISMS, MOST_PROFILED_RATERS, TRIAL, encode
from raterflow.ratings.recode import category_count, methods_for, recode
from raterflow.ratings.table import readers_of
from raterflow.study.schema import Study

MOST_GROUPS = 20
VARIANTS = {"by_rater": "raters' own cut points", "own_widths": "raters' own bridge widths"}
# These give no distribution over labels that a patient's ratings could be predicted from.
NOT_PREDICTIVE = ("collapsed", "mixture_published", "mixture_by_item")


@dataclass(frozen=True)
class PlannedFit:
    scale: str
    method: str
    replicate: int
    variant: str
    """Empty for a main fit; one of VARIANTS; TRIAL; or `visit` or `condition`, with a `group`."""
    group: str
    model_input: bytes
    slots: tuple[tuple[str, str], ...]
    """The rater and the read of each slot in the model input."""
    items: pl.DataFrame
    """The ids of its items, in order."""
    terms: list[Term]

    @property
    def label(self) -> str:
        is_replicated = self.method == "random" and self.variant in ("", TRIAL)
        replicate = f" {self.replicate + 1}" if is_replicated else ""
        names = VARIANTS | {TRIAL: "treatment effect"}
        variant = self.variant and ", " + names.get(self.variant, f"{self.variant} {self.group}")
        return f"{self.scale}, {self.method}{replicate}{variant}"


def plan_fits(table: pl.DataFrame, study: Study) -> list[PlannedFit]:
    planned = []
    for name, scale in study.ratings.scales.items():
        if scale.type != "ordinal":
            continue
        for method, replicate, variant, group, readers in _wanted(readers_of(table, name), study):
            recoded = recode(readers, method, study.seed, replicate)
            if reason_for_no_fit(recoded, study):
                continue
            terms = terms_for(recoded, study, method == "mixture_by_item", in_group=bool(group))
            categories = category_count(method, len(scale.levels))
            encoded = encode(recoded, method, categories, variant, terms, study)
            planned.append(PlannedFit(name, method, replicate, variant, group, *encoded, terms))
    return planned


def detail_method(readers: pl.DataFrame, study: Study) -> str:
    """The treatment behind profiles, items' stages and comparisons of groups."""
    headline = methods_for(readers, study.ratings.methods)[0]
    return "mixture" if headline in NOT_PREDICTIVE else headline


def groups_of(readers: pl.DataFrame, study: Study) -> dict[str, list[str]]:
    """The visits and the conditions that are fitted by themselves, the reference first."""
    section = study.ratings
    groupings = ["visit"] * section.by_visit + ["condition"] * ("condition" in readers.columns)
    groups = {name: reference_first(readers[name], section.compare.reference) for name in groupings}
    return {name: found for name, found in groups.items() if 1 < len(found) <= MOST_GROUPS}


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


def _wanted(
    readers: pl.DataFrame, study: Study
) -> Iterator[tuple[str, int, str, str, pl.DataFrame]]:
    section = study.ratings
    methods = methods_for(readers, section.methods)
    for method in methods:
        for replicate in range(section.random_replicates if method == "random" else 1):
            yield method, replicate, "", "", readers
    if set(MECHANISMS) <= set(methods) and readers.select("rater", "read").n_unique() > 1:
        # The mixture lets each rater and read bridge at its own rate, so its rival must too.
        yield "expanded", 0, "own_widths", "", readers
    method = detail_method(readers, study)
    design = describe(recode(readers, method, study.seed), section.unnamed_raters)
    if section.rater_profiles and design.has_inter and 1 < design.raters <= MOST_PROFILED_RATERS:
        yield method, 0, "by_rater", "", readers
    for grouping, groups in groups_of(readers, study).items():
        for group in groups:
            yield method, 0, grouping, group, readers.filter(pl.col(grouping) == group)
