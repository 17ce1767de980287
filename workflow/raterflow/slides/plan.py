"""What to train and what to score, each under a hash of all that decides its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from raterflow import bundle, files
from raterflow.pipeline.fits import KEY_LENGTH
from raterflow.pipeline.layout import Output
from raterflow.reading.problems import Problems
from raterflow.slides.allocation import HELD_OUT, TRAINING, VALIDATION
from raterflow.slides.cards import read_card
from raterflow.slides.cohort import Cohort, biopsy_of
from raterflow.slides.labelling import labelling_of
from raterflow.slides.listing import SUBJECT, Listed
from raterflow.slides.orders import (
    MODEL_FILE,
    Card,
    Example,
    Record,
    ScoringOrder,
    Step,
    TrainingOrder,
)
from raterflow.slides.splits import Split, split_of
from raterflow.slides.survey import Surveyed, survey
from raterflow.study.schema import Study
from raterflow.study.slides import TISSUE_CLASSES, SlidesSection
from raterflow.study.text import fold, some

_BOTH = ("grid.py", "reading/*.py", "networks/*.py")
TRAINING_CODE = (*_BOTH, "scoring/segmenting.py", "scoring/tiling.py")
SCORING_CODE = (*_BOTH, "scoring/*.py", "palette.py")


class PlannedModel(Record):
    key: str
    weights: Path
    card: Card
    order: TrainingOrder | None
    """None where the study brings its weights."""
    slides: dict[str, list[str]]
    """The names of those that it learns from, by part."""


class PlannedSlide(Record):
    key: str
    order: ScoringOrder
    models: list[str]
    part: str
    size: tuple[int, int]


class Plan(Record):
    models: dict[str, PlannedModel]
    slides: dict[str, PlannedSlide]
    notes: list[str]

    @property
    def keys(self) -> list[str]:
        """Of what is kept in the cache."""
        trained = [model.key for model in self.models.values() if model.order]
        return [*trained, *(slide.key for slide in self.slides.values())]


def plan_slides(cohort: Cohort, study: Study, section: SlidesSection) -> tuple[Plan, Split]:
    """Writes nothing."""
    surveyed = survey(cohort.slides, section)
    saved = [read_card(model.weights) for model in section.models.values() if model.weights]
    split = split_of(cohort, surveyed, {own for card in saved for own in card.seen}, study, section)
    planner = _Planner(cohort, surveyed, split, study, section, {}, Problems(SUBJECT))
    for name in section.in_order:
        planner.models[name] = planner.model(name)
    planner.problems.raise_any()
    code = _code_hash(SCORING_CODE)
    slides = {s.name: planner.slide(s, split.parts[s.patient], code) for s in cohort.slides}
    notes = split.notes + _notes(cohort, surveyed)
    return Plan(models=planner.models, slides=slides, notes=notes), split


@dataclass(frozen=True)
class _Planner:
    cohort: Cohort
    surveyed: Mapping[str, Surveyed]
    split: Split
    study: Study
    section: SlidesSection
    models: dict[str, PlannedModel]
    problems: Problems

    def model(self, name: str) -> PlannedModel:
        settings, card = self.section.models[name], self._card(name)
        if settings.weights:
            return self._brought(name, settings.weights, card)
        pupils = sorted(self._pupils(name), key=lambda slide: slide.digest)
        by_part = {
            part: [slide for slide in pupils if self.split.parts[slide.patient] == part]
            for part in (TRAINING, VALIDATION)
        }
        self._check_learnable(name, card, by_part)
        examples = {slide.digest: self._example(name, slide) for slide in pupils}
        staged = self._code_of(settings.within) if settings.within else None
        order = TrainingOrder(
            card=card.model_copy(update={"seen": tuple(examples)}),
            training=self.section.training_of(name),
            seed=self.study.seed,
            examples=tuple(examples.values()),
            labelling=labelling_of(self.section, name),
            staged_class=staged,
            scoring_pixel_size=self.section.pixel_size if staged else None,
        )
        key = self._key(order, pupils, _code_hash(TRAINING_CODE))
        return PlannedModel(
            key=key,
            weights=Output(self.study.output).slide_cache / key / MODEL_FILE,
            card=order.card,
            order=order,
            slides={part: [slide.name for slide in own] for part, own in by_part.items()},
        )

    def slide(self, slide: Listed, part: str, code: str) -> PlannedSlide:
        own, steps = self.surveyed[slide.name], []
        for name in own.models:
            within = None
            if staged := self.section.models[name].within:
                within = own.models.index(self.section.owner_of(staged)), self._code_of(staged)
            labelling = labelling_of(self.section, name) if name in own.annotated else None
            weights, classes = self.models[name].weights, self.models[name].card.classes
            steps.append(Step(weights=weights, labelling=labelling, within=within, classes=classes))
        order = ScoringOrder(
            source=own.source, pixel_size=self.section.pixel_size, steps=tuple(steps)
        )
        key = self._key(order, [slide], code)
        return PlannedSlide(key=key, order=order, models=own.models, part=part, size=own.size)

    def _code_of(self, measured_class: str) -> int:
        return self.models[self.section.owner_of(measured_class)].card.classes.index(measured_class)

    def _card(self, name: str) -> Card:
        model, training = self.section.models[name], self.section.training_of(name)
        classes = {
            "tissue": TISSUE_CLASSES,
            "classes": ("other", *model.classes),
            "stage": self.study.measures.levels.get(model.scale or "", ()),
        }
        return Card(
            type=model.type,
            classes=classes[model.type],
            pixel_size=self.section.pixel_size_of(name),
            encoder=training.encoder,
            depth=training.depth,
        )

    def _brought(self, name: str, path: Path, wanted: Card) -> PlannedModel:
        card = read_card(path)
        facts = [(c.type, [*map(fold, c.classes)], c.pixel_size) for c in (card, wanted)]
        if facts[0] != facts[1]:
            classes = some(card.classes[card.type == "classes" :])
            self.problems.add(
                "models",
                f"{path} is of `type: {card.type}`, for {classes}, at a `pixel_size` of "
                f"{card.pixel_size:g}. Describe {name} in the same way.",
            )
        card = card.model_copy(update={"classes": wanted.classes})
        return PlannedModel(key=files.sha256(path), weights=path, card=card, order=None, slides={})

    def _pupils(self, name: str) -> list[Listed]:
        stages = self.cohort.stages.get(self.section.models[name].scale or "", {})
        return [
            slide
            for slide in self.cohort.slides
            if self.split.parts[slide.patient] != HELD_OUT and slide.name not in self.split.late
            if name in (own := self.surveyed[slide.name]).models
            if name in own.annotated or biopsy_of(slide) in stages
        ]

    def _example(self, name: str, slide: Listed) -> Example:
        model, own = self.section.models[name], self.surveyed[slide.name]
        validates = self.split.parts[slide.patient] == VALIDATION
        if not (model.within and model.scale):
            return Example(source=own.source, validates=validates)
        finders = [*self.section.of_type("tissue"), self.section.owner_of(model.within)]
        return Example(
            source=own.source.model_copy(
                update={"annotations": (), "changed": own.source.changed[:1]}
            ),
            validates=validates,
            stages=self.cohort.stages[model.scale][biopsy_of(slide)],
            steps=tuple(Step(weights=self.models[n].weights) for n in finders if n in own.models),
        )

    def _check_learnable(self, name: str, card: Card, by_part: dict[str, list[Listed]]) -> None:
        what = "a rating" if card.type == "stage" else "annotations for it"
        if lacking := [part for part, slides in by_part.items() if not slides]:
            self.problems.add(
                "models",
                f"The model {name} has no {lacking[0]} slide with {what}. It needs such slides of "
                "at least two patients who are not held out, or saved `weights`.",
            )
        elif card.type != "stage":
            shown = set().union(*(self.surveyed[s.name].annotated[name] for s in by_part[TRAINING]))
            if unseen := [own for code, own in enumerate(card.classes) if code not in shown]:
                self.problems.add(
                    "models",
                    f"No training slide has annotations of {some(unseen)}, which the model {name} "
                    "must learn. What is not annotated is unlabelled, and teaches nothing.",
                )

    def _key(self, order: Record, slides: list[Listed], code: str) -> str:
        """Of the order, with each file's contents in place of its path."""
        contents = {model.weights: model.key for model in self.models.values()}
        for slide in slides:
            contents |= {slide.image: slide.digest} | slide.annotations

        def portable(value: Any) -> Any:
            if isinstance(value, Path):
                return contents.get(value) or (value.is_file() and files.sha256(value))
            if isinstance(value, dict):
                return [[key, portable(value[key])] for key in sorted(value) if key != "changed"]
            return list(map(portable, value)) if isinstance(value, list | tuple) else value

        return files.hash_value([portable(order.model_dump()), code])[:KEY_LENGTH]


def _code_hash(patterns: tuple[str, ...]) -> str:
    folder = bundle.PACKAGE / "slides"
    return files.hash_files(folder, {path for own in patterns for path in folder.glob(own)})


def _notes(cohort: Cohort, surveyed: Mapping[str, Surveyed]) -> list[str]:
    notes = []
    if unused := {name: own.unused for name, own in surveyed.items() if own.unused}:
        notes.append(
            f"Annotations of {some(sorted(set().union(*unused.values())))} are not used on "
            f"{some(unused, 5)}, whose stain is not their model's."
        )
    unrated = [slide.name for slide in cohort.slides if biopsy_of(slide) not in cohort.rated]
    if cohort.rated and unrated:
        notes.append(f"These slides match no rated item: {some(unrated, 5)}.")
    return notes
