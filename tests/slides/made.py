"""Small studies of slides, and networks with weights that no library's version can change."""

import json
import zlib

import numpy as np
import polars as pl
import shapely
import torch
import yaml
from PIL import Image

from raterflow.inputs import read_inputs
from raterflow.slides.networks import network
from raterflow.slides.orders import Card
from raterflow.slides.plan import plan_slides
from raterflow.study.load import load_study

PINK, GLASS = (222, 140, 180), (243, 241, 244)
FAT = {"fat": {"classes": ["steatosis"]}}


def noise(width, height, seed=0):
    """Stained all over, and smooth enough for neighbouring pixels to share a class."""
    coarse = np.random.default_rng(seed).normal(PINK, 25, (height // 6 + 2, width // 6 + 2, 3))
    image = Image.fromarray(coarse.clip(0, 255).astype(np.uint8))
    return np.array(image.resize((width, height), Image.Resampling.BICUBIC))


def png(path, pixels, **options):
    Image.fromarray(pixels).save(path, **options)
    return path


def feature(label, shape, **properties):
    named = {"classification": {"name": label}} if label else {}
    geometry = shape and shapely.geometry.mapping(shape)
    return {"type": "Feature", "geometry": geometry, "properties": named | properties}


def geojson(path, *shapes):
    path.write_text(json.dumps([feature(*shape) for shape in shapes]))
    return path


def seeded_tensor(name, shape):
    draws = np.random.RandomState(zlib.crc32(name.encode())).normal(size=shape)
    if len(shape) == 4:
        draws -= draws.mean(axis=(1, 2, 3), keepdims=True)
        return torch.tensor(draws * np.sqrt(2 / np.prod(shape[1:])), dtype=torch.float32)
    return torch.ones(shape) * name.endswith(("weight", "running_var"))


def random_model(path, kind="classes", classes=("other", "steatosis"), pixel_size=1, **card):
    card = {"encoder": "resnet18", "depth": 3} | card
    card = Card(type=kind, classes=classes, pixel_size=pixel_size, **card)
    shapes = {name: own.shape for name, own in network.build(card).state_dict().items()}
    network.save({name: seeded_tensor(name, own) for name, own in shapes.items()}, card, path)
    return path


class SmallStudy:
    """Each patient has one slide, and the first few have annotations."""

    def __init__(self, folder, patients=6, annotated=6, **slides):
        self.folder, self.rows, self.ratings = folder, [], []
        section = {"file": "slides.csv", "pixel_size": 1, "scanned_at": 1, "models": FAT}
        self.settings = {"slides": section | slides}
        for number in range(patients):
            self.add(f"P{number}", is_annotated=number < annotated, stage=number % 3)

    def add(self, patient, is_annotated=False, stage=0, **cells):
        name = f"s{len(self.rows)}"
        png(self.folder / f"{name}.png", noise(64, 48, len(self.rows)))
        row = {"patient": patient, "image": f"{name}.png", "annotations": None}
        if is_annotated:
            row["annotations"] = f"{name}.geojson"
            shapes = ("steatosis", shapely.box(5, 5, 20, 20)), ("other", shapely.box(30, 5, 60, 40))
            geojson(self.folder / row["annotations"], *shapes)
        self.rows.append(row | cells)
        self.ratings.append({"patient": patient, "reader": "A", "grade": stage})

    def with_stage_model(self):
        stage = {"type": "stage", "within": "steatosis", "scale": "grade"}
        self.settings["slides"]["models"] = FAT | {"stage": stage}
        self.settings["ratings"] = {
            "file": "ratings.csv",
            "columns": {"patient": "patient", "rater": "reader"},
            "scales": {"grade": {"levels": [0, 1, 2]}},
        }
        return self

    def write(self):
        pl.DataFrame(self.rows, infer_schema_length=None).write_csv(self.folder / "slides.csv")
        ratings = pl.DataFrame(self.ratings, strict=False, infer_schema_length=None)
        ratings.unique(maintain_order=True).write_csv(self.folder / "ratings.csv")
        (self.folder / "study.yaml").write_text(yaml.safe_dump(self.settings, sort_keys=False))
        return self.folder / "study.yaml"

    def plan(self):
        """As a run would make it, and with its split stored."""
        study = load_study(self.write())
        plan, split = plan_slides(read_inputs(study).slides.cohort, study, study.slides)
        study.output.mkdir(exist_ok=True)
        (study.output / "slide_split.json").write_text(json.dumps(split.record))
        return plan
