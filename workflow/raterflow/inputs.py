"""All that a study reads, checked before anything is fitted."""

from dataclasses import dataclass

import polars as pl

from raterflow.reading import Ratings, read_ratings
from raterflow.study.schema import Study


@dataclass(frozen=True)
class Inputs:
    ratings: Ratings
    frames: dict[str, pl.DataFrame]
    """What `read_trial` and `read_outcomes` give."""


def read_inputs(study: Study) -> Inputs:
    ratings = read_ratings(study)
    frames: dict[str, pl.DataFrame] = {}
    if study.trial:
        from raterflow.trial.reading import read_trial

        frames |= read_trial(study, study.trial, ratings.table)
    if study.outcomes:
        from raterflow.outcomes.reading import read_outcomes

        frames |= read_outcomes(study, study.outcomes, ratings.table)
    return Inputs(ratings, frames)
