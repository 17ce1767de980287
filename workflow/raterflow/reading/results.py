"""What reading gives: the ratings, and the account of every cell."""

from dataclasses import dataclass

import polars as pl

LEDGER = pl.Schema(
    dict.fromkeys(("file", "sheet", "scale", "rater", "status", "reason"), pl.String())
    | {"cells": pl.Int64()}
)
REPAIRS = pl.Schema(
    {"file": pl.String(), "sheet": pl.String(), "row": pl.Int64()}
    | dict.fromkeys(("column", "value", "read_as", "reason"), pl.String())
)


@dataclass(frozen=True)
class Ratings:
    table: pl.DataFrame
    """The long table of `ratings.table.SCHEMA`, sorted by identity."""
    ledger: pl.DataFrame
    """How many rating cells were used, and how many excluded and why."""
    repairs: pl.DataFrame
    """Cells that were restored, or merged with another spelling."""
