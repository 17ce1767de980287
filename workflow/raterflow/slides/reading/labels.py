"""Annotations as a class for each pixel. Whatever they do not cover is unlabelled."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import shapely
from numpy.typing import NDArray

from raterflow.slides.grid import UNLABELLED, Pixels, Window
from raterflow.slides.orders import Labelling
from raterflow.slides.reading.images import Slide
from raterflow.slides.reading.masks import is_mask, read_mask
from raterflow.slides.reading.shapes import Shape, read_shapes
from raterflow.study.text import fold


class Layer(Protocol):
    def paint(self, labels: Pixels, xs: NDArray[np.float64], ys: NDArray[np.float64]) -> None:
        """Write into `labels` the classes at these columns and rows of the full-size image."""


class Labels:
    def __init__(self, slide: Slide, layers: Sequence[Layer]) -> None:
        self._slide, self._layers = slide, layers

    @classmethod
    def of(cls, slide: Slide, paths: Sequence[Path], labelling: Labelling) -> "Labels":
        """Drawings lie over masks."""
        layers: list[Layer] = []
        for path in filter(is_mask, paths):
            indices, values, _ = read_mask(path, slide, labelling.mask_labels)
            named = [labelling.mask_labels.get(value, "") for value in values]
            codes = np.array([labelling.codes.get(name, UNLABELLED) for name in named], np.uint8)
            layers.append(Raster(codes[indices], slide.size))
        shapes = [
            s
            for path in paths
            if not is_mask(path)
            for s in read_shapes(path, slide.origin, labelling.codes)
        ]
        return cls(slide, [*layers, _Drawing(shapes, labelling, slide.scanned_at)])

    def read(self, window: Window, pixel_size: float) -> Pixels:
        """The class at the centre of each pixel."""
        labels = np.full((window.height, window.width), UNLABELLED, np.uint8)
        x, y, width, height = inside = window.clipped(*self._slide.size_at(pixel_size))
        scale = pixel_size / self._slide.scanned_at
        xs, ys = (np.arange(width) + x + 0.5) * scale, (np.arange(height) + y + 0.5) * scale
        for layer in self._layers if width and height else ():
            layer.paint(labels[inside.within(window).slices], xs, ys)
        return labels


class Raster:
    """Classes at any resolution, which span `size` pixels of the full-size image."""

    def __init__(self, classes: Pixels, size: tuple[float, float]) -> None:
        self._classes, self._size = classes, size

    def paint(self, labels: Pixels, xs: NDArray[np.float64], ys: NDArray[np.float64]) -> None:
        rows, columns = (
            np.minimum((places * count / side).astype(int), count - 1)
            for places, count, side in zip(
                (ys, xs), self._classes.shape, self._size[::-1], strict=True
            )
        )
        own = self._classes[np.ix_(rows, columns)]
        np.copyto(labels, own, where=own != UNLABELLED)


class _Drawing:
    def __init__(self, shapes: list[Shape], labelling: Labelling, scanned_at: float) -> None:
        radius = labelling.point_radius / scanned_at
        areas = [
            (part if part.area else part.buffer(radius), labelling.codes[fold(label)])
            for label, geometry in shapes
            if fold(label) in labelling.codes
            for part in shapely.get_parts(geometry)
        ]
        # A droplet drawn inside a region of normal tissue is a droplet, in whichever order.
        areas.sort(key=lambda pair: (-pair[0].area, pair[1]))
        self._codes = [code for _, code in areas]
        self._tree = shapely.STRtree([area for area, _ in areas])
        shapely.prepare(self._tree.geometries)

    def paint(self, labels: Pixels, xs: NDArray[np.float64], ys: NDArray[np.float64]) -> None:
        frame = shapely.box(xs[0], ys[0], xs[-1], ys[-1])
        for index in np.sort(self._tree.query(frame)):
            area, code = self._tree.geometries[index], self._codes[index]
            if area.covers(frame):
                labels[:] = code
            elif area.intersects(frame):
                left, top, right, bottom = area.bounds
                columns = slice(xs.searchsorted(left), xs.searchsorted(right, "right"))
                rows = slice(ys.searchsorted(top), ys.searchsorted(bottom, "right"))
                is_inside = shapely.intersects_xy(area, xs[None, columns], ys[rows, None])
                labels[rows, columns][is_inside] = code
