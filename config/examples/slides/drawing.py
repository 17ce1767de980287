"""Simulated biopsies, whose every region is known. They are far easier than real tissue."""

from dataclasses import dataclass, field

import cv2
import numpy as np
import shapely
from shapely import affinity

WIDTH, HEIGHT, PIXEL_SIZE = 768, 384, 2.0
STAGES = 5
GLASS, FAT = (243, 241, 244), (240, 238, 242)
CYTOPLASM = {"H&E": (222, 140, 180), "trichrome": (200, 95, 115)}
NUCLEUS, LYMPHOCYTE, BALLOON, COLLAGEN = (
    (120, 70, 150),
    (60, 35, 120),
    (238, 205, 222),
    (80, 110, 190),
)


@dataclass
class Biopsy:
    image: np.ndarray
    regions: list = field(default_factory=list)
    """Labels and shapes. Where two overlap, the smaller counts."""
    stages: list = field(default_factory=list)
    """The stage and the shape of each patch of fibrosis."""


def draw_biopsy(rng, stain, fat=0.1, stage=2.0):
    """`fat` is about the share of steatosis, and `stage` the mean over the patches of fibrosis."""
    biopsy = Biopsy(np.full((HEIGHT, WIDTH, 3), GLASS, np.uint8))
    along = np.linspace(110, WIDTH - 110, 12)
    wave = HEIGHT / 2 + 40 * np.sin(along / 150 + rng.uniform(0, 6))
    core = shapely.LineString(np.c_[along, wave]).buffer(rng.uniform(80, 95))
    _fill(biopsy.image, core, CYTOPLASM[stain])
    _dots(biopsy.image, rng, core, 0.004, 2, NUCLEUS)
    ends = along[[0, -1]] + rng.uniform(-20, 20, 2)
    fold = shapely.LineString([(x := rng.uniform(*ends), 0), (x + rng.uniform(-60, 60), HEIGHT)])
    fold = fold.buffer(rng.uniform(7, 13)) & core
    blur = shapely.Point(rng.choice(np.c_[along, wave])).buffer(rng.uniform(25, 45)) & core
    artefact = fold | blur
    usable = core - artefact
    if stain == "H&E":
        _features(biopsy, rng, usable, fat)
    else:
        _fibrosis(biopsy, rng, usable, stage)

    image = biopsy.image + rng.normal(0, 7, biopsy.image.shape) * mask_of(core)[..., None]
    image = np.where(mask_of(fold)[..., None], image**2 / 330, image)
    image = np.where(mask_of(blur)[..., None], cv2.GaussianBlur(image, (0, 0), 4), image)
    strength = rng.lognormal(0, 0.1) * rng.lognormal(0, 0.04, 3)
    biopsy.image = (255 * (image.clip(1, 255) / 255) ** strength).astype(np.uint8)
    glass = shapely.box(0, 0, WIDTH, HEIGHT) - core
    biopsy.regions += [("background", glass), ("artefact", artefact), ("tissue", usable)]
    return biopsy


def mask_of(shape):
    return shapely.contains_xy(shape, np.arange(WIDTH) + 0.5, np.arange(HEIGHT)[:, None] + 0.5)


def _features(biopsy, rng, usable, fat):
    free = usable
    for label, count, radii in (
        ("inflammation", rng.integers(1, 5), (12, 20)),
        ("ballooning", rng.integers(2, 10), (9, 13)),
        ("steatosis", int(fat * usable.area / 200), (5, 11)),
    ):
        for spot, rest in _placed(rng, free, count, radii):
            free = rest
            biopsy.regions.append((label, spot))
            if label == "inflammation":
                _dots(biopsy.image, rng, spot, 0.09, 1, LYMPHOCYTE)
            else:
                _fill(biopsy.image, spot, FAT if label == "steatosis" else BALLOON)
            if label == "ballooning":
                _dots(biopsy.image, rng, spot.buffer(-5), 0.03, 1, NUCLEUS)
    biopsy.regions.append(("normal", usable))


def _fibrosis(biopsy, rng, usable, stage):
    """The higher a patch's stage, the more of it is fibre, in thicker bands."""
    for spot, _ in _placed(rng, usable, 14, (15, 24)):
        own = int(np.clip(np.rint(rng.normal(stage, 0.5)), 0, STAGES - 1))
        rows, columns = np.nonzero(mask_of(spot))
        angle, period = rng.uniform(0, np.pi), 4 + 2 * own
        across = (rows * np.cos(angle) + columns * np.sin(angle)) / period % 1
        is_fibre = across < 0.2 + 0.17 * own
        biopsy.image[rows, columns] = np.where(is_fibre[:, None], COLLAGEN, (185, 195, 230))
        biopsy.regions.append(("fibrosis", spot))
        biopsy.stages.append((own, spot))
    biopsy.regions.append(("parenchyma", usable))


def _placed(rng, free, count, radii):
    """Up to `count` ovals that lie in `free` and apart, each with the space that is then left."""
    for _ in range(count):
        radius = rng.uniform(*radii)
        centres = _points_in(rng, free, 100)
        roomy = centres[
            shapely.distance(shapely.points(centres), free.boundary) > 1.15 * radius + 1
        ]
        if len(roomy):
            disc = shapely.Point(roomy[0]).buffer(radius, quad_segs=6)
            spot = affinity.scale(disc, *rng.uniform(0.85, 1.15, 2))
            free = free - spot
            yield spot, free


def _points_in(rng, shape, tries):
    points = rng.uniform(shape.bounds[:2], shape.bounds[2:], (tries, 2))
    return points[shapely.contains_xy(shape, *points.T)]


def _dots(image, rng, shape, density, radius, colour):
    for centre in _points_in(rng, shape, int(density * shape.envelope.area) + 2):
        cv2.circle(image, centre.astype(int).tolist(), radius, colour, -1)


def _fill(image, shape, colour):
    left, top, right, bottom = np.clip(shape.bounds, 0, (WIDTH, HEIGHT) * 2).astype(int)
    xs, ys = np.arange(left, min(right + 1, WIDTH)), np.arange(top, min(bottom + 1, HEIGHT))
    inside = shapely.contains_xy(shape, xs + 0.5, ys[:, None] + 0.5)
    image[top : top + len(ys), left : left + len(xs)][inside] = colour
