"""Small trials in files, and their tables."""

import numpy as np
import polars as pl

from raterflow.inputs import read_inputs
from raterflow.ratings.ordinal.fitting.job import fit
from raterflow.ratings.ordinal.summary.stored import treatments
from raterflow.study.load import parse_study
from raterflow.trial.model import plan_fits
from raterflow.trial.tables import trial_tables

COLUMNS = ["patient", "arm", "visit", "rater", "stage"]


def trial_study(folder, rows, columns=COLUMNS, ratings=(), **trial):
    frame = pl.DataFrame([[str(cell) for cell in row] for row in rows], columns, orient="row")
    frame.write_csv(folder / "ratings.csv")
    ids = {name: name for name in ("patient", "visit", "rater", "read") if name in columns}
    section = {"file": "ratings.csv", "columns": ids, "scales": {"stage": {"levels": [*"01234"]}}}
    settings = {"arm": "arm", "control": "placebo", "visits": ["before", "after"]} | trial
    return parse_study({"ratings": section | dict(ratings), "trial": settings}, folder)


def tables_of(study, executable=None, folder=None):
    """With an executable, the treatment effects are fitted too."""
    inputs = read_inputs(study)
    table, fits = inputs.ratings.table, []
    if executable:
        for n, plan in enumerate(plan_fits(table, inputs.frames["patients"], study, study.trial)):
            (own := folder / f"fit {n}").mkdir()
            fit(plan.model_input, executable, own, 2, lambda _: None)
            fits.append((plan, own))
    return trial_tables(table, inputs.frames, treatments(fits), study, study.trial)


def simulated_rows(patients=60, raters="AB", effect=-0.8, seed=1, bridges=0.0):
    rng = np.random.default_rng(seed)
    rows = []
    for patient in range(patients):
        arm, severity = ("placebo", "drug")[patient % 2], rng.normal(2.2, 0.9)
        later = severity + effect * (arm == "drug") + rng.normal(0, 0.4)
        for visit, true in {"before": severity, "after": later}.items():
            for rater in raters:
                stage = int(np.clip(round(rng.normal(true, 0.5)), 0, 4))
                label = f"{stage}-{stage + 1}" if stage < 4 and rng.random() < bridges else stage
                rows.append([f"p{patient}", arm, visit, rater, label])
    return rows
