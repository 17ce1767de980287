"""What a training or scoring job is told, and what a saved model says of itself."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from raterflow.errors import UserError
from raterflow.study.slides import MOST_CLASSES, Encoder, ModelType, Training

MODEL_FORMAT = 1
MODEL_FILE = "model.safetensors"
HISTORY_FILE, COUNTS_FILE = "history.json", "counts.json"
OVERVIEW_FILE, OUTLINES_FILE = "overview.jpg", "outlines.geojson"
BACKGROUND, ARTEFACT, USABLE = range(3)
OTHER = 0


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Card(Record):
    """Stored with the weights. It names no patient or file, so that a model can be shared."""

    format: int = MODEL_FORMAT
    type: ModelType
    classes: tuple[str, ...] = Field(min_length=2, max_length=MOST_CLASSES + 1)
    pixel_size: float
    encoder: Encoder
    depth: int = Field(ge=3, le=4)
    seen: tuple[str, ...] = ()
    """The SHA-256 of each image that it was trained or validated on."""


class Labelling(Record):
    """How annotations become one model's classes. Labels are folded."""

    codes: dict[str, int]
    mask_labels: dict[int, str]
    point_radius: float


class Source(Record):
    image: Path
    scanned_at: float
    annotations: tuple[Path, ...] = ()
    changed: tuple[int, ...] = ()
    """The files' change times when the slide was planned. They are no part of any key."""

    def change_times(self) -> tuple[int, ...]:
        paths = (self.image, *self.annotations)
        return tuple(path.stat().st_ctime_ns if path.exists() else 0 for path in paths)


def require_unchanged(sources: Iterable[Source]) -> None:
    """Otherwise a result would be stored under the key of what the files held before."""
    for source in sources:
        if source.change_times() != source.changed:
            raise UserError(f"{source.image} or its annotations changed during the run. Run again.")


class Step(Record):
    """One model in the scoring of a slide."""

    weights: Path
    classes: tuple[str, ...] = ()
    """As the study spells them."""
    labelling: Labelling | None = None
    """To compare it with the slide's annotations."""
    within: tuple[int, int] | None = None
    """For a stage model: the earlier step, and the class of it, whose pixels it stages."""


class Example(Record):
    source: Source
    validates: bool
    stages: tuple[float, ...] = ()
    """The share of readers' ratings at each level."""
    steps: tuple[Step, ...] = ()
    """The models that find the pixels to be staged. The last has the class."""


class TrainingOrder(Record):
    card: Card
    training: Training
    seed: int
    examples: tuple[Example, ...]
    labelling: Labelling | None
    staged_class: int | None
    scoring_pixel_size: float | None


class ScoringOrder(Record):
    source: Source
    pixel_size: float
    steps: tuple[Step, ...]


def overlay_file(layer: int) -> str:
    return f"overlay-{layer}.jpg"


def heat_map_file(layer: int, code: int) -> str:
    return f"heat-{layer}-{code}.jpg"
