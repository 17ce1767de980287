"""Gives each reader's rating a value of each covariate."""

from dataclasses import replace

import polars as pl

from raterflow.ratings.table import COVARIATE_PREFIX, ITEM
from raterflow.reading.ids import once_a_row, spelt_as
from raterflow.reading.labels import MISSING
from raterflow.reading.problems import Problems
from raterflow.reading.stack import DESCRIBES, Stack
from raterflow.reading.values import IS_USED, numbers_of
from raterflow.study.schema import RatingsSection, Scale
from raterflow.study.text import fold, quote, some

MOST_CATEGORIES = 50
_NEEDS_ONE = IS_USED & (pl.col("role") == "reader")


def settle_covariates(stack: Stack, section: RatingsSection, problems: Problems) -> pl.DataFrame:
    """The stack's cells with typed covariates, less the rows that held nothing else."""
    if not section.covariates:
        return stack.cells
    rated = pl.col("patient").is_in(pl.col("patient").filter(IS_USED).implode())
    describes = pl.col("reason").eq_missing(DESCRIBES)
    stack = replace(stack, cells=stack.cells.filter(~describes | rated))
    columns = [_covariate(stack, name, section, problems) for name in section.covariates]
    return stack.cells.with_columns(columns).filter(~describes)


def _covariate(stack: Stack, name: str, section: RatingsSection, problems: Problems) -> pl.Series:
    covariate, column = section.covariates[name], COVARIATE_PREFIX + name
    source = section.covariate_id(name) or column
    counts = IS_USED | pl.col("reason").eq_missing(DESCRIBES)
    text = pl.when(counts & (pl.col(source) != "")).then(source)
    cells = stack.cells.select("slot", "row", "reason", "role", *ITEM, text=text)
    distinct = cells.select("slot", "text").drop_nulls().unique()
    if covariate.type == "numeric":
        meanings = _numbers(distinct, stack, section)
    else:
        missing = {*MISSING, *map(fold, section.missing)} if source == column else set()
        codes = [text for text in distinct["text"].unique() if fold(text) in missing]
        value = pl.when(~pl.col("text").is_in(codes)).then("text")
        meanings = distinct.with_columns(value=value, problem=pl.lit(None, pl.String))
    cells = _filled(cells.join(meanings, on=["slot", "text"], how="left", maintain_order="left"))

    gap = (
        pl.when(pl.col("text").is_null())
        .then(pl.lit("there is a rating, but no value"))
        .otherwise(pl.format("'{}' is a code for a missing value", "text"))
    ) + (
        f" of the covariate {quote(name)}. Fill it in, leave the rows out with `exclude`, or "
        "remove the covariate."
    )
    problem = pl.coalesce("problem", pl.when(_NEEDS_ONE, pl.col("value").is_null()).then(gap))
    bad = cells.with_columns(problem=problem).drop_nulls("problem")
    stack.complain(problems, "covariates", once_a_row(stack, bad), source)

    values = cells.filter(_NEEDS_ONE)["value"].drop_nulls().unique().sort()
    if len(values) == 1:
        problems.add(
            "covariates",
            f"The covariate {quote(name)} is {quote(str(values[0]).removesuffix('.0'))} for every "
            "rating, so its effect cannot be estimated. Remove it.",
        )
    if covariate.type == "categorical" and len(values) > MOST_CATEGORIES:
        problems.add(
            "covariates",
            f"The covariate {quote(name)} has {len(values):,} categories "
            f"({some(map(quote, values), 5)}), past the limit of {MOST_CATEGORIES}. Group them, "
            "or give it `type: numeric`.",
        )
    if covariate.reference:
        setting = f"covariates.{name}.reference"
        cells = cells.with_columns(spelt_as(covariate.reference, values, setting, problems))
    return cells["value"].alias(column)


def _numbers(distinct: pl.DataFrame, stack: Stack, section: RatingsSection) -> pl.DataFrame:
    advice = "Correct it, or give the covariate `type: categorical`."
    frames = numbers_of(distinct, stack.slots, Scale(type="continuous"), section, ratings=False)
    if not frames:
        return distinct.with_columns(
            value=pl.lit(None, pl.Float64), problem=pl.lit(None, pl.String)
        )
    return pl.concat(frames).select(
        "slot",
        "text",
        value=pl.when(IS_USED).then("value"),
        problem=pl.col("problem").str.replace(r"Correct it, or list it in the scale's .*$", advice),
    )


def _filled(cells: pl.DataFrame) -> pl.DataFrame:
    """Gaps take the value of their patient, visit or item: the widest that never has two."""
    given = pl.col("value").drop_nulls()
    if not cells.select((_NEEDS_ONE & pl.col("value").is_null()).any()).item():
        return cells
    for depth in range(1, len(ITEM) + 1):
        unit = ITEM[:depth]
        known = cells.drop_nulls(unit).group_by(unit).agg(values=given.n_unique())
        if not (known["values"] > 1).any():
            return cells.with_columns(pl.col("value").fill_null(given.first().over(unit)))
    return cells
