"""From a biopsy's measures to the rating that the model gives it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from raterflow.slides.allocation import FEWEST_FOR_CUTS, HELD_OUT
from raterflow.slides.cohort import Biopsy, Cohort, biopsy_of
from raterflow.slides.scored import Measures, Scored, measures_of
from raterflow.study.schema import Study
from raterflow.study.slides import SlidesSection, lowest_stage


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
            if (value := own.measures.get(score.measure)) is not None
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
