"""A slide with the counts that scoring left, and the measures that come of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raterflow import files
from raterflow.slides.cohort import Cohort
from raterflow.slides.listing import Listed
from raterflow.slides.orders import COUNTS_FILE
from raterflow.slides.plan import Plan, PlannedSlide
from raterflow.study.schema import Study
from raterflow.study.slides import SlidesSection, lowest_stage

Counts = NDArray[np.int64]
Measures = dict[str, float | None]


@dataclass(frozen=True)
class Scored:
    listed: Listed
    planned: PlannedSlide
    layers: list[str | None]
    """The model of each. The first is None where a plain tissue mask stood in."""
    tissue: Counts
    pixels: dict[str, Counts]
    """By model, the pixels in each class."""
    confusions: dict[str, Counts]
    """By model, annotated classes in rows and predicted ones in columns."""


def read_scored(cohort: Cohort, plan: Plan, cache: Path) -> list[Scored]:
    found = []
    for slide in cohort.slides:
        planned = plan.slides[slide.name]
        stored = files.read_json(cache / planned.key / COUNTS_FILE)
        layers = [None] * (len(stored["pixels"]) - len(planned.models)) + [*planned.models]
        pixels, confusions = (
            {name: np.array(own) for name, own in zip(layers, part, strict=True) if name and own}
            for part in (stored["pixels"], stored["confusions"])
        )
        found.append(
            Scored(slide, planned, layers, np.array(stored["pixels"][0]), pixels, confusions)
        )
    return found


def measures_of(slides: Iterable[Scored], study: Study, section: SlidesSection) -> Measures:
    """Slides are pooled by area. A measure is absent if no slide has its model."""
    pooled: dict[str, Counts] = {}
    for slide in slides:
        pooled |= {name: pooled.get(name, 0) + own for name, own in slide.pixels.items()}
    found: Measures = {}
    for name, model in section.of_type("classes").items():
        for code, own in enumerate(model.classes if name in pooled else (), 1):
            found[f"{own}_fraction"] = ratio(pooled[name][code], pooled[name].sum())
    for top, bottom in combinations(section.classes, 2):
        if {f"{top}_fraction", f"{bottom}_fraction"} <= set(found):
            found[f"{top}_to_{bottom}"] = ratio(
                found[f"{top}_fraction"], found[f"{bottom}_fraction"]
            )
    for name, model in section.of_type("stage").items():
        if name in pooled:
            levels, counts = study.measures.levels[model.scale or ""], pooled[name]
            for level, count in zip(levels, counts, strict=True):
                found[f"{name}_{level}_fraction"] = ratio(count, counts.sum())
            stages = lowest_stage(levels) + np.arange(len(levels))
            mean = ratio(int(counts @ stages), counts.sum())
            # Usable tissue with nothing in it to stage is at the lowest stage, and is not missing.
            is_clear = mean is None and found[f"{model.within}_fraction"] is not None
            found[f"{name}_mean"] = float(stages[0]) if is_clear else mean
    return found


def ratio(top: float | np.number | None, bottom: float | np.number | None) -> float | None:
    return float(top / bottom) if top is not None and bottom else None
