"""Train on real liver tiles with the default settings, and compare with a colour threshold.

    python benchmarks/steatosis.py TILES SCRATCH

TILES is a clone of the GitHub repository gabrieleiannace/SteatosisU-UNet. It states no licence, so
keep it, and the model that SCRATCH ends up with, out of this project.
Exits non-zero on a missed target.
"""

import sys
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import polars as pl
from PIL import Image
from scipy.stats import spearmanr
from whole_run import measured_run

import raterflow

DICE, SPEARMAN, MINUTES = 0.85, 0.95, 30
STUDY = """\
slides:
  file: slides.csv
  pixel_size: 0.5
  scanned_at: 0.5  # The tiles do not say. They look like 20x.
  mask_values: {0: other, 255: steatosis}
  models:
    fat: {classes: [steatosis]}
"""
THRESHOLDS = list(product(range(160, 240, 10), (1, 5, 9, 13), (3_000, 10_000, 200_000), (0, 0.6)))
"""Least brightness, width of the opening, largest area and least roundness."""


def main(tiles: Path, scratch: Path) -> None:
    images = sorted(tiles.resolve().glob("*/image/*.png"))
    masks = {str(path): str(path.parents[1] / "manual" / path.name) for path in images}
    cases = [path.name.split("_")[0] for path in images]
    scratch.mkdir(parents=True, exist_ok=True)
    table = {"patient": cases, "image": list(masks), "annotations": list(masks.values())}
    pl.DataFrame(table).write_csv(scratch / "slides.csv")
    (scratch / "study.yaml").write_text(STUDY)
    run = measured_run(scratch / "study.yaml")

    results = raterflow.open_results(scratch / "study.yaml")
    print(f"From the table to the report: {run['wall_s'] / 60:.1f} minutes, {run['mb']:.0f} MB")
    found = results.table("slide_accuracy").filter(part="held out", **{"class": "steatosis"})
    print(network := found.row(0, named=True))

    def pairs(is_held_out: bool) -> list[tuple[np.ndarray, np.ndarray]]:
        names = results.table("slides").filter((pl.col("part") == "held out") == is_held_out)
        return [
            (np.asarray(Image.open(name)).min(axis=2), np.asarray(Image.open(masks[name])) > 0)
            for name in names["slide"]
        ]

    tuning = pairs(is_held_out=False)
    best = max(THRESHOLDS, key=lambda setting: judged(tuning, setting)[0])
    dice, correlation = judged(pairs(is_held_out=True), best)
    print(f"Colour threshold {best}: Dice {dice:.3f}, Spearman {correlation:.3f}")
    is_good = network["dice"] >= max(DICE, dice) and network["spearman"] >= SPEARMAN
    if not (is_good and run["wall_s"] < 60 * MINUTES):
        sys.exit("A target was missed.")


def judged(pairs: list[tuple[np.ndarray, np.ndarray]], setting: tuple) -> tuple[float, float]:
    """Pooled Dice, and the correlation of the tiles' areas."""
    found = ((thresholded(image, *setting), mask) for image, mask in pairs)
    both, predicted, labelled = np.array([((p & m).sum(), p.sum(), m.sum()) for p, m in found]).T
    return 2 * both.sum() / (predicted + labelled).sum(), spearmanr(predicted, labelled).statistic


def thresholded(darkest_channel, brightness, width, largest, roundness) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    white = cv2.morphologyEx((darkest_channel > brightness).view(np.uint8), cv2.MORPH_OPEN, disc)
    outlines, _ = cv2.findContours(white, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    kept = [
        outline
        for outline in outlines
        if 0 < (area := cv2.contourArea(outline)) < largest
        and 4 * np.pi * area >= roundness * cv2.arcLength(outline, True) ** 2
    ]
    return cv2.drawContours(np.zeros_like(white), kept, -1, 1, cv2.FILLED) > 0


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
