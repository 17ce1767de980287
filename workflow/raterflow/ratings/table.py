"""The long table of ratings that every reader produces and every later stage takes.

Ids are text, and empty where the study has no such column, except that `patient` then repeats
`item`. `low` and `high` count the scale's levels from 0; a bridge has `high = low + 1`. A
continuous scale has `value` instead. `repeat` counts from 0, in order of value, the ratings that
share all their ids: declared repeats, or an item's ratings where no rater is named.

A study with conditions adds the text column `condition`, and each covariate adds `covariate:NAME`,
a Float64 or a String. Every reader's rating has them. That of a reference or a model may have an
empty condition and null covariates. A `reference` that the study names is spelt alike in both.
"""

import polars as pl

ITEM = ["patient", "visit", "item"]
IDENTITY = ["scale", *ITEM, "rater", "read", "repeat"]
COVARIATE_PREFIX = "covariate:"

SCHEMA = pl.Schema(
    {
        "scale": pl.String(),
        "patient": pl.String(),
        "visit": pl.String(),
        "item": pl.String(),
        "rater": pl.String(),
        "read": pl.String(),
        "repeat": pl.Int32(),
        "role": pl.String(),
        "low": pl.Int16(),
        "high": pl.Int16(),
        "value": pl.Float64(),
    }
)

IS_BRIDGE = pl.col("high") > pl.col("low")


def readers_of(ratings: pl.DataFrame, scale: str) -> pl.DataFrame:
    """One scale's ratings by readers: references and models stay out of their reliability."""
    return ratings.filter(pl.col("scale") == scale, pl.col("role") == "reader")
