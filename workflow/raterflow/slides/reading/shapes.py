"""Drawn annotations: QuPath's GeoJSON, and the XML of ASAP and of Aperio's ImageScope."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import affinity
from shapely.geometry import shape as from_geojson

from raterflow.errors import UserError
from raterflow.study.text import fold, quote

SUFFIXES = (".geojson", ".json", ".xml")
MOST_BYTES = 200_000_000
UNCLASSIFIED, PREDICTION = "unclassified", "raterflow prediction"
_SPLINE_STEPS = 16
_APERIO_ELLIPSE, _APERIO_ARROW_AND_RULER = "2", ("3", "4")

Points = NDArray[np.float64]


class Shape(NamedTuple):
    label: str
    geometry: shapely.Geometry
    """In the pixels of the full-resolution image."""


def read_shapes(
    path: Path, origin: tuple[int, int] = (0, 0), known: Collection[str] = ()
) -> list[Shape]:
    """`origin` is where the scanned area starts: XML counts from the corner of the glass.

    The study's `known` labels, folded, say whether an Aperio layer or its region names a class.
    """
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is past the limit of {MOST_BYTES / 1e6:.0f} MB for annotations.")
    try:
        if path.suffix.lower() != ".xml":
            return list(_geojson(json.loads(path.read_bytes())))
        root = ElementTree.fromstring(path.read_bytes())
        shapes = {"ASAP_Annotations": _asap(root), "Annotations": _aperio(root, known)}[root.tag]
        return [Shape(name, affinity.translate(g, -origin[0], -origin[1])) for name, g in shapes]
    except UserError as error:
        raise UserError(f"{path} {error}") from None
    except (
        ElementTree.ParseError,
        shapely.errors.ShapelyError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise UserError(
            f"{path} is damaged, or is not QuPath's GeoJSON or ASAP's or Aperio's XML ({error})."
        ) from error


def _geojson(content: Any) -> Iterator[Shape]:
    for feature in content if isinstance(content, list) else content.get("features", [content]):
        properties = feature.get("properties") or {}
        named = properties.get("classification") or properties
        if not isinstance(named, str):
            named = named.get("name") or ": ".join(named.get("names", ()))
        if properties.get("name") == PREDICTION:
            named = PREDICTION  # A model must not be judged against its own outlines.
        if feature["geometry"] is not None:
            yield Shape(str(named) or UNCLASSIFIED, _mended(from_geojson(feature["geometry"])))


def _asap(root: ElementTree.Element) -> Iterator[Shape]:
    for drawn in root.iter("Annotation"):
        corners = sorted(drawn.iter("Coordinate"), key=lambda c: int(c.get("Order", 0)))
        points, kind, group = _points(corners), drawn.get("Type"), drawn.get("PartOfGroup")
        label = group if group and group != "None" else UNCLASSIFIED
        if kind in ("Dot", "PointSet"):
            yield Shape(label, shapely.MultiPoint(points))
        elif kind != "Measurement" and len(points):
            yield Shape(label, _outlined(_spline(points) if kind == "Spline" else points))


def _aperio(root: ElementTree.Element, known: Collection[str]) -> Iterator[Shape]:
    for layer in root.iter("Annotation"):
        shapes, holes = [], []
        for region in layer.iter("Region"):
            points = _points(list(region.iter("Vertex")))
            if region.get("Type") in _APERIO_ARROW_AND_RULER or not len(points):
                continue
            is_ellipse = region.get("Type") == _APERIO_ELLIPSE and len(points) == 2
            area = _ellipse(points) if is_ellipse else _outlined(points)
            if region.get("NegativeROA") == "1":
                holes.append(area)
            else:
                shapes.append(
                    Shape(_aperio_label(layer.get("Name"), region.get("Text"), known), area)
                )
        tree = shapely.STRtree(holes)
        for label, area in shapes:
            # A region that lies wholly in a hole is an island, drawn there on purpose.
            own = [hole for hole in tree.geometries[tree.query(area)] if not hole.covers(area)]
            yield Shape(label, area.difference(shapely.union_all(own)) if own else area)


def _aperio_label(layer: str | None, region: str | None, known: Collection[str]) -> str:
    named = {fold(name): name for name in (layer, region) if name and fold(name) in known}
    if len(named) > 1:
        raise UserError(
            f"has a region {quote(region or '')} in the layer {quote(layer or '')}. Keep one name."
        )
    return next(iter(named.values()), layer or region or UNCLASSIFIED)


def _points(corners: list[ElementTree.Element]) -> Points:
    # Both programs write numbers with the decimal mark of the computer's locale.
    pairs = [[float(corner.attrib[axis].replace(",", ".")) for axis in "XY"] for corner in corners]
    return np.array(pairs).reshape(-1, 2)


def _outlined(points: Points) -> shapely.Geometry:
    return _mended(shapely.Polygon(points)) if len(points) > 2 else shapely.MultiPoint(points)


def _mended(geometry: shapely.Geometry) -> shapely.Geometry:
    """A freehand outline often crosses itself."""
    if not np.isfinite(shapely.get_coordinates(geometry)).all():
        raise ValueError("a coordinate is not a number")
    return shapely.make_valid(geometry, method="structure")


def _ellipse(corners: Points) -> shapely.Geometry:
    circle = shapely.Point(corners.mean(axis=0)).buffer(1, quad_segs=32)
    return affinity.scale(circle, *np.ptp(corners, axis=0) / 2)


def _spline(points: Points) -> Points:
    """The closed Catmull-Rom curve through them."""
    before, start, end, after = (np.roll(points, -shift, 0)[:, None] for shift in (-1, 0, 1, 2))
    t = np.linspace(0, 1, _SPLINE_STEPS, endpoint=False)[:, None]
    square = 2 * before - 5 * start + 4 * end - after
    cube = 3 * (start - end) + after - before
    return np.reshape(start + (t * (end - before) + t**2 * square + t**3 * cube) / 2, (-1, 2))
