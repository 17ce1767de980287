"""All that a study reads, checked before anything is fitted."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import polars as pl

from raterflow.reading import Ratings, read_ratings
from raterflow.slides.extra import library_versions
from raterflow.study.schema import Study

if TYPE_CHECKING:
    from raterflow.slides.handover import Handover
    from raterflow.slides.plan import Plan


@dataclass(frozen=True)
class Inputs:
    ratings: Ratings
    frames: dict[str, pl.DataFrame]
    """What `read_trial` and `read_outcomes` give."""
    slides: "Handover | None"


def read_inputs(study: Study, scored: "Plan | None" = None) -> Inputs:
    """Until its slides are `scored`, a study is read without their measures."""
    ratings, slides = read_ratings(study), None
    frames: dict[str, pl.DataFrame] = {}
    if study.slides:
        library_versions()
        from raterflow.slides.handover import Handover

        slides = Handover.of(study, study.slides, ratings.table, scored)
        ratings = replace(ratings, table=slides.joined(ratings.table))
    if study.trial:
        from raterflow.trial.reading import read_trial

        frames |= read_trial(study, study.trial, ratings.table, slides)
    if study.outcomes:
        from raterflow.outcomes.reading import read_outcomes

        frames |= read_outcomes(study, study.outcomes, ratings.table, slides)
    return Inputs(ratings, frames, slides)
