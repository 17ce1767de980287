"""A scored slide's maps, with the names and colours of their classes."""

from dataclasses import dataclass

from raterflow.slides.grid import Pixels
from raterflow.slides.palette import Colour, colours_of
from raterflow.slides.scoring.segmenting import Segmenter
from raterflow.study.slides import TISSUE_CLASSES, ModelType


@dataclass(frozen=True)
class Layer:
    type: ModelType
    classes: list[str]
    labels: Pixels

    @property
    def colours(self) -> dict[int, Colour]:
        return colours_of(self.type, len(self.classes))


def layers_of(segmenter: Segmenter) -> list[Layer]:
    """Their labels fill in as the segmenter runs."""
    layers = [Layer("tissue", list(TISSUE_CLASSES), segmenter.maps[0])]
    rest = zip(segmenter.steps, segmenter.predictors, segmenter.maps, strict=True)
    for step, predictor, labels in list(rest)[1:]:
        assert step
        assert predictor
        kind = predictor.card.type
        names = [f"stage {name}" if kind == "stage" else name for name in step.classes]
        layers.append(Layer(kind, names, labels))
    return layers
