"""The slides, each matched with the item that readers rated."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from raterflow.ratings.table import ITEM
from raterflow.reading.ids import matches
from raterflow.reading.problems import Problems
from raterflow.slides.listing import SUBJECT, Listed, read_listing
from raterflow.study.schema import Study
from raterflow.study.slides import SlidesSection
from raterflow.study.text import fold, quote, some

Biopsy = tuple[str, str, str]
"""A patient, a visit and an item."""


def biopsy_of(slide: Listed) -> Biopsy:
    return slide.patient, slide.visit, slide.item


@dataclass(frozen=True)
class Cohort:
    slides: list[Listed]
    rated: dict[Biopsy, Biopsy]
    """From a biopsy's ids in the table of slides to those in the ratings."""
    stages: dict[str, dict[Biopsy, tuple[float, ...]]]
    """On each ordinal scale, the share of a biopsy's ratings at each level."""
    means: dict[str, dict[Biopsy, float]]
    """On each scale, its mean rating. Levels count from 0."""


def read_cohort(study: Study, section: SlidesSection, ratings: pl.DataFrame) -> Cohort:
    slides, problems = read_listing(study, section), Problems(SUBJECT)
    if fold(section.rater) in map(fold, ratings["rater"].unique()):
        problems.add("raters", f"A rater is called {quote(section.rater)}. Change `slides.rater`.")
    levels = study.measures.levels
    scales = {*section.scores_on(levels), *(m.scale for m in section.of_type("stage").values())}
    rated: dict[Biopsy, Biopsy] = {}
    if ratings.height:
        spelt = matches({slide.patient for slide in slides}, ratings["patient"].unique())
        slides = [replace(s, patient=spelt.get(s.patient, s.patient)) for s in slides]
    if scales:
        items = ratings.filter(pl.col("scale").is_in(scales)).select(ITEM).unique().sort(ITEM)
        rated = _matched(sorted(set(map(biopsy_of, slides))), items.rows(), study, problems)
    problems.raise_any()
    stages, means = {}, {}
    for scale in sorted(filter(None, scales)):
        votes = _votes(ratings.filter(scale=scale), len(levels[scale]))
        own = {biopsy: votes[item] for biopsy, item in rated.items() if item in votes}
        stages[scale] = own if levels[scale] else {}
        weights = np.arange(len(levels[scale])) if levels[scale] else [1]
        means[scale] = {biopsy: float(np.dot(shares, weights)) for biopsy, shares in own.items()}
    return Cohort(slides, rated, stages, means)


def _matched(
    biopsies: list[Biopsy], items: list[Biopsy], study: Study, problems: Problems
) -> dict[Biopsy, Biopsy]:
    """On the ids that both tables have."""
    shared = [n for n in range(3) if all(any(own[n] for own in side) for side in (biopsies, items))]
    if not study.ratings.has_id("patient") and 2 in shared:
        shared.remove(0)  # The ratings' patients only repeat their items.
    spelt = [matches({own[n] for own in biopsies}, {own[n] for own in items}) for n in range(3)]
    candidates: dict[tuple[str | None, ...], list[Biopsy]] = {}
    for item in items:
        candidates.setdefault(tuple(item[n] for n in shared), []).append(item)
    found: dict[Biopsy, Biopsy] = {}
    taken: set[Biopsy] = set()
    for biopsy in biopsies:
        own = candidates.get(tuple(spelt[n].get(biopsy[n]) for n in shared), [])
        if len(own) > 1 or taken.intersection(own):
            problems.add(
                "matches",
                f"The slides of {quote(', '.join(filter(None, biopsy)))} do not match one rated "
                "item alone. Give both the slides and the ratings columns of `visit` and `item`.",
            )
        elif own:
            found[biopsy] = own[0]
            taken.add(own[0])
    if not found:
        examples = [
            some((", ".join(filter(None, own)) for own in side), 1) for side in (biopsies, items)
        ]
        problems.add(
            "matches",
            f"No slide has the ids of one rated item. The slides have {examples[0]}, and the "
            f"ratings {examples[1]}.",
        )
    return found


def _votes(ratings: pl.DataFrame, levels: int) -> dict[Biopsy, tuple[float, ...]]:
    """Each rater has one vote, and a bridge gives half to each side. A reference outranks readers.

    Without `levels`, the one number is the mean value.
    """
    is_reference = pl.col("role") == "reference"
    teachers = ratings.filter(pl.col("role") != "model").filter(
        is_reference | ~is_reference.any().over(ITEM)
    )
    shares = [
        (((pl.col("low") == n).cast(float) + (pl.col("high") == n)) / 2).alias(str(n))
        for n in range(levels)
    ]
    by_rater = teachers.select(*ITEM, "rater", *(shares or [pl.col("value")]))
    by_rater = by_rater.group_by(*ITEM, "rater", maintain_order=True).mean().drop("rater")
    by_item = by_rater.group_by(ITEM).mean().with_columns(pl.col(pl.Float64).round(9))
    return {row[:3]: row[3:] for row in by_item.rows()}
