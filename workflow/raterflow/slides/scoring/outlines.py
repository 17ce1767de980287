"""The classes' outlines, as GeoJSON that QuPath imports."""

import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import shapely

from raterflow.slides.grid import Pixels, enlarged
from raterflow.slides.reading.shapes import PREDICTION
from raterflow.slides.scoring.layers import Layer

SMOOTHING = 0.75
"""How far, in a map's pixels, an outline may stray from their edges."""
_AT_ONCE = 10_000


def write_outlines(layers: list[Layer], scale: float, path: Path) -> None:
    """`scale` is the full-size image's pixels to one of a map's."""
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for number, feature in enumerate(_features(layers, scale)):
            file.write(f"{',' if number else ''}\n{feature}")
        file.write("\n]}\n")


def _features(layers: list[Layer], scale: float) -> Iterator[str]:
    for layer in layers:
        # QuPath slows down under thousands of annotations, and not under detections.
        kind = "annotation" if layer.type == "tissue" else "detection"
        for code, colour in layer.colours.items():
            named = {"name": layer.classes[code], "color": colour}
            properties = json.dumps(
                {"objectType": kind, "name": PREDICTION, "classification": named}
            )
            for geometry in _areas((layer.labels == code).view(np.uint8), scale):
                yield f'{{"type": "Feature", "properties": {properties}, "geometry": {geometry}}}'


def _areas(mask: Pixels, scale: float) -> Iterator[str]:
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return
    # OpenCV traces pixels' centres. At twice the size, those round to the pixels' edges.
    doubled = enlarged(mask[top : top + height, left : left + width], 2)
    contours, (family,) = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    del doubled
    is_hole = family[:, 3] >= 0
    owners = np.where(is_hole, family[:, 3], np.arange(len(family)))
    order = np.lexsort((is_hole, owners))
    for own in np.split(order, np.flatnonzero(~is_hole[order])[_AT_ONCE::_AT_ONCE]):
        rings = [_smoothed((contours[n][:, 0] + 1) // 2) for n in own.tolist()]
        corners = ((np.concatenate(rings) + np.array([left, top])) * scale).round(2)
        places = np.repeat(np.arange(len(rings)), list(map(len, rings)))
        areas = shapely.polygons(
            shapely.linearrings(corners, indices=places), indices=np.cumsum(~is_hole[own]) - 1
        )
        is_bad = ~shapely.is_valid(areas)
        areas[is_bad] = shapely.make_valid(areas[is_bad], method="structure", keep_collapsed=False)
        yield from shapely.to_geojson(areas[~shapely.is_empty(areas)])


def _smoothed(ring: np.ndarray) -> np.ndarray:
    """Without the steps of the pixels, unless little else would be left."""
    corners = cv2.approxPolyDP(ring.astype(np.int32), SMOOTHING, closed=True)[:, 0]
    return np.asarray(corners if len(corners) > 5 else ring)
