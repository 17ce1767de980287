"""Writes a simulated trial with slides: `python config/examples/slides/simulate.py FOLDER`."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import shapely
from drawing import PIXEL_SIZE, STAGES, draw_biopsy
from PIL import Image

PATIENTS, ANNOTATED, EFFECT = 72, 15, -0.6
READERS = {"Reader A": -0.1, "Reader B": 0.0, "Reader C": 0.15}
"""With how much each overstages."""
FAT_CUTS = (0.05, 0.12, 0.2)


def simulate(folder, seed=10, effect=EFFECT):
    """`truth.csv` has what each slide really holds. The study does not read it."""
    rng, slides, ratings, truths, outcomes = np.random.default_rng(seed), [], [], [], []
    for name in ("images", "annotations"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number in range(PATIENTS):
        patient = {"patient": f"P{number + 1:02}", "arm": ("drug", "placebo")[number % 2]}
        before, fat = rng.uniform(0, 4.3), rng.uniform(0.01, 0.28)
        after = before + effect * (patient["arm"] == "drug") + rng.normal(0, 0.25)
        for visit, stage in {"baseline": before, "week 48": after}.items():
            ids, truth = patient | {"visit": visit}, {}
            for stain in ("H&E", "trichrome"):
                biopsy = draw_biopsy(rng, stain, fat * rng.lognormal(0, 0.15), stage)
                name = f"{patient['patient']}-{visit}-{stain}".replace("&", "").replace(" ", "")
                files = save(biopsy, folder, name, number < ANNOTATED and visit == "baseline")
                slides.append(ids | {"stain": stain} | files)
                truths.append({"slide": files["image"]} | truth_of(biopsy))
                truth |= truths[-1]
            ratings += [ids | {"reader": reader} | rate(rng, truth, reader) for reader in READERS]
        months, end = rng.exponential(60 * np.exp(-0.7 * (before - 2))), rng.uniform(24, 72)
        follow_up = {"months": round(min(months, end), 1), "event": int(months < end)}
        outcomes.append({"patient": patient["patient"]} | follow_up)
    tables = {"slides": slides, "ratings": ratings, "outcomes": outcomes, "truth": truths}
    for name, rows in tables.items():
        pl.DataFrame(rows).write_csv(folder / f"{name}.csv", float_precision=4)
    shutil.copyfile(Path(__file__).with_name("study.yaml"), folder / "study.yaml")


def save(biopsy, folder, name, is_annotated):
    files = {"image": f"images/{name}.jpg", "annotations": None}
    dots_an_inch = (25_400 / PIXEL_SIZE,) * 2
    Image.fromarray(biopsy.image).save(folder / files["image"], quality=90, dpi=dots_an_inch)
    if is_annotated:
        files["annotations"] = f"annotations/{name}.geojson"
        features = [
            {
                "type": "Feature",
                "geometry": shapely.geometry.mapping(shape),
                "properties": {"objectType": "annotation", "classification": {"name": label}},
            }
            for label, shape in biopsy.regions
        ]
        collection = {"type": "FeatureCollection", "features": features}
        (folder / files["annotations"]).write_text(json.dumps(collection))
    return files


def truth_of(biopsy):
    areas = {}
    for label, shape in biopsy.regions:
        areas[label] = areas.get(label, 0) + shape.area
    truth = {"artefact_fraction": areas["artefact"] / (areas["artefact"] + areas["tissue"])}
    if not biopsy.stages:
        measured = ("steatosis", "inflammation", "ballooning")
        return truth | {
            f"{name}_fraction": areas.get(name, 0) / areas["tissue"] for name in measured
        }
    stages, shapes = zip(*biopsy.stages, strict=True)
    shares = np.bincount(stages, shapely.area(shapes), STAGES) / areas["fibrosis"]
    truth |= {f"stage_{stage}_fraction": share for stage, share in enumerate(shares)}
    truth["fibrosis_fraction"] = areas["fibrosis"] / areas["tissue"]
    return truth | {"stage_mean": shares @ np.arange(STAGES)}


def rate(rng, truth, reader):
    """A reader who sees a biopsy near the line between two stages gives a bridge."""
    seen = np.clip(truth["stage_mean"] + READERS[reader] + rng.normal(0, 0.35), 0, STAGES - 1)
    is_torn = abs(seen % 1 - 0.5) < 0.1
    return {
        "fibrosis": f"{int(seen)}-{int(seen) + 1}" if is_torn else str(round(seen)),
        "steatosis": int(np.digitize(truth["steatosis_fraction"] + rng.normal(0, 0.025), FAT_CUTS)),
    }


if __name__ == "__main__":
    simulate(Path(sys.argv[1]))
