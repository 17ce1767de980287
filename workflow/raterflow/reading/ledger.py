"""The account of every rating cell, and the list of those that were repaired."""

import polars as pl

from raterflow.reading.results import LEDGER, REPAIRS
from raterflow.reading.stack import DESCRIBES, Stack
from raterflow.reading.values import IS_USED


def _places(stack: Stack) -> pl.DataFrame:
    rows = [(i, s.sheet.file, s.sheet.name, s.header) for i, s in enumerate(stack.slots)]
    schema = {"slot": pl.Int32, "file": pl.String, "sheet": pl.String, "header": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


def ledger_of(stack: Stack) -> pl.DataFrame:
    keys = LEDGER.names()[:-1]
    return (
        stack.cells.group_by("slot", "scale", "rater", "reason")
        .agg(pl.col("cells").sum())
        .filter(pl.col("reason").ne_missing(DESCRIBES))
        .join(_places(stack), on="slot")
        .with_columns(status=pl.when(IS_USED).then(pl.lit("used")).otherwise(pl.lit("excluded")))
        .fill_null("")
        .group_by(keys)
        .agg(pl.col("cells").sum())
        .sort(keys, descending=[key == "status" for key in keys])
        .cast(LEDGER)
    )


def repairs_of(stack: Stack, merged_ids: pl.DataFrame) -> pl.DataFrame:
    dates = stack.cells.filter(IS_USED, pl.col("restored").is_not_null()).select(
        "slot",
        "row",
        column=pl.lit(None, pl.String),
        value="text",
        read_as="restored",
        reason=pl.lit("turned into a date by a spreadsheet"),
    )
    return (
        pl.concat([dates, merged_ids], how="diagonal")
        .join(_places(stack), on="slot")
        .with_columns(pl.col("column").fill_null(pl.col("header")))
        .select(REPAIRS.names())
        .unique()
        .sort(REPAIRS.names())
        .cast(REPAIRS)
    )
