"""Runs a slide through its networks a tile at a time, leaving out the glass."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache

import numpy as np

from raterflow.slides.grid import UNLABELLED, Pixels, Window, coarsening_for, enlarged
from raterflow.slides.networks import network
from raterflow.slides.networks.predictor import Predictor
from raterflow.slides.orders import USABLE, Step
from raterflow.slides.reading.images import Slide
from raterflow.slides.reading.tissue import overview_of
from raterflow.slides.scoring.tiling import tiles_over

CELL = 256
"""Glass is skipped in squares of this side, and tiles are made of them."""
TILE = (4 if network.precision().itemsize == 2 else 3) * CELL
"""As large as keeps two workers within 2 GB."""
MOST_MAP_PIXELS = 40e6

predictor_of = lru_cache(maxsize=8)(Predictor)


class Segmenter:
    """Gives a tile's layers: one of tissue, then one for each step that is not the tissue model.

    In those, a pixel that is not usable tissue, or is not to be staged, is unlabelled.
    """

    def __init__(self, slide: Slide, pixel_size: float, steps: Sequence[Step]) -> None:
        slide.load()
        self._slide, self._pixel_size = slide, pixel_size
        self.size = slide.size_at(pixel_size)
        self.overview = overview_of(slide, pixel_size)
        self.steps: list[Step | None] = list(steps)
        """Those of the layers. The first is None where the plain mask stands in."""
        if not steps or predictor_of(steps[0].weights).card.type != "tissue":
            self.steps.insert(0, None)
        self._shift = len(self.steps) - len(steps)
        self.predictors = [predictor_of(step.weights) if step else None for step in self.steps]
        self.map_factor = coarsening_for(*self.size, MOST_MAP_PIXELS)
        shape = Window(0, 0, *self.size).coarsened(self.map_factor)[:1:-1]
        self.maps = [np.full(shape, UNLABELLED, np.uint8) for _ in self.steps]
        """The layers of the whole slide, with one pixel kept in each `map_factor` each way."""
        self.maps[0][:] = 0

    def cells(self, window: Window) -> list[Window]:
        """Those that hold any tissue."""
        tissue, factor = self.overview.tissue, self.overview.factor
        return [c for c in window.pieces(CELL) if tissue[c.coarsened(factor).slices].any()]

    def run(self, workers: int = 1, tile: int = TILE) -> Iterator[tuple[Window, list[Pixels]]]:
        """Each worker takes whole tiles on one thread, so their number changes no result."""
        waiting: deque[Future[tuple[Window, list[Pixels]]]] = deque()
        with ThreadPoolExecutor(workers) as pool:
            for window in self._tiles(tile):
                waiting.append(pool.submit(self._tile, window))
                if len(waiting) > 2 * workers:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    def _tiles(self, side: int) -> Iterator[Window]:
        whole = Window(0, 0, *self.size)
        is_tissue = np.zeros(whole.coarsened(CELL)[:1:-1], bool)
        for cell in self.cells(whole):
            is_tissue[cell.coarsened(CELL).slices] = True
        for tile in tiles_over(is_tissue, side // CELL):
            yield Window(*(CELL * own for own in tile)).clipped(*self.size)

    def _tile(self, window: Window) -> tuple[Window, list[Pixels]]:
        found = self._classes(self.predictors[0], window)
        tissue = np.zeros_like(found)
        for cell in self.cells(window):
            tissue[cell.within(window).slices] = found[cell.within(window).slices]
        layers = [tissue]
        for step, predictor in zip(self.steps[1:], self.predictors[1:], strict=True):
            assert step
            parent, code = (
                (step.within[0] + self._shift, step.within[1]) if step.within else (0, USABLE)
            )
            is_outside = layers[parent] != code
            own = np.zeros_like(tissue) if is_outside.all() else self._classes(predictor, window)
            layers.append(own | is_outside.view(np.uint8) * np.uint8(UNLABELLED))
        factor = self.map_factor
        for layer, whole in zip(layers, self.maps, strict=True):
            kept = layer[factor // 2 :: factor, factor // 2 :: factor]
            whole[window.coarsened(factor).slices][: len(kept), : kept.shape[1]] = kept
        return window, layers

    def _classes(self, predictor: Predictor | None, window: Window) -> Pixels:
        if predictor is None:
            factor = self.overview.factor
            classes = self.overview.tissue[window.coarsened(factor).slices] * np.uint8(USABLE)
        else:
            factor = round(predictor.card.pixel_size / self._pixel_size)
            # Whole strides keep every tile on one grid, and few sizes keep PyTorch's caches small.
            own = window.coarsened(factor).aligned(16).grown(predictor.margin)
            classes = predictor.classes(self._slide.read(own, predictor.card.pixel_size))
        return enlarged(classes, factor)[: window.height, : window.width]
