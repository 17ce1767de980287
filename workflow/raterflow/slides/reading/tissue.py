"""A plain tissue mask: what is stained, with the holes that fat leaves filled in."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from raterflow.slides.grid import Pixels, Window, coarsening_for
from raterflow.slides.reading.images import Slide

PIXEL_SIZE = 4.0
MOST_PIXELS = 16e6
DIMMEST_GLASS, MOST_TINT = 195, 25
LEAST_DARKENING, LEAST_COLOUR = 0.1, 0.05
LARGEST_HOLE, SMALLEST_PIECE = 30_000, 2_000
"""In square micrometres: discs about 200 and 50 across."""


@dataclass(frozen=True)
class Overview:
    factor: int
    """How many scoring pixels each of its own spans."""
    image: Pixels
    tissue: Pixels
    """1 or 0."""


def overview_of(slide: Slide, pixel_size: float) -> Overview:
    size = slide.size_at(pixel_size)
    factor = coarsening_for(*size, MOST_PIXELS)
    while 2 * factor * pixel_size <= PIXEL_SIZE:
        factor *= 2
    image = slide.read(Window(0, 0, *size).coarsened(factor), pixel_size * factor)
    return Overview(factor, image, plain_mask(image, pixel_size * factor))


def plain_mask(image: Pixels, pixel_size: float) -> Pixels:
    glass = _glass(image[::4, ::4].reshape(-1, 3))
    red, green, blue = (
        cv2.convertScaleAbs(image[..., channel], alpha=255 / glass[channel]) for channel in range(3)
    )
    darkest = np.minimum(np.minimum(red, green), blue)
    colour = np.maximum(np.maximum(red, green), blue) - darkest
    stained = (darkest < 255 * (1 - LEAST_DARKENING)) & (colour > 255 * LEAST_COLOUR)
    closed = cv2.morphologyEx(stained.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3)))
    mask: Pixels = np.asarray(closed, np.uint8)
    # A small image is mostly border, so a gap or a piece must also be small beside it.
    mask = _without_small(mask, min(SMALLEST_PIECE / pixel_size**2, mask.size / 100))
    return 1 - _without_small(1 - mask, min(LARGEST_HOLE / pixel_size**2, mask.size / 5))


def _glass(pixels: Pixels) -> NDArray[np.float64]:
    """The usual colour of what is bright and nearly grey. Pure white may be where no scan was."""
    darkest = pixels.min(axis=1)
    is_glass = (darkest >= DIMMEST_GLASS) & (darkest < 254) & (np.ptp(pixels, axis=1) <= MOST_TINT)
    return np.median(pixels[is_glass], axis=0) if is_glass.mean() > 0.05 else np.full(3, 250.0)


def _without_small(mask: Pixels, least_pixels: float) -> Pixels:
    _, pieces, statistics, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    is_kept = np.array(statistics[:, cv2.CC_STAT_AREA] >= least_pixels, np.uint8)
    is_kept[0] = 0
    return np.asarray(is_kept[np.asarray(pieces, np.int32)])
