"""The settings of a study's `slides` section."""

from collections.abc import Mapping
from itertools import combinations, pairwise
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from raterflow.study.settings import Settings, TableSource, Texts, refuse_twins
from raterflow.study.text import fold, some

TISSUE_CLASSES = ("background", "artefact", "tissue")
COARSENINGS = (1, 2, 4, 8, 16)
MOST_CLASSES = 12

Encoder = Literal["resnet18", "resnet34", "resnet50"]
ModelType = Literal["tissue", "classes", "stage"]


def lowest_stage(levels: tuple[str, ...]) -> int:
    """Stages are one apart, and count from 0 unless the levels are numbers that count from 1."""
    return int(levels[:1] == ("1",))


class Training(Settings):
    """How a network is built and trained."""

    encoder: Encoder = "resnet18"
    pretrained: bool | Path = True
    """Start from timm's ImageNet weights, from none, or from those in a safetensors file."""
    depth: int = Field(default=4, ge=3, le=4)
    """How often the encoder halves the image. 3 sees half as far, and is faster."""
    epochs: int = Field(default=50, ge=1, le=10_000)
    """At most."""
    steps: int = Field(default=100, ge=1, le=100_000)
    """Batches in an epoch."""
    patience: int = Field(default=20, ge=1)
    """Stop after this many epochs without a better validation loss."""
    learning_rate: float = Field(default=0.001, gt=0, lt=1)
    patches: int = Field(default=4000, ge=16, le=200_000)
    """How many to cut from the training slides, at most. Each takes 0.4 MB of memory."""
    threads: int = Field(default=2, ge=1, le=256)
    """Stated here, since another number rounds differently and so trains another network."""


class SlideModel(Settings):
    """One network."""

    type: ModelType = "classes"
    stain: Texts = ()
    """The stains of the slides that it is for. By default, all."""
    pixel_size: PositiveFloat | None = None
    """1, 2, 4, 8 or 16 times the section's, which is the default."""
    classes: Texts = Field(default=(), max_length=MOST_CLASSES)
    """What to measure, as the annotations name it."""
    other: Texts = ("other",)
    """The labels of tissue that is none of the `classes`."""
    within: str | None = None
    """The class whose pixels a stage model stages."""
    scale: str | None = None
    """The scale of `ratings` that a stage model learns."""
    weights: Path | None = None
    """A model that raterflow saved, to use in place of training one."""
    training: Training = Training()
    """In place of those of the section's `training` settings that it names."""

    def takes(self, stain: str) -> bool:
        return not self.stain or fold(stain) in map(fold, self.stain)

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        needed = {"tissue": (), "classes": ("classes",), "stage": ("within", "scale")}[self.type]
        for name in ("classes", "within", "scale"):
            if bool(getattr(self, name)) != (name in needed):
                verb = "needs" if name in needed else "has no"
                raise ValueError(f"a model of `type: {self.type}` {verb} `{name}`")
        refuse_twins([*self.classes, *self.other], "`classes` and `other`")
        return self


class Score(Settings):
    """How a measure becomes the model's rating on a scale."""

    measure: str
    cuts: tuple[float, ...] = ()
    """Where each level after the first begins. By default, learnt from the training patients."""
    times: PositiveFloat | None = None
    """For a continuous scale: 100 if it is in percent, and 1 if it is a fraction."""


