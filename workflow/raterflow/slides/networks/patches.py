"""Labelled patches, cut from the slides once, from which training draws its batches."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from raterflow.slides.grid import UNLABELLED, Pixels, Window, tally
from raterflow.slides.orders import Example, TrainingOrder
from raterflow.slides.reading.images import Slide, opened
from raterflow.slides.reading.labels import Labels, Raster
from raterflow.slides.scoring.segmenting import Segmenter

CELL, MARGIN, CROP = 256, 32, 192
SIDE = CELL + 2 * MARGIN


@dataclass(frozen=True)
class Patch:
    image: Pixels
    labels: Pixels
    counts: NDArray[np.int64]
    """Of the pixels with each label."""
    meanings: NDArray[np.float32]
    """For each label, the chance of each class. A staged pixel has its slide's ratings."""


def cut_patches(order: TrainingOrder, validates: bool, most: int) -> list[Patch]:
    """Every slide has an equal share of `most`, in which each of its classes has a turn."""
    examples = [example for example in order.examples if example.validates == validates]
    chance = np.random.default_rng(order.seed)
    patches: list[Patch] = []
    for place, index in enumerate(chance.permutation(len(examples))):
        if share := -(-(most - len(patches)) // (len(examples) - place)):
            patches += _of_slide(examples[index], order, share, chance)
    return patches


def _of_slide(
    example: Example, order: TrainingOrder, most: int, chance: np.random.Generator
) -> list[Patch]:
    classes, pixel_size = len(order.card.classes), order.card.pixel_size
    meanings = np.array([example.stages] if example.stages else np.eye(classes), np.float32)
    with opened(example.source.image, example.source.scanned_at) as slide:
        labels = _labels(slide, example, order)
        cells = _cells(*slide.size_at(pixel_size))
        holders: list[list[Window]] = [[] for _ in meanings]
        for index in chance.permutation(len(cells)):
            coarse = labels.read(cells[index].coarsened(2), 2 * pixel_size)
            for code in np.flatnonzero(tally(coarse, len(meanings))):
                holders[code].append(cells[index])
        holders.sort(key=len)
        in_turn = (own[turn] for turn in range(most) for own in holders if turn < len(own))
        patches = []
        for cell in list(dict.fromkeys(in_turn))[:most]:
            own = labels.read(cell.grown(MARGIN), pixel_size)
            if (counts := tally(own, len(meanings))).any():
                patches.append(
                    Patch(slide.read(cell.grown(MARGIN), pixel_size), own, counts, meanings)
                )
    return patches


def _cells(width: int, height: int) -> list[Window]:
    """The last of a row overlaps its neighbour, so that it is not mostly past the edge."""
    xs, ys = (
        sorted({max(0, min(start, side - CELL)) for start in range(0, side, CELL)})
        for side in (width, height)
    )
    return [Window(x, y, CELL, CELL) for y in ys for x in xs]


def _labels(slide: Slide, example: Example, order: TrainingOrder) -> Labels:
    if order.labelling:
        return Labels.of(slide, example.source.annotations, order.labelling)
    assert order.scoring_pixel_size
    segmenter = Segmenter(slide, order.scoring_pixel_size, example.steps)
    for _ in segmenter.run():
        pass
    staged = np.where(segmenter.maps[-1] == order.staged_class, np.uint8(0), np.uint8(UNLABELLED))
    scale = segmenter.map_factor * order.scoring_pixel_size / slide.scanned_at
    return Labels(slide, [Raster(staged, (staged.shape[1] * scale, staged.shape[0] * scale))])


class Sampler:
    """Draws a class, then a patch that has it, then a crop around one of its pixels."""

    def __init__(self, patches: list[Patch]) -> None:
        self._patches = patches
        amounts = np.array([patch.counts @ patch.meanings for patch in patches], float)
        # The square root keeps one large region from crowding out many small ones.
        weights = np.sqrt(amounts[:, amounts.any(axis=0)])
        self._cumulative = np.cumsum(weights / weights.sum(axis=0), axis=0).T
        self._classes = np.flatnonzero(amounts.any(axis=0))

    def draw(self, chance: np.random.Generator) -> Patch:
        turn = chance.integers(len(self._classes))
        patch = self._patches[self._cumulative[turn, :-1].searchsorted(chance.random(), "right")]
        label = patch.meanings[:, self._classes[turn]].argmax()
        pixel = np.divmod(chance.choice(np.flatnonzero(patch.labels == label)), SIDE)
        y, x = np.clip(pixel - chance.integers(CROP, size=2), 0, SIDE - CROP)
        crop, turns, step = (
            Window(x, y, CROP, CROP),
            int(chance.integers(4)),
            chance.choice([1, -1]),
        )
        image, labels = (
            np.rot90(own[crop.slices][::step], turns) for own in (patch.image, patch.labels)
        )
        return Patch(image, labels, patch.counts, patch.meanings)
