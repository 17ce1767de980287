"""What the other sections take from the slides. Only held-out patients have scores in it."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from raterflow.pipeline.layout import Output
from raterflow.ratings.table import IDENTITY, ITEM
from raterflow.slides.allocation import HELD_OUT
from raterflow.slides.cohort import Biopsy, Cohort, read_cohort
from raterflow.slides.plan import Plan
from raterflow.slides.rating import Measured, Rated, by_biopsy, rate
from raterflow.slides.scored import Scored, measures_of, read_scored
from raterflow.study.schema import Study
from raterflow.study.slides import SlidesSection


@dataclass(frozen=True)
class Handover:
    """Without `scored` it has the right rows and no numbers, to check a study before training."""

    cohort: Cohort
    scored: list[Scored]
    study: Study
    section: SlidesSection

    @classmethod
    def of(
        cls, study: Study, section: SlidesSection, ratings: pl.DataFrame, plan: Plan | None
    ) -> "Handover":
        cohort = read_cohort(study, section, ratings)
        scored = read_scored(cohort, plan, Output(study.output).slide_cache) if plan else []
        return cls(cohort, scored, study, section)

    @cached_property
    def biopsies(self) -> dict[Biopsy, Measured]:
        return by_biopsy(self.scored, self.study, self.section)

    @cached_property
    def rated(self) -> dict[str, Rated]:
        return rate(self.biopsies, self.cohort, self.study, self.section)

    def joined(self, ratings: pl.DataFrame) -> pl.DataFrame:
        """The ratings, with the model's of the items that are among them."""
        rows = []
        for scale, own in self.rated.items():
            fields = ("low", "high") if own.cuts else ("value",)
            rows += [
                dict(zip(ITEM, self.cohort.rated[biopsy], strict=True))
                | {"scale": scale, "rater": self.section.rater, "role": "model", "repeat": 0}
                | {"read": "", "condition": ""}
                | dict.fromkeys(fields, rating)
                for biopsy, rating in own.ratings.items()
                if biopsy in self.cohort.rated
            ]
        added = pl.DataFrame(rows, ratings.schema)
        return pl.concat([ratings, added]).sort(IDENTITY, maintain_order=True) if rows else ratings

    def stage_areas(self, model: str) -> pl.DataFrame:
        """Each `slide` that the model stages: its `visit`, `fractions` in pixels, `is_held_out`."""
        scored = {slide.listed.name: slide for slide in self.scored}
        rows = []
        for slide in self.cohort.slides:
            if model in self.section.models_for(slide.stain):
                own = scored.get(slide.name)
                is_held_out = not own or own.planned.part == HELD_OUT
                areas = own.pixels[model].tolist() if own and is_held_out else []
                rows.append((slide.name, slide.visit, areas, is_held_out))
        schema = pl.Schema({"slide": pl.String(), "visit": pl.String()})
        schema |= {"fractions": pl.List(pl.Float64), "is_held_out": pl.Boolean()}
        return pl.DataFrame(rows, schema, orient="row")

    @property
    def visits(self) -> list[str]:
        return sorted({slide.visit for slide in self.cohort.slides})

    def measures_at(self, visit: str) -> pl.DataFrame:
        """A row for each patient with slides, and a column for each measure."""
        slides: dict[str, list[Scored]] = {slide.patient: [] for slide in self.cohort.slides}
        for own in self.scored:
            if own.listed.visit == visit and own.planned.part == HELD_OUT:
                slides[own.listed.patient].append(own)
        names = self.section.measures(self.study.measures.levels)
        rows = [
            {"patient": patient} | measures_of(own, self.study, self.section)
            for patient, own in slides.items()
        ]
        return pl.DataFrame(rows, {"patient": pl.String} | dict.fromkeys(names, pl.Float64))
