"""Score a simulated 50,000 x 50,000 slide with raterflow, and with a plain PyTorch tile loop.

    make demo-slides && python benchmarks/whole_slide.py

Both use the demo's H&E network, and skip the same squares of glass.
Exits non-zero on a missed target.
"""

import argparse
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import imagecodecs
import numpy as np
import openslide
import tifffile
import torch
from one_fit import CORES
from PIL import Image
from whole_run import measured_run

import raterflow
from raterflow.slides.grid import Window
from raterflow.slides.networks import network
from raterflow.slides.reading.images import opened
from raterflow.slides.scoring.segmenting import CELL, Segmenter

DEMO = Path(__file__).resolve().parents[1] / "results" / "slides-demo"
WEIGHTS = DEMO / "results" / "models" / "features.safetensors"
PIXEL_SIZE, BATCH, GLASS = 2.0, 8, 242
MOST_MB, LEAST_SPEED_UP = 2_000, 2
STUDY = f"""\
slides:
  file: slides.csv
  pixel_size: {PIXEL_SIZE}
  models:
    features: {{classes: [steatosis, inflammation, ballooning], weights: "{WEIGHTS}"}}
"""


def write_slide(path: Path, side: int, tissue: float) -> None:
    """Four slanting cores, paved with pieces of the demo's slides, as a JPEG pyramid."""
    demos = [np.asarray(Image.open(p))[160:224, 128:640] for p in sorted(DEMO.glob("images/*HE*"))]
    strips = [np.concatenate(demos[n : n + 4]) for n in range(0, 64, 4)]
    textures = [np.full((CELL, CELL, 3), GLASS, np.uint8)]
    textures += [strip[:, x : x + CELL] for strip in strips for x in (0, CELL)]
    rows, columns = np.indices([-(-side // CELL)] * 2)
    is_tissue = (rows + 0.3 * columns) * 4 / len(rows) % 1 < tissue
    chosen = is_tissue * np.random.default_rng(1).integers(1, len(textures), rows.shape)

    @cache
    def encoded(block: bytes, factor: int) -> bytes:
        small = np.array([Image.fromarray(own).reduce(factor) for own in textures])
        cells = small[np.frombuffer(block, np.uint8).reshape(factor, factor)]
        return imagecodecs.jpeg8_encode(cells.swapaxes(1, 2).reshape(CELL, CELL, 3), level=85)

    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for factor in (1, 4, 16):
            count = -(-(side // factor) // CELL)
            padded = np.pad(chosen, (0, 16)).astype(np.uint8)
            corners = (factor * np.array(place) for place in np.ndindex(count, count))
            file.write(
                (
                    encoded(padded[y : y + factor, x : x + factor].tobytes(), factor)
                    for y, x in corners
                ),
                shape=(side // factor, side // factor, 3),
                dtype=np.uint8,
                tile=(CELL, CELL),
                compression="jpeg",
                subfiletype=int(factor > 1),
                resolution=(1e4 / PIXEL_SIZE / factor,) * 2,
                resolutionunit="centimeter",
            )


@torch.no_grad()
def plain_loop(path: Path) -> tuple[int, int]:
    """The squares that it scored, and its pixels of steatosis. It keeps nothing but counts."""
    torch.set_num_threads(CORES)
    with opened(path) as ours:
        cells = Segmenter(ours, PIXEL_SIZE, []).cells(Window(0, 0, *ours.size))
    model, _ = network.load(WEIGHTS)
    slide, fat = openslide.OpenSlide(path), 0
    for start in range(0, len(cells), BATCH):
        regions = (slide.read_region(c[:2], 0, (CELL, CELL)) for c in cells[start : start + BATCH])
        images = torch.from_numpy(np.stack([region.convert("RGB") for region in regions]))
        fat += int((model(network.normalised(images).contiguous()).argmax(1) == 1).sum())
    return len(cells), fat


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=50_000)
    parser.add_argument("--tissue", type=float, default=0.1, help="its share of the slide")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_slide(folder / "slide.tif", options.side, options.tissue)
        (folder / "slides.csv").write_text("patient,image\nP1,slide.tif\n")
        (folder / "study.yaml").write_text(STUDY)
        run = measured_run(folder / "study.yaml")
        results = raterflow.open_results(folder / "study.yaml")
        share = results.table("slide_measures").filter(measure="steatosis_fraction")["value"].item()
        ours = share * results.table("slides")["tissue_mm2"].item() * (1000 / PIXEL_SIZE) ** 2
        started = time.perf_counter()
        cells, theirs = plain_loop(folder / "slide.tif")
        plain = time.perf_counter() - started
    print(f"{cells * CELL**2 / 1e6:.0f} megapixels scored, in {network.precision()}")
    print(f"raterflow, from the table to the report: {run['wall_s']:.0f} s, {run['mb']:.0f} MB")
    print(f"Plain loop: {plain:.0f} s, which is {plain / run['wall_s']:.2f} times as long")
    print(f"Pixels of steatosis: {ours:,.0f} and {theirs:,}")
    if run["mb"] > MOST_MB or plain < LEAST_SPEED_UP * run["wall_s"]:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
