"""Rectangles of pixels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
UNLABELLED = 255


class Window(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def grown(self, margin: int) -> "Window":
        x, y, width, height = self
        return Window(x - margin, y - margin, width + 2 * margin, height + 2 * margin)

    def clipped(self, width: int, height: int) -> "Window":
        """The part that lies in an image of this size."""
        x, y = max(self.x, 0), max(self.y, 0)
        right, bottom = min(self.x + self.width, width), min(self.y + self.height, height)
        return Window(x, y, max(right - x, 0), max(bottom - y, 0))

    def aligned(self, side: int) -> "Window":
        """The least of a grid's squares that cover it."""
        x, y = self.x // side * side, self.y // side * side
        width, height = self.x + self.width - x, self.y + self.height - y
        return Window(x, y, -(-width // side) * side, -(-height // side) * side)

    def coarsened(self, factor: int) -> "Window":
        x, y, width, height = self
        return Window(x // factor, y // factor, -(-width // factor), -(-height // factor))

    def within(self, outer: "Window") -> "Window":
        return self._replace(x=self.x - outer.x, y=self.y - outer.y)

    def pieces(self, side: int) -> Iterator["Window"]:
        right, bottom = self.x + self.width, self.y + self.height
        for y in range(self.y, bottom, side):
            for x in range(self.x, right, side):
                yield Window(x, y, min(side, right - x), min(side, bottom - y))


def enlarged(labels: Pixels, factor: int) -> Pixels:
    return labels if factor == 1 else labels.repeat(factor, 1).repeat(factor, 0)


def tally(labels: Pixels, classes: int) -> NDArray[np.int64]:
    return np.array([np.count_nonzero(labels == code) for code in range(classes)])


def coarsening_for(width: int, height: int, most_pixels: float) -> int:
    """The least power of two that brings an image down to this many pixels."""
    factor = 1
    while width * height > most_pixels * factor**2:
        factor *= 2
    return factor
