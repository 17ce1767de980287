"""A scored slide's overview, its classes painted over it, and their heat maps."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from raterflow.slides.grid import UNLABELLED, Pixels, Window, coarsening_for
from raterflow.slides.orders import OVERVIEW_FILE, USABLE, heat_map_file, overlay_file
from raterflow.slides.palette import Colour
from raterflow.slides.reading.images import Slide
from raterflow.slides.scoring.layers import Layer
from raterflow.slides.scoring.segmenting import Segmenter

MOST_PIXELS = 4e6
OPACITY = 0.6
HEAT_RADIUS = 25.0
"""The standard deviation, in micrometres, of the neighbourhood that a heat map averages over."""
KEY_HEIGHT = 28
SHARES = [f"{(step / 5) ** 2:.0%}" for step in range(6)]


def write_pictures(
    slide: Slide, segmenter: Segmenter, layers: list[Layer], pixel_size: float, folder: Path
) -> None:
    longest = max(segmenter.size)
    factor = coarsening_for(longest, max(min(segmenter.size), longest // 16), MOST_PIXELS)
    window = Window(0, 0, *segmenter.size).coarsened(factor)
    size = window.width, window.height
    if factor < segmenter.overview.factor:
        image = slide.read(window, pixel_size * factor)
    else:
        image = np.asarray(cv2.resize(segmenter.overview.image, size, interpolation=cv2.INTER_AREA))
    Image.fromarray(image).save(folder / OVERVIEW_FILE, quality=90)

    def share(is_in: np.ndarray) -> np.ndarray:
        small = cv2.resize(is_in.view(np.uint8) * np.uint8(255), size, interpolation=cv2.INTER_AREA)
        return np.asarray(small, np.float32) / 255

    def nearby(amount: np.ndarray) -> np.ndarray:
        return np.asarray(cv2.GaussianBlur(amount, (0, 0), HEAT_RADIUS / (pixel_size * factor)))

    usable = share(layers[0].labels == USABLE)
    for place, layer in enumerate(layers):
        painted, stages = image.astype(np.float32), np.zeros_like(usable)
        around = nearby(share(layer.labels != UNLABELLED)) + 1e-6 if place else usable
        for code, colour in layer.colours.items():
            own = share(layer.labels == code)
            painted += OPACITY * own[..., None] * (np.array(colour, np.float32) - image)
            stages += code * own
            if layer.type == "classes":
                path = folder / heat_map_file(place, code)
                # The square root shows a class that covers only a few percent.
                roots = np.sqrt((nearby(own) / around).clip(0, 1))
                _heat_map(roots, usable > 0.5, SHARES, path)
        if layer.type == "stage":
            mean = nearby(stages) / around / (len(layer.classes) - 1)
            is_shown = (around > 0.01) & (usable > 0.5)
            _heat_map(1 - mean, is_shown, layer.classes[::-1], folder / heat_map_file(place, 0))
        key = {layer.classes[code]: colour for code, colour in layer.colours.items()}
        _with_key(painted.clip(0, 255).astype(np.uint8), key, folder / overlay_file(place))


def _heat_map(shares: np.ndarray, is_shown: np.ndarray, ticks: list[str], path: Path) -> None:
    scale = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], cv2.COLORMAP_VIRIDIS)[
        :, 0, ::-1
    ]
    coloured = scale[np.rint(shares.clip(0, 1) * 255).astype(np.uint8)]
    coloured[~is_shown] = 255
    marks = scale[np.linspace(0, 255, len(ticks)).astype(int)].tolist()
    _with_key(
        coloured, {tick: (r, g, b) for tick, (r, g, b) in zip(ticks, marks, strict=True)}, path
    )


def _with_key(image: Pixels, key: dict[str, Colour], path: Path) -> None:
    """The key goes underneath, so that the picture lines up with the overview."""
    font, (height, width) = ImageFont.load_default(14), image.shape[:2]
    widths = [int(font.getlength(name[:40])) + 34 for name in key]
    page = Image.new("RGB", (max(width, sum(widths)), height + KEY_HEIGHT), "white")
    page.paste(Image.fromarray(image))
    pen, x, y = ImageDraw.Draw(page), 6, height + 7
    for (name, colour), own in zip(key.items(), widths, strict=True):
        pen.rectangle((x, y, x + 14, y + 14), fill=colour, outline="black")
        pen.text((x + 19, y - 1), " ".join(name[:40].split()), fill="black", font=font)
        x += own
    page.save(path, quality=90)
