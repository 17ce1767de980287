"""From a biopsy's measures to the rating that the model gives it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from raterflow.slides.allocation import HELD_OUT
from raterflow.slides.cohort import Biopsy, Cohort, biopsy_of
from raterflow.slides.scored import Measures, Scored, measures_of
from raterflow.study.schema import Study
from raterflow.study.slides import Score, SlidesSection, lowest_stage

FEWEST_FOR_CUTS = 10


@dataclass(frozen=True)
class Measured:
    part: str
    measures: Measures


@dataclass(frozen=True)
class Rated:
    """One scale, for held-out biopsies only."""

    measure: str
    values: dict[Biopsy, float]
    ratings: dict[Biopsy, float]
    """Levels count from 0. There are none if cuts could not be learnt."""
    cuts: Sequence[float]


def by_biopsy(slides: list[Scored], study: Study, section: SlidesSection) -> dict[Biopsy, Measured]:
    groups: dict[Biopsy, list[Scored]] = {}
    for slide in slides:
        groups.setdefault(biopsy_of(slide.listed), []).append(slide)
    return {
        biopsy: Measured(own[0].planned.part, measures_of(own, study, section))
        for biopsy, own in sorted(groups.items(), key=lambda pair: pair[0])
    }


def rate(
    biopsies: Mapping[Biopsy, Measured], cohort: Cohort, study: Study, section: SlidesSection
) -> dict[str, Rated]:
    levels, found = study.measures.levels, {}
    for scale, score in section.scores_on(levels).items():
        values = {
            biopsy: value
            for biopsy, own in biopsies.items()
            if (value := _value(own.measures, score, study, section)) is not None
        }
        held_out = {b: value for b, value in values.items() if biopsies[b].part == HELD_OUT}
        cuts: Sequence[float] = score.cuts
        if section.learns_cuts(score):
            known = [b for b in values if b not in held_out and b in cohort.stages[scale]]
            cuts = learnt_cuts([values[b] for b in known], [cohort.stages[scale][b] for b in known])
        elif not (cuts or score.times):
            cuts = [lowest_stage(levels[scale]) + n + 0.5 for n in range(len(levels[scale]) - 1)]
        ratings = {
            biopsy: value * score.times if score.times else sum(value >= cut for cut in cuts)
            for biopsy, value in held_out.items()
            if cuts or score.times
        }
        found[scale] = Rated(score.measure, held_out, ratings, cuts)
    return found


def learnt_cuts(values: Sequence[float], stages: Sequence[Sequence[float]]) -> list[float]:
    """Those at which the model gives each level as often as the readers did."""
    if len(values) < FEWEST_FOR_CUTS:
        return []
    below = np.cumsum(np.mean(stages, axis=0))[:-1].round(6)
    # Many biopsies may have none of a class, and those belong to the lower level.
    cuts = np.nextafter(np.quantile(values, below.clip(0, 1), method="hazen"), np.inf)
    return [float(cut) for cut in np.select([below <= 0, below >= 1], [-np.inf, np.inf], cuts)]


def _value(measures: Measures, score: Score, study: Study, section: SlidesSection) -> float | None:
    """Usable tissue with nothing in it to stage is at the lowest stage."""
    value = measures.get(score.measure)
    for name, model in section.of_type("stage").items():
        is_unstaged = value is None and score.measure in measures
        if score.measure == f"{name}_mean" and is_unstaged:
            is_clear = measures[f"{model.within}_fraction"] is not None
            return lowest_stage(study.measures.levels[model.scale or ""]) if is_clear else None
    return value
