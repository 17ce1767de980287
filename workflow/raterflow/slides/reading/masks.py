"""Annotations that are images, with a value or a colour for each class."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from raterflow.errors import UserError
from raterflow.slides.grid import Pixels
from raterflow.slides.labelling import colour_value
from raterflow.slides.reading.images import Slide, explaining, is_deep, is_turned, open_plain
from raterflow.slides.reading.shapes import SUFFIXES

MOST_VALUES = 256
_STRIP = 256
_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_PAINTED_BLACK = 1 << 24


class Mask(NamedTuple):
    indices: Pixels
    """For each pixel, its place among the values."""
    values: list[int]
    palette: dict[int, int]
    """The colour of each value, where those are places in a palette."""


def is_mask(path: Path) -> bool:
    return path.suffix.lower() not in SUFFIXES


def read_mask(path: Path, slide: Slide, known: Collection[int]) -> Mask:
    """`known` are the study's values, which say whether a palette's colours or places are meant."""
    with explaining(path), open_plain(path) as image:
        if fault := _fault(image, slide):
            raise UserError(f"The mask {path} {fault}")
        indices = np.empty((image.height, image.width), np.uint8)
        places: dict[float, int] = {}
        is_layer = False
        for top in range(0, image.height, _STRIP):
            strip = image.crop((0, top, image.width, min(top + _STRIP, image.height)))
            pixels = _numbers(strip)
            own = np.sort(np.unique_values(pixels))
            is_layer |= strip.has_transparency_data and own[0] == 0
            codes = [
                places.setdefault(value, len(places)) for value in own[: MOST_VALUES + 1].tolist()
            ]
            if len(places) > MOST_VALUES or not all(
                float(v).is_integer() and v >= 0 for v in places
            ):
                raise UserError(
                    f"The mask {path} must hold at most {MOST_VALUES} colours, or whole numbers "
                    "from 0 up. Save it without smoothing."
                )
            indices[top : top + _STRIP] = np.array(codes, np.uint8)[own.searchsorted(pixels)]
        values = list(map(int, places))
        if len(image.getbands()) > 1:
            if is_layer and _PAINTED_BLACK in values:
                raise UserError(f"The mask {path} has both black and transparency, each read as 0.")
            return Mask(indices, [colour_value(value % _PAINTED_BLACK) for value in values], {})
        if image.mode != "P":
            return Mask(indices, values, {})
        triples = bytes(image.getpalette() or ()).ljust(3 * 256, b"\0")
    colours = [colour_value(int.from_bytes(triples[3 * v : 3 * v + 3])) for v in values]
    by_place = min(known, default=0) >= 0 and set(values) <= {0, *known}
    if by_place or not set(colours) <= {0, *known}:
        return Mask(indices, values, dict(zip(values, colours, strict=True)))
    return Mask(indices, colours, {})


def _numbers(strip: Image.Image) -> NDArray[Any]:
    if len(strip.getbands()) == 1:
        return np.asarray(strip.convert("L") if strip.mode == "1" else strip)
    rgba = np.asarray(strip.convert("RGBA")).view(">u4")[..., 0]
    # What is transparent was never painted, whatever colour it hides.
    return np.where(rgba & 128, np.where(rgba >> 8, rgba >> 8, _PAINTED_BLACK), 0)


def _fault(image: Image.Image, slide: Slide) -> str | None:
    (width, height), size = slide.size, image.size
    if image.format == "JPEG":
        return "is a JPEG, which blurs its values. Save it as a PNG."
    if abs(image.width * height / width - image.height) > 1 + height / width:
        return (
            f"is {image.width:,} by {image.height:,} pixels, which is not the shape of its slide "
            f"({width:,} by {height:,})."
        )
    if len(image.getbands()) > 1 and is_deep(image):
        return "has colours of 16 bits a channel. Save it with 8, or as greys."
    if is_turned(image):
        return "is marked as rotated, and programs differ on that. Save it upright."
    if getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO:
        return "shows 0 as white, so its values are in doubt. Save it without an inverting LUT."
    if getattr(image, "is_animated", False):
        image.seek(1)
        if image.size == size:
            return "has several pages. Save each as a file of its own, with a value of its own."
        image.seek(0)
    return None
