"""Continuous ratings for tests, and short ways to fit them."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from report.made_up import Case, unmodelled_tables

from raterflow.ratings import families
from raterflow.ratings.continuous.fitting import job, quantities
from raterflow.ratings.continuous.plan import plan_scale
from raterflow.ratings.continuous.summary import summarise
from raterflow.ratings.table import COVARIATE_PREFIX, IDENTITY, SCHEMA
from raterflow.study.schema import Study
from raterflow.toolchain.compile import executable_for

TAILS = [0.5, 0.025, 0.975]


def study_of(table, **scale):
    covariates = {
        name.removeprefix(COVARIATE_PREFIX): "numeric" if dtype.is_float() else "categorical"
        for name, dtype in table.schema.items()
        if name.startswith(COVARIATE_PREFIX)
    }
    section = {
        "file": "ratings.csv",
        "columns": {"item": "item"},
        "scales": {"y": {"type": "continuous"} | scale},
        "unnamed_raters": "same" if (table["read"] != "").all() else "different",
        "covariates": covariates,
        "roles": dict(table.filter(pl.col("role") != "reader").select("rater", "role").rows()),
    }
    return Study.model_validate({"ratings": section})


def table_of(frame):
    """From the columns item and value, and any of the others."""
    defaults = {"scale": "y", "visit": "", "rater": "", "read": "", "repeat": 0, "role": "reader"}
    filled = {name: pl.lit(value) for name, value in defaults.items()}
    filled |= {"patient": pl.col("item"), "low": pl.lit(None), "high": pl.lit(None)}
    frame = frame.with_columns(**{n: v for n, v in filled.items() if n not in frame.columns})
    return frame.cast(dict(SCHEMA)).filter(pl.col("value").is_not_nan()).sort(IDENTITY)


def from_array(values, patient=None, **covariates):
    """From items by raters, or items by raters by reads. NaN is missing."""
    values = np.atleast_3d(values)
    item, rater, read = np.indices(values.shape).reshape(3, -1)
    columns = {"item": item, "rater": np.array(list("ABCDEFGHIJKLMNOP"))[rater], "read": read + 1}
    columns |= {COVARIATE_PREFIX + name: own[item] for name, own in covariates.items()}
    columns |= {} if patient is None else {"patient": patient[item]}
    return table_of(pl.DataFrame(columns | {"value": values.ravel().astype(float)}))


def normal_readings(items, raters, reads=1, missing=0.0, occasion=0.0, seed=1):
    """Simulated around 50. The SDs: items 8, raters 2, item x rater 2 and errors 3."""
    rng = np.random.default_rng(seed)
    values = rng.normal(50, 8, (items, 1, 1)) + rng.normal(0, 2, (raters, 1))
    values = values + rng.normal(0, 2, (items, raters, 1))
    values = values + rng.normal(0, occasion, (items, 1, reads))
    values += rng.normal(0, 3, values.shape)
    return np.where(rng.random(values.shape) < missing, np.nan, values)


def planned(table, **scale):
    return plan_scale(table.filter(role="reader"), study_of(table, **scale), "y")


def model_of(table, method, **scale):
    return planned(table, models=[method], **scale).models[method]


def sampled(model, draws=1_000, route=None):
    """The parameters, standardised, by the model's own route or by another."""
    model, rng = replace(model, route=route or model.route), np.random.default_rng(1)
    effort = replace(job.EFFORT[model.route], draws=draws)
    if model.route != "stan":
        return job.draw(model, effort, rng)
    with tempfile.TemporaryDirectory() as folder:
        return job.draw_by_stan(model, effort, rng, executable_for("continuous"), Path(folder), 1)[
            0
        ]


def draws_of(table, method, draws=1_000, route=None, **scale):
    """Parameters and reported quantities, in the table's own unit."""
    model = model_of(table, method, **scale)
    found = quantities.in_users_units(sampled(model, draws, route), model.readings)
    return found | quantities.reported(model, found)


def unfitted_tables(table, **scale):
    """The tables that need no fit."""
    return summarise(table, study_of(table, **scale), [])


def fitted_tables(table, study, folder):
    fits = [(plan, folder / plan.method) for plan in families.plan_fits(table, study)]
    for plan, own in fits:
        own.mkdir(parents=True)
        program = families.needs(plan, study)["program"]
        job.fit(plan.model_input, program and executable_for(program), own, 1, lambda _: None)
    return families.summarise(table, study, fits)


def case_of(table, folder, **scale):
    """A study with real fits, ready for its report."""
    study = study_of(table, **scale)
    tables = fitted_tables(table, study, folder / "fits")
    return Case(study, table, tables | unmodelled_tables(table, study))
