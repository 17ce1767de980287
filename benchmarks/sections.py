"""Time whole runs of the planner and of `outcomes`, on simulated input.

    python benchmarks/sections.py

Exits non-zero on a missed target.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from whole_run import measured_run

PATIENTS, FEATURES = 3_000, 200
PLAN = """\
trial:
  plan:
    {icc: 0.7, intra_icc: 0.8, shares: [1, 2, 3, 3, 1], bridge_rate: 0.2, eligible: [2, 3],
     control_response: 0.15, treated_response: 0.35, trials: 2000,
     sizes: [50, 100, 150, 200, 250, 300, 350, 400, 450, 500]}
"""
OUTCOMES = "outcomes: {file: table.csv, endpoints: {death: {time: time, event: event}}}"
TARGETS = {"3 panels x 10 sizes x 2,000 trials": (PLAN, 30), "200 features": (OUTCOMES, 60)}


def outcomes() -> pl.DataFrame:
    """No two times are equal, which is the slowest case."""
    rng = np.random.default_rng(1)
    sources = rng.standard_normal((PATIENTS, 20))
    features = np.exp(rng.normal(sources[:, np.arange(FEATURES) % 20]) / 2)
    to_event, followed = rng.exponential(np.exp(sources[:, 0] / 2)), rng.exponential(1, PATIENTS)
    known = {"patient": range(PATIENTS), "time": np.minimum(to_event, followed)}
    return pl.DataFrame(known | {"event": to_event < followed}).hstack(pl.DataFrame(features))


missed = False
for name, (text, target) in TARGETS.items():
    with tempfile.TemporaryDirectory() as folder:
        outcomes().write_csv(Path(folder, "table.csv"))
        (study := Path(folder, "study.yaml")).write_text(text)
        cost = measured_run(study)
    print(f"{name}: {cost['wall_s']:.0f} s and {cost['mb']:.0f} MB (target {target} s)")
    missed |= cost["wall_s"] > target
sys.exit(missed)
