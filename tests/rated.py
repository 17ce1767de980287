"""Ratings tables and studies for the tests of agreement and of the data checks."""

import numpy as np
import polars as pl

from raterflow.ratings.table import IDENTITY, SCHEMA
from raterflow.study.schema import Study


def study_of(levels=range(5), kind="ordinal", interval=0.95, more_scales=(), **ratings):
    scales = {"stage": {"levels": list(levels), "type": kind}} | dict(more_scales)
    section = {"file": "ratings.csv", "columns": {"item": "item"}, "scales": scales} | ratings
    return Study.model_validate({"ratings": section, "interval": interval})


def table_of(ratings):
    """Completes a frame that has at least `item` and `low`."""
    ratings = pl.DataFrame(ratings)
    blank = pl.lit("")
    defaults = {"scale": pl.lit("stage"), "patient": pl.col("item"), "role": pl.lit("reader")}
    defaults |= {"visit": blank, "rater": blank, "read": blank}
    defaults |= {"high": pl.col("low"), "value": pl.lit(None)}
    return (
        ratings.with_columns(**{k: v for k, v in defaults.items() if k not in ratings.columns})
        .sort("low", "high")
        .with_columns(repeat=pl.int_range(pl.len()).over(IDENTITY[:-1]))
        .select(SCHEMA.names())
        .cast(SCHEMA)
        .sort(IDENTITY)
    )


def table_of_columns(**raters):
    """From each rater's scores of the same items, with None where one is missing."""
    rows = [
        {"item": f"{item:04}", "rater": rater, "low": int(score)}
        for rater, scores in raters.items()
        for item, score in enumerate(scores)
        if score is not None
    ]
    return table_of(rows)


def public(shared_data, path, levels, **renamed):
    """A public data set's ratings."""
    frame = pl.read_csv(shared_data / "ordinal" / path, infer_schema=False).rename(renamed)
    positions = {str(level): position for position, level in enumerate(levels)}
    return table_of(frame.with_columns(low=pl.col("rating").replace_strict(positions)))


def one(frame, **keys):
    """The only row with these keys; the other keys of a row for everyone are empty."""
    wanted = {key: "" for key in ("visit", "rater", "versus", "read") if key in frame.columns}
    wanted |= {"weights": "none"} if "weights" in frame.columns else {}
    wanted |= {"comparison": "inter"} if "comparison" in frame.columns else {}
    found = frame.filter(**(wanted | keys))
    assert found.height == 1, found
    return found.row(0, named=True)


def noisy(rng, truth, noise=0.6, levels=5):
    return np.clip(np.rint(truth + rng.normal(0, noise, len(truth))), 0, levels - 1).astype(int)
