import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import shapely
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from safetensors.torch import save_file
from slides.made import GLASS, geojson, noise, png, random_model, seeded_tensor

from raterflow.errors import UserError
from raterflow.slides.grid import UNLABELLED, Window
from raterflow.slides.networks import network
from raterflow.slides.networks.predictor import Predictor
from raterflow.slides.orders import Labelling, ScoringOrder, Source, Step
from raterflow.slides.reading.images import Slide
from raterflow.slides.scoring.job import score
from raterflow.slides.scoring.segmenting import Segmenter, predictor_of
from raterflow.slides.scoring.tiling import tiles_over

NAMES = ("other", "steatosis")


@pytest.fixture
def in_full_precision(monkeypatch):
    monkeypatch.setattr(network, "precision", lambda: torch.float32)
    predictor_of.cache_clear()


def maps_of(slide, steps, **options):
    segmenter = Segmenter(slide, 1, steps)
    windows = [window for window, _ in segmenter.run(**options)]
    return segmenter.maps, windows


@pytest.mark.usefixtures("in_full_precision")
@pytest.mark.parametrize(("encoder", "depth"), [("resnet18", 3), ("resnet18", 4), ("resnet50", 3)])
def test_tiles_equal_one_pass_of_the_plain_network(tmp_path, encoder, depth):
    weights = random_model(tmp_path / "m", encoder=encoder, depth=depth)
    slide = Slide(png(tmp_path / "a.png", noise(530, 290)), 1)
    (_, tiled), windows = maps_of(slide, [Step(weights=weights)], tile=256)
    image = torch.from_numpy(slide.read(Window(0, 0, 544, 304).grown(256), 1))
    with torch.no_grad():
        logits = network.load(weights)[0](network.normalised(image[None]))
    whole = logits[0, :, 256:546, 256:786].argmax(0).numpy()
    assert len(windows) == 6
    assert 0.02 < whole.mean() < 0.98
    assert (tiled != whole).sum() <= 2  # Ties, which rounding decides.


def test_neither_workers_nor_tiles_change_a_chain_of_models(tmp_path):
    slide = Slide(png(tmp_path / "a.png", noise(900, 700)), 0.7)
    steps = [
        Step(weights=random_model(tmp_path / "fat")),
        Step(weights=random_model(tmp_path / "stage", "stage", tuple("012"), 4), within=(0, 1)),
    ]
    first, _ = maps_of(slide, steps)
    assert np.array_equal(first, maps_of(slide, steps, workers=3)[0])
    assert np.mean(np.not_equal(first, maps_of(slide, steps, tile=256)[0])) < 1e-3
    assert np.array_equal(first[2] != UNLABELLED, first[1] == 1)


@settings(derandomize=True, deadline=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=14)), st.integers(1, 5))
def test_each_square_of_tissue_is_in_one_tile(is_tissue, side):
    covered = np.zeros(is_tissue.shape, int)
    for tile in tiles_over(is_tissue, side):
        assert max(tile.width, tile.height) <= side
        covered[tile.slices] += 1
    assert (is_tissue <= covered).all()
    assert covered.max() <= 1


def scored(folder, pixels, scanned_at=1, annotations=(), workers=1):
    labelling = Labelling(codes={"other": 0, "steatosis": 1}, mask_labels={}, point_radius=1)
    weights = random_model(folder / "m")
    step = Step(weights=weights, classes=NAMES, labelling=labelling if annotations else None)
    image = png(folder / "a.png", pixels)
    source = Source(image=image, scanned_at=scanned_at, annotations=annotations)
    score(ScoringOrder(source=source, pixel_size=1, steps=[step]), folder, workers)
    return json.loads((folder / "counts.json").read_text())


def island():
    pixels = np.full((1600, 2000, 3), GLASS, np.uint8)
    pixels[240:480, 1120:1440] = noise(320, 240)
    return pixels


def test_glass_is_skipped_and_only_tissue_is_measured(tmp_path):
    (background, artefact, usable), classes = scored(tmp_path, island())["pixels"]
    assert (background + usable, artefact, sum(classes)) == (1600 * 2000, 0, usable)
    assert usable == 240 * 320
    _, windows = maps_of(Slide(tmp_path / "a.png", 1), [])
    assert windows == [Window(1024, 0, 512, 512)]


def test_outlines_are_valid_and_lie_on_the_full_size_image(tmp_path):
    counts = scored(tmp_path, island(), scanned_at=0.5)["pixels"]
    areas = {}
    for own in json.loads((tmp_path / "outlines.geojson").read_text())["features"]:
        name = own["properties"]["classification"]["name"]
        areas.setdefault(name, []).append(shapely.geometry.shape(own["geometry"]))
    assert shapely.total_bounds(areas["tissue"]) == pytest.approx([1120, 240, 1440, 480], abs=8)
    assert shapely.is_valid(areas["steatosis"]).all()
    assert shapely.area(areas["steatosis"]).sum() == pytest.approx(4 * counts[1][1], rel=0.05)


def test_annotations_on_skipped_glass_count_as_missed(tmp_path):
    shapes = (
        ("steatosis", shapely.box(0, 1000, 50, 1010)),
        ("other", shapely.box(1120, 240, 1440, 480)),
    )
    counts = scored(tmp_path, island(), annotations=[geojson(tmp_path / "a.json", *shapes)])
    assert counts["confusions"] == [None, [counts["pixels"][1], [500, 0]]]


@pytest.mark.parametrize("shape", [(1, 1), (3, 70_000), (300, 300)])
def test_a_blank_image_of_any_shape_has_no_tissue(tmp_path, shape):
    counts = scored(tmp_path, np.full((*shape, 3), GLASS, np.uint8))
    assert counts["pixels"] == [[shape[0] * shape[1], 0, 0], [0, 0]]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_model_file_runs_no_code(tmp_path):
    (tmp_path / "m.safetensors").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    with pytest.raises(UserError, match="no model that raterflow saved"):
        network.load(tmp_path / "m.safetensors")
    assert not (tmp_path / "ran").exists()


@pytest.mark.usefixtures("in_full_precision")
def test_a_model_of_format_1_still_predicts_the_same(tmp_path):
    """Never regenerate model_format_1.json. It has the file's names and shapes, and its answers."""
    stored = json.loads(Path(__file__).with_name("model_format_1.json").read_text())
    tensors = {name: seeded_tensor(name, shape) for name, shape in stored["shapes"].items()}
    save_file(tensors, tmp_path / "m", stored["metadata"])
    image = np.random.RandomState(1).randint(0, 256, (176, 176, 3), np.uint8)
    found = Predictor(tmp_path / "m").classes(image)
    expected = [list(map(int, row)) for row in stored["classes"]]
    assert (found != expected).sum() <= 2  # Ties, which rounding decides.
