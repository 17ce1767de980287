import json
import math
from collections import Counter

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image
from slides.made import feature, geojson, noise, png

from raterflow.errors import UserError
from raterflow.slides.grid import UNLABELLED, Window, tally
from raterflow.slides.orders import Labelling
from raterflow.slides.reading.images import Slide
from raterflow.slides.reading.labels import Labels
from raterflow.slides.reading.shapes import read_shapes

CODES = {"other": 0, "fat": 1}
SQUARE = np.zeros((100, 200), np.uint8)
SQUARE[20:60, 40:100] = 1


@pytest.fixture
def slide(tmp_path):
    return Slide(png(tmp_path / "slide.png", noise(200, 100)), 1)


def labels_of(slide, path, pixel_size=1, masks=None):
    labelling = Labelling(codes=CODES, mask_labels=masks or {}, point_radius=4)
    window = Window(0, 0, *slide.size_at(pixel_size))
    return Labels.of(slide, [path], labelling).read(window, pixel_size)


def test_real_files_have_their_labels_and_areas(shared_data):
    folder = shared_data / "slides" / "annotations"
    drawn = json.loads((folder / "qupath" / "qupath05.geojson").read_text())["features"]
    shapes = read_shapes(folder / "qupath" / "qupath05.geojson")
    assert [shape.label for shape in shapes] == ["UT", "I", "I"]
    for shape, own in zip(shapes, drawn, strict=True):
        x, y = np.array(own["geometry"]["coordinates"][0]).T
        assert shape.geometry.area == pytest.approx(abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2)
    shapes = [shape for path in sorted(folder.glob("asap/*.xml")) for shape in read_shapes(path)]
    assert Counter(shape.label for shape in shapes) == {"malignant": 26, "benign": 6, "cell": 1}
    assert sum(shape.geometry.area == 0 for shape in shapes) == 2
    first = read_shapes(folder / "asap" / "CMU-1_detection.xml")[0].geometry
    assert first.bounds == pytest.approx((6513.42529, 20190.4805, 6586.93359, 20283.2402))


def test_what_is_not_drawn_is_unlabelled_and_the_smaller_shape_wins(tmp_path, slide):
    ring = shapely.box(100, 0, 200, 100) - shapely.box(120, 20, 140, 40)
    shapes = [
        ("Fat ", shapely.box(150, 50, 160, 70)),
        ("other", ring),
        ("ink", shapely.box(0, 0, 9, 9)),
    ]
    for order in (shapes, shapes[::-1]):
        labels = labels_of(slide, geojson(tmp_path / "a.geojson", *order))
        assert tally(labels, 2).tolist() == [10_000 - 400 - 200, 200]
        assert (labels[50:70, 150:160] == 1).all()
        assert (labels[:, :100] == UNLABELLED).all()
    assert tally(labels_of(slide, tmp_path / "a.geojson", 2), 2).tolist() == [2350, 50]


def test_a_point_is_a_disc_and_a_crossed_outline_keeps_both_lobes(tmp_path, slide):
    bow = shapely.Polygon([(100, 10), (180, 90), (180, 10), (100, 90)])
    path = geojson(
        tmp_path / "a.json", ("fat", shapely.Point(50, 50)), ("other", bow), ("fat", None)
    )
    assert tally(labels_of(slide, path), 2) == pytest.approx([3200, math.pi * 16], rel=0.05)


def test_qupaths_ways_of_naming_a_class(tmp_path):
    box = shapely.box(0, 0, 5, 5)
    features = [
        feature("fat", box, name="my note"),
        feature(None, box, name="fat"),
        feature(None, box, classification={"names": ["Tumor", "Positive"]}),
        feature(None, box),
        feature("fat", box, name="raterflow prediction"),
    ]
    (path := tmp_path / "a.geojson").write_text(json.dumps({"features": features}), "utf-8-sig")
    labels = [shape.label for shape in read_shapes(path)]
    assert labels == ["fat", "fat", "Tumor: Positive", "unclassified", "raterflow prediction"]


def region(corners, kind=1, negative=0, text=""):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in corners)
    return f'<Region Type="{kind}" NegativeROA="{negative}" Text="{text}"><Vertices>{vertices}</Vertices></Region>'  # noqa: E501


def aperio(path, **layers):
    own = (
        f'<Annotation Name="{n}"><Regions>{"".join(r)}</Regions></Annotation>'
        for n, r in layers.items()
    )
    path.write_text(f"<Annotations>{''.join(own)}</Annotations>")
    return path


