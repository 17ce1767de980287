"""Writes the simulated tables beside it: `python config/examples/outcomes/simulate.py`."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtr

PATIENTS, CUTS = 240, np.array([0.5, 1.5, 2.5, 3.5])
EFFECT, CHANGE_SD, SPREAD = -0.25, 0.35, 0.6
"""In stages: the drug's, patients' own changes, and the spread within a biopsy."""

rng = np.random.default_rng(9)
ids = np.array([f"P{number:03}" for number in range(1, PATIENTS + 1)])
on_drug = np.arange(PATIENTS) % 2 == 0
before = rng.normal(2.6, 0.6, PATIENTS)
change = EFFECT * on_drug + rng.normal(0, CHANGE_SD, PATIENTS)
patients = {"patient": ids, "arm": np.where(on_drug, "drug", "placebo")}
patients["progressed"] = np.where(rng.normal(before + change, 0.3) > 3.4, "yes", "no")

slides, readings = [], []
for visit, stage in {"baseline": before, "week 48": before + change}.items():
    fractions = np.diff(
        ndtr((CUTS - rng.normal(stage, 0.1)[:, None]) / SPREAD), prepend=0, append=1
    )
    markers = {
        "elf": rng.normal(7 + stage, 0.3),
        "stiffness": np.exp(rng.normal(1 + stage / 2, 0.15)),
    }
    columns = {f"f{n}": fractions[:, n].round(3) for n in range(5)}
    columns |= {name: values.round(1) for name, values in markers.items()}
    slides.append(pl.DataFrame(patients | {"visit": visit} | columns))
    read = np.digitize(rng.normal(stage, 0.45), CUTS)
    readings.append(pl.DataFrame({"patient": ids, "visit": visit, "fibrosis": read}))
lost = pl.col("patient").is_in(ids[rng.random(PATIENTS) < 0.05].tolist()) & (
    pl.col("visit") != "baseline"
)
for name, frames in {"slides": slides, "ratings": readings}.items():
    frame = pl.concat(frames).filter(~lost).sort("patient", "visit")
    frame.write_csv(Path(__file__).with_name(f"{name}.csv"))

# Fibrosis and ballooning drive the hazard. Steatosis and inflammation do not.
fibrosis = (before - before.mean()) / before.std()
ballooning, steatosis, inflammation = rng.standard_normal((3, PATIENTS))
sources = {
    "mean_stage": fibrosis,
    "collagen_area": fibrosis,
    "septal_width": fibrosis,
    "normal_area": -fibrosis,
    "ballooning_area": ballooning,
    "ballooned_cells": ballooning,
    "steatosis_area": steatosis,
    "droplet_size": steatosis,
    "droplet_count": steatosis,
    "lobular_foci": inflammation,
    "portal_area": inflammation,
}
features = {name: np.exp(1 + 0.25 * rng.normal(own, 0.5)).round(2) for name, own in sources.items()}
to_event = rng.exponential(70 * np.exp(-0.7 * fibrosis - 0.35 * ballooning))
followed = rng.uniform(24, 60, PATIENTS)
outcome = {"months": np.minimum(to_event, followed).round(1), "event": 1 * (to_event < followed)}
table = pl.DataFrame({"patient": ids} | outcome | features)
table.write_csv(Path(__file__).with_name("outcomes.csv"))