class SlidesSection(TableSource):
    """A table with a row for each slide, and the networks that score them."""

    pixel_size: float = Field(ge=0.05, le=32)
    """The micrometres to a pixel at which slides are scored."""
    image: str = "image"
    """The column of image files, which are relative to the table."""
    visit: str | None = None
    """This and the next five name columns. By default, each is the one of its name, if any."""
    item: str | None = None
    stain: str | None = None
    annotations: str | None = None
    scan_pixel_size: str | None = None
    split: str | None = None
    scanned_at: float | None = Field(default=None, ge=0.05, le=32)
    """The micrometres to a pixel of images for which neither file nor table gives them."""
    aliases: dict[str, str] = Field(default={})
    """Labels as annotated, and the class that each means."""
    ignore: Texts = ()
    """Labels to leave out."""
    mask_values: dict[str, str] = Field(default={})
    """A mask's values, or colours such as '#ff0000', and the label that each means."""
    point_radius: PositiveFloat = 4.0
    """How many micrometres around a point or a line are labelled."""
    held_out: float = Field(default=0.5, ge=0, lt=1)
    """The share of staged patients on whom no network is trained."""
    held_out_annotated: float = Field(default=0.2, ge=0, lt=1)
    """The same, among patients with annotations."""
    models: dict[str, SlideModel] = Field(min_length=1, max_length=8)
    training: Training = Training()
    scores: dict[str, Score] = Field(default={})
    """By scale. By default, a stage model rates its scale, and a class that of its name."""
    rater: str = Field(default="slide model", min_length=1)
    """The name under which the scores join the ratings."""

    @property
    def files(self) -> list[Path]:
        starts = [self.training_of(name).pretrained for name in self.models]
        weights = [model.weights for model in self.models.values()]
        return [self.file, *(path for path in (*weights, *starts) if isinstance(path, Path))]

    @property
    def classes(self) -> list[str]:
        return [name for model in self.models.values() for name in model.classes]

    def of_type(self, kind: ModelType) -> dict[str, SlideModel]:
        return {name: model for name, model in self.models.items() if model.type == kind}

    @property
    def in_order(self) -> dict[str, SlideModel]:
        """Each after any that it needs."""
        return self.of_type("tissue") | self.of_type("classes") | self.of_type("stage")

    def models_for(self, stain: str) -> list[str]:
        return [
            name
            for name, model in self.in_order.items()
            if model.takes(stain)
            and (not model.within or self.models[self.owner_of(model.within)].takes(stain))
        ]

    def training_of(self, name: str) -> Training:
        own = self.models[name].training
        return self.training.model_copy(update={k: getattr(own, k) for k in own.model_fields_set})

    def pixel_size_of(self, name: str) -> float:
        return self.models[name].pixel_size or self.pixel_size

    def owner_of(self, measured_class: str) -> str:
        return next(name for name, model in self.models.items() if measured_class in model.classes)

    def measures(self, levels: Mapping[str, tuple[str, ...]]) -> list[str]:
        """The names of what is measured of the disease."""
        names = [f"{name}_fraction" for name in self.classes]
        names += [f"{top}_to_{bottom}" for top, bottom in combinations(self.classes, 2)]
        for name, model in self.of_type("stage").items():
            names += [f"{name}_{level}_fraction" for level in levels[model.scale or ""]]
            names.append(f"{name}_mean")
        return names

    def scores_on(self, levels: Mapping[str, tuple[str, ...]]) -> dict[str, Score]:
        ordinal = {fold(scale): scale for scale, own in levels.items() if own}
        usual = {ordinal[fold(c)]: f"{c}_fraction" for c in self.classes if fold(c) in ordinal}
        usual |= {m.scale or "": f"{name}_mean" for name, m in self.of_type("stage").items()}
        return {scale: Score(measure=measure) for scale, measure in usual.items()} | self.scores

    def learns_cuts(self, score: Score) -> bool:
        is_stage = score.measure in (f"{name}_mean" for name in self.of_type("stage"))
        return not (score.cuts or score.times or is_stage)

    @model_validator(mode="after")
    def _has_models_that_fit_together(self) -> Self:
        refuse_twins(self.models, "`models`")
        refuse_twins([*self.classes, "artefact"], "the models' `classes`")
        refuse_twins(self.aliases, "`aliases`")
        for name, model in self.models.items():
            if round(self.pixel_size_of(name) / self.pixel_size, 6) not in COARSENINGS:
                sizes = some(f"{self.pixel_size * factor:g}" for factor in COARSENINGS)
                raise ValueError(f"the `pixel_size` of {name} must be one of {sizes}")
            if model.within and model.within not in self.classes:
                raise ValueError(f"{name} is `within` {model.within!r}, which is no model's class")
        if len(self.of_type("tissue")) > 1:
            raise ValueError("only one model can be of `type: tissue`")
        return self

    def check_against(self, levels: Mapping[str, tuple[str, ...]]) -> None:
        for name, model in self.of_type("stage").items():
            if not 0 < len(levels.get(model.scale or "", ())) <= MOST_CLASSES:
                raise ValueError(
                    f"the `scale` of the slide model {name} must be an ordinal scale of `ratings`, "
                    f"with at most {MOST_CLASSES} levels"
                )
        measures = self.measures(levels)
        refuse_twins(measures, "the slides' measures")
        for scale, score in self.scores.items():
            where = f"`slides.scores.{scale}`"
            if scale not in levels:
                raise ValueError(f"{where} is no ordinal or continuous scale of `ratings`")
            if score.measure not in measures:
                raise ValueError(f"the `measure` of {where} must be one of {some(measures)}")
            if bool(score.times) == bool(levels[scale]):
                raise ValueError(f"{where} needs `times` if the scale is continuous, and only then")
            is_rising = all(low < high for low, high in pairwise(score.cuts))
            if score.cuts and not (is_rising and len(score.cuts) == len(levels[scale]) - 1):
                raise ValueError(f"{where} needs rising `cuts`, one fewer than the scale's levels")
            if score.measure.endswith("_fraction") and max(score.cuts, default=0) > 1:
                raise ValueError(f"the `cuts` of {where} are fractions: write 5% as 0.05")
