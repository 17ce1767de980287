"""Writes the simulated trial beside it: `python config/examples/trial/simulate.py`."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtri

from raterflow.ratings.simulate import hedged

SCREENED, READERS = 420, ("A", "B", "C")
SHARES = {
    "fibrosis": (0.08, 0.17, 0.3, 0.3, 0.15),
    "steatosis": (0.03, 0.3, 0.42, 0.25),
    "inflammation": (0.03, 0.37, 0.45, 0.15),
    "ballooning": (0.12, 0.43, 0.45),
}
EFFECTS = {"fibrosis": -0.45, "steatosis": -0.5, "inflammation": -0.4, "ballooning": -0.5}
"""Of the drug, in SDs of the screened patients' severity."""
CHANGE_SD, NOISE_SD, SEVERITY = 0.4, 0.55, np.array([0, 0.15, -0.15])

rng = np.random.default_rng(8)
on_drug, activity = rng.random(SCREENED) < 0.5, rng.standard_normal(SCREENED)
labels = {}
for scale, shares in SHARES.items():
    before = 0.6 * activity + 0.8 * rng.standard_normal(SCREENED)
    after = before + EFFECTS[scale] * on_drug + rng.normal(0, CHANGE_SD, SCREENED)
    scores = rng.normal(np.array([before, after])[..., None] + SEVERITY, NOISE_SD)
    stage = np.digitize(scores, ndtri(np.cumsum(shares)[:-1]))
    rate = 0.2 * (scale == "fibrosis")
    labels[scale] = hedged(stage, np.array(0.5), rate * (stage > 0), rate * (stage < 4), rng)

# Reader A screens, and takes a bridge as its higher stage.
fibrosis, *others = ((label[0, :, 0] + 1) // 2 for label in labels.values())
enrolled = np.isin(fibrosis, (2, 3)) & (sum(others) >= 4) & (np.min(others, axis=0) >= 1)
stays = enrolled & (rng.random(SCREENED) > 0.08)
ids = np.array([f"P{number:03}" for number in range(1, SCREENED + 1)])
rows = [
    {"patient": ids[patient], "visit": visit, "pathologist": reader}
    | {
        scale: "-".join(map(str, sorted({own // 2, (own + 1) // 2})))
        for scale, own in ((scale, labels[scale][when, patient, place]) for scale in SHARES)
    }
    for patient in range(SCREENED)
    for when, visit in enumerate(("baseline", "week 48")[: 1 + stays[patient]])
    for place, reader in enumerate(READERS)
]
pl.DataFrame(rows).write_csv(Path(__file__).with_name("ratings.csv"))
arms = {"patient": ids, "arm": np.where(on_drug, "drug", "placebo")}
arms["diabetes"] = np.where(rng.random(SCREENED) < 0.6, "yes", "no")
pl.DataFrame(arms).filter(enrolled).write_csv(Path(__file__).with_name("patients.csv"))