def test_aperios_ellipses_holes_islands_and_rulers(tmp_path, slide):
    nested = [
        region(shapely.box(n, n, 100 - n, 100 - n).exterior.coords[:4], negative=n // 10 % 2)
        for n in (0, 10, 20, 30)
    ]
    oval = region([("120,0", 20), (180, 60)], kind=2, text="Fat")
    path = aperio(
        tmp_path / "a.xml", other=[*nested, region([(0, 0), (190, 90)], kind=4)], Layer2=[oval]
    )
    expected = [100**2 - 80**2 + 60**2 - 40**2, math.pi * 30 * 20]
    assert tally(labels_of(slide, path), 2) == pytest.approx(expected, rel=0.01)
    with pytest.raises(UserError, match="region 'Fat' in the layer 'other'"):
        labels_of(slide, aperio(path, other=[oval]))


def test_an_asap_spline_bulges_through_its_points(tmp_path):
    angles = np.arange(8) * np.pi / 4
    corners = "".join(
        f'<Coordinate Order="{n}" X="{100 + 50 * np.cos(a)}" Y="{100 + 50 * np.sin(a)}"/>'
        for n, a in enumerate(angles)
    )
    drawn = f'<Annotation Type="Spline" PartOfGroup="fat">{corners}</Annotation>'
    (tmp_path / "a.xml").write_text(f"<ASAP_Annotations>{drawn}</ASAP_Annotations>")
    (shape,) = read_shapes(tmp_path / "a.xml", origin=(30, 0))
    assert shape.geometry.area == pytest.approx(math.pi * 50**2, rel=0.015)
    assert shape.geometry.centroid.coords[0] == pytest.approx((70, 100))


@pytest.mark.parametrize("text", ["", "{", "[1]", '{"features": [{}]}', "<a/>", "<Annotations>"])
@pytest.mark.parametrize("name", ["a.geojson", "a.xml"])
def test_a_damaged_file_is_named(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=f"{name} is damaged"):
        read_shapes(tmp_path / name)


def paletted(colours):
    image = Image.fromarray(SQUARE if colours[0] == 0 else 1 - SQUARE)
    image.putpalette(colours)
    return image


RED = -0xFF0000
MASKS = {
    "grey": (Image.fromarray(SQUARE * 255), 255),
    "one bit": (Image.fromarray(SQUARE > 0), 255),
    "sixteen bits": (Image.fromarray(SQUARE.astype("u2") * 300), 300),
    "grey as colour": (Image.fromarray(SQUARE * 255).convert("RGB"), 255),
    "colour": (Image.fromarray(np.dstack([SQUARE * 255, SQUARE * 0, SQUARE * 0])), RED),
    "layer": (
        Image.fromarray(np.dstack([SQUARE * 0 + 255, SQUARE * 0, SQUARE * 0, SQUARE * 255])),
        RED,
    ),
    "palette by place": (paletted([0, 0, 0, 9, 200, 9]), 1),
    "palette by colour": (paletted([255, 0, 0, 0, 0, 0]), RED),
    "optimised palette": (paletted([255, 255, 255, 0, 0, 0]), 255),
    "half size": (Image.fromarray(SQUARE[::2, ::2] * 255), 255),
}


@pytest.mark.parametrize("kind", MASKS)
def test_a_mask_means_the_same_however_it_was_saved(tmp_path, slide, kind):
    image, value = MASKS[kind]
    image.save(path := tmp_path / "mask.png")
    assert np.array_equal(labels_of(slide, path, masks={0: "other", value: "fat"}), SQUARE)
    assert np.array_equal(labels_of(slide, path, masks={value: "fat"}) != UNLABELLED, SQUARE)


@pytest.mark.parametrize(
    ("pixels", "options", "message"),
    [
        (SQUARE, {"photometric": "miniswhite"}, "shows 0 as white"),
        (np.stack([SQUARE, SQUARE]), {}, "several pages"),
        (SQUARE * np.float32(0.9), {}, "whole numbers"),
        (np.dstack([SQUARE] * 3).astype("u2"), {}, "16 bits"),
        (np.dstack([SQUARE * 0] * 3 + [SQUARE * 255]), {}, "both black and transparency"),
        (SQUARE.T, {}, "not the shape of its slide"),
        (noise(200, 100), {}, "at most 256 colours"),
    ],
)
def test_a_mask_in_doubt_is_refused(tmp_path, slide, pixels, options, message):
    tifffile.imwrite(tmp_path / "mask.tif", pixels, **options)
    with pytest.raises(UserError, match=message):
        labels_of(slide, tmp_path / "mask.tif")
