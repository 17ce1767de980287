"""What reading gives: the ratings, and the account of every cell."""

from dataclasses import dataclass
from typing import get_args

import pandera.polars as pa
import polars as pl

from raterflow.ratings.table import IDENTITY, SCHEMA
from raterflow.study.schema import Role
from raterflow.study.settings import MAX_LEVELS

LEDGER = pl.Schema(
    dict.fromkeys(("file", "sheet", "scale", "rater", "status", "reason"), pl.String())
    | {"cells": pl.Int64()}
)
REPAIRS = pl.Schema(
    {"file": pl.String(), "sheet": pl.String(), "row": pl.Int64()}
    | dict.fromkeys(("column", "value", "read_as", "reason"), pl.String())
)
_RATING = ("low", "high", "value")


def _table(
    description: str, types: pl.Schema, keys: list[str], **checks: pa.Check
) -> pa.DataFrameSchema:
    columns = {
        name: pa.Column(dtype, checks.get(name), nullable=types is SCHEMA and name in _RATING)
        for name, dtype in types.items()
    }
    return pa.DataFrameSchema(
        columns, description=description, unique=keys, strict=True, ordered=True
    )


TABLES = {
    "ratings": _table(
        "One row a rating. `low` and `high` count levels from 0, and differ by one for a bridge.",
        SCHEMA,
        IDENTITY,
        repeat=pa.Check.ge(0),
        role=pa.Check.isin(get_args(Role)),
        low=pa.Check.in_range(0, MAX_LEVELS - 1),
        high=pa.Check.in_range(0, MAX_LEVELS - 1),
    ),
    "ledger": _table(
        "How many rating cells were used, and how many were excluded and why.",
        LEDGER,
        LEDGER.names()[:-1],
        status=pa.Check.isin(["used", "excluded"]),
        cells=pa.Check.ge(1),
    ),
    "repairs": _table(
        "Bridges restored from dates, and ids merged with another spelling.",
        REPAIRS,
        REPAIRS.names(),
    ),
}


@dataclass(frozen=True)
class Ratings:
    table: pl.DataFrame
    """Sorted by identity."""
    ledger: pl.DataFrame
    repairs: pl.DataFrame
    unused_columns: tuple[str, ...] = ()
    """For each table with columns that the study does not name, a line that lists them."""
