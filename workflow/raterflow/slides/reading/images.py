"""A whole slide or a plain image, read a window at a time at any pixel size."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import openslide
from PIL import ExifTags, Image, UnidentifiedImageError

from raterflow.errors import UserError
from raterflow.slides.grid import Pixels, Window

MOST_PLAIN_PIXELS = 150_000_000
PLAUSIBLE_PIXEL_SIZES = (0.05, 16.0)
"""Programs write 72 or 300 dots an inch into files that have no true size."""
_LARGEST_READ, _BLOCK = 2048, 256
_BITS = 258
_WHOLE_SLIDES = {".svs", ".ndpi", ".scn", ".mrxs", ".bif", ".vms", ".vmu", ".svslide", ".dcm"}

# open_plain has a limit of its own, with a message.
Image.MAX_IMAGE_PIXELS = None


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, openslide.OpenSlideError, SyntaxError) as error:
        reason = error.strerror if isinstance(error, OSError) and error.strerror else error
        if isinstance(error, UnidentifiedImageError):
            reason = "it is damaged, or is no whole slide, TIFF, PNG or JPEG"
        raise UserError(f"{path} cannot be read: {str(reason).rstrip('.')}.") from error


def open_plain(path: Path) -> Image.Image:
    image = Image.open(path, formats=["TIFF", "PNG", "JPEG"])
    if image.width * image.height > MOST_PLAIN_PIXELS:
        image.close()
        raise UserError(
            f"{path} is past the limit of {MOST_PLAIN_PIXELS:,} pixels for a mask, or for an image "
            "that is not tiled. Save a slide as a tiled TIFF, and a mask at a lower resolution."
        )
    return image


def is_deep(image: Image.Image) -> bool:
    """Pillow would keep only the high byte of colours with more than 8 bits a channel."""
    bits = getattr(image, "tag_v2", {}).get(_BITS, [8])
    return max(bits) > 8 or any(";16" in str(tile.args) for tile in getattr(image, "tile", [])[:1])


def is_turned(image: Image.Image) -> bool:
    return image.format != "PNG" and image.getexif().get(ExifTags.Base.Orientation, 1) > 1


class Slide:
    """Positions count from the corner of the scanned area, as QuPath's do."""

    def __init__(self, path: Path, scanned_at: float | None = None) -> None:
        """`scanned_at` overrides the file's own micrometres to a pixel."""
        self.path, self.origin = path, (0, 0)
        self.is_turned = self.is_from_scanner = False
        self._file: openslide.OpenSlide | Image.Image
        with explaining(path):
            if path.suffix.lower() in _WHOLE_SLIDES or openslide.OpenSlide.detect_format(path):
                self._file = openslide.OpenSlide(path)
                self.size, stated = self._whole(self._file)
            else:
                self._file = open_plain(path)
                self.size, stated = self._plain(self._file)
        least, most = PLAUSIBLE_PIXEL_SIZES
        is_stated = all(least <= size <= most for size in stated)
        if is_stated and not scanned_at and not math.isclose(*stated, rel_tol=0.02):
            raise UserError(f"{path} has pixels that are not square, {stated[0]} by {stated[1]}.")
        self.scanned_at = scanned_at or (round(stated[0], 6) if is_stated else 0.0)
        """0 where it is not known."""

    def _whole(self, file: openslide.OpenSlide) -> tuple[tuple[int, int], tuple[float, float]]:
        def number(name: str, default: float = 0) -> float:
            return float(file.properties.get(f"openslide.{name}", default))

        self.is_from_scanner = file.properties["openslide.vendor"] != "generic-tiff"
        if not self.is_from_scanner:
            # OpenSlide shows any tiled TIFF as if it were in colour. Pillow knows most of them.
            with suppress(UnidentifiedImageError), Image.open(self.path) as header:
                self._require_colour(header)
        width, height = file.dimensions
        self.origin = int(number("bounds-x")), int(number("bounds-y"))
        size = int(number("bounds-width", width)), int(number("bounds-height", height))
        return size, (number("mpp-x"), number("mpp-y"))

    def _plain(self, file: Image.Image) -> tuple[tuple[int, int], tuple[float, float]]:
        self._require_colour(file)
        self.is_turned = is_turned(file)
        across, down = (25_400 / float(d) if d else 0.0 for d in file.info.get("dpi", (0, 0)))
        return file.size, (across, down)

    def _require_colour(self, image: Image.Image) -> None:
        if image.mode not in ("RGB", "RGBA", "P", "CMYK", "YCbCr") or is_deep(image):
            raise UserError(f"{self.path} is not a colour image with 8 bits a channel.")

    def close(self) -> None:
        self._file.close()

    def load(self) -> None:
        """Decode a plain image, before threads share it."""
        if isinstance(self._file, Image.Image):
            with explaining(self.path):
                self._file.load()

    def size_at(self, pixel_size: float) -> tuple[int, int]:
        width, height = (max(1, int(n * self.scanned_at / pixel_size + 1e-6)) for n in self.size)
        return width, height

    def read(self, window: Window, pixel_size: float) -> Pixels:
        """RGB. Past its edges the slide is mirrored, since white there would look like fat."""
        inside = window.clipped(*self.size_at(pixel_size))
        level, downsample = 0, 1.0
        if isinstance(self._file, openslide.OpenSlide):
            level = self._file.get_best_level_for_downsample(1.02 * pixel_size / self.scanned_at)
            downsample = self._file.level_downsamples[level]
        scale = pixel_size / self.scanned_at / downsample
        with explaining(self.path):
            if scale == 1:
                pixels = np.array(self._region(inside, level, downsample))
            else:
                pixels = self._resampled(inside, self.size_at(pixel_size), scale, level, downsample)
        if inside == window:
            return pixels
        x, y, width, height = inside.within(window)
        margins = (y, window.height - y - height), (x, window.width - x - width), (0, 0)
        return np.pad(pixels, margins, mode="symmetric")

    def _resampled(
        self, window: Window, size: tuple[int, int], scale: float, level: int, downsample: float
    ) -> Pixels:
        """In fixed blocks, each with the filter's reach around it, so no window alters a pixel."""
        side, reach = 128 if scale <= 8 else 16, math.ceil(2 * max(scale, 1)) + 2
        level_size = [math.ceil(own / downsample) for own in self.size]

        def source_of(part: Window) -> Window:
            left, top = int(part.x * scale), int(part.y * scale)
            right, bottom = int((part.x + part.width) * scale), int((part.y + part.height) * scale)
            return Window(left, top, right - left, bottom - top).grown(reach).clipped(*level_size)

        whole = window.aligned(side).clipped(*size)
        pixels = np.empty((whole.height, whole.width, 3), np.uint8)
        for piece in whole.pieces(side * max(1, int(_LARGEST_READ / scale / side))):
            region = self._region(outer := source_of(piece), level, downsample)
            for block in piece.pieces(side):
                left, top, width, height = (source := source_of(block)).within(outer)
                x, y = block.x * scale - source.x, block.y * scale - source.y
                box = (
                    x,
                    y,
                    min(x + block.width * scale, width),
                    min(y + block.height * scale, height),
                )
                own = region.crop((left, top, left + width, top + height))
                own = own.resize(block[2:], Image.Resampling.BICUBIC, box)
                pixels[block.within(whole).slices] = np.asarray(own)
        return np.ascontiguousarray(pixels[window.within(whole).slices])

    def _region(self, window: Window, level: int, downsample: float) -> Image.Image:
        x, y, width, height = window
        if isinstance(self._file, Image.Image):
            region = self._file.crop((x, y, x + width, y + height))
        else:
            region, blocks = Image.new("RGBA", (width, height)), [window]
            if downsample % 1:
                # OpenSlide then shifts each read by its own part of a pixel, so reads are fixed.
                blocks = list(window.aligned(_BLOCK).pieces(_BLOCK))
            for own in blocks:
                corner = (
                    start + round(n * downsample)
                    for start, n in zip(self.origin, own, strict=False)
                )
                block = self._file.read_region((next(corner), next(corner)), level, own[2:])
                region.paste(block, own.within(window)[:2])
        if not region.has_transparency_data:
            return region.convert("RGB")
        region = region.convert("RGBA")
        glass = Image.new("RGB", region.size, "white")
        glass.paste(region, mask=region)
        return glass


def opened(path: Path, scanned_at: float | None = None) -> closing[Slide]:
    return closing(Slide(path, scanned_at))
