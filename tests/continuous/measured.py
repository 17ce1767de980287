"""Continuous ratings for tests, and short ways to fit them."""

import numpy as np
import polars as pl

from raterflow.ratings.continuous.fitting import job, quantities
from raterflow.ratings.continuous.plan import plan_fits, plan_scale
from raterflow.ratings.continuous.summary import summarise
from raterflow.ratings.ordinal.fitting.sampler import Effort
from raterflow.ratings.table import IDENTITY, SCHEMA
from raterflow.study.schema import Study
from raterflow.toolchain.compile import executable_for


def study_of(covariates=(), **scale):
    section = {
        "file": "ratings.csv",
        "columns": {"item": "item"},
        "scales": {"y": {"type": "continuous"} | scale},
        "unnamed_raters": "same",
        "covariates": dict(covariates),
    }
    return Study.model_validate({"ratings": section})


def table_of(frame):
    """From the columns item and value, and any of the others."""
    defaults = {"scale": "y", "visit": "", "rater": "", "read": "", "repeat": 0, "role": "reader"}
    filled = {name: pl.lit(value) for name, value in defaults.items()}
    filled |= {"patient": pl.col("item"), "low": pl.lit(None), "high": pl.lit(None)}
    frame = frame.with_columns(**{n: v for n, v in filled.items() if n not in frame.columns})
    return frame.cast(dict(SCHEMA)).filter(pl.col("value").is_not_nan()).sort(IDENTITY)


def from_array(values, **by_item):
    """From items by raters, or items by raters by reads. NaN is missing."""
    values = np.atleast_3d(values)
    item, rater, read = np.indices(values.shape).reshape(3, -1)
    columns = {"item": item, "rater": np.array(list("ABCDEFGHIJKLMNOP"))[rater], "read": read + 1}
    columns |= {name: np.asarray(own)[item] for name, own in by_item.items()}
    return table_of(pl.DataFrame(columns | {"value": values.ravel().astype(float)}))


def public(shared_data, name, **only):
    frame = pl.read_csv(shared_data / "continuous" / name / "data.csv", infer_schema_length=None)
    frame = frame.filter(**only) if only else frame
    return table_of(frame.rename({"subject": "item", "replicate": "read"}, strict=False))


def planned(table, study):
    return plan_scale(table.filter(role="reader"), study, "y")


def draws_of(table, method, draws=1_000, covariates=(), **scale):
    """Parameters and reported quantities, by a route that needs no compiler."""
    model = planned(table, study_of(covariates, models=[method], **scale)).models[method]
    effort = Effort(job.EFFORT[model.route].warmup, draws, 1)
    found = quantities.in_users_units(
        job.draw(model, effort, np.random.default_rng(1)), model.readings
    )
    return found | quantities.reported(model, found)


def tables_of(table, study, folder):
    fits = []
    for plan in plan_fits(table, study):
        (own := folder / plan.method).mkdir(parents=True)
        stan = b'"route":"stan"' in plan.model_input
        job.fit(plan.model_input, executable_for("continuous") if stan else None, own, 1, print)
        fits.append((plan, own))
    return summarise(table, study, fits)
