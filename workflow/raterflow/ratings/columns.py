"""Shorthand for declaring result tables as Pandera schemas."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandera.polars as pa
import polars as pl


def keys(*names: str) -> dict[str, pa.Column]:
    return {name: pa.Column(pl.String) for name in names}


def numbers(*names: str, nullable: bool = False) -> dict[str, pa.Column]:
    return {name: pa.Column(pl.Float64, nullable=nullable) for name in names}


def counts(*names: str) -> dict[str, pa.Column]:
    return {name: pa.Column(pl.Int64, pa.Check.ge(0)) for name in names}


def table(
    description: str, key: dict[str, pa.Column], values: dict[str, pa.Column]
) -> pa.DataFrameSchema:
    return pa.DataFrameSchema(
        key | values, description=description, unique=list(key), strict=True, ordered=True
    )


def frame_of(schema: pa.DataFrameSchema, rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    """The checked table of these rows. Text that a row lacks is empty, and a number is null."""
    types = {column: spec.dtype.type for column, spec in schema.columns.items()}
    blank = {column: "" if dtype == pl.String else None for column, dtype in types.items()}
    values = [[row.get(column, blank[column]) for column in types] for row in rows]
    return schema.validate(pl.DataFrame(values, schema=types, orient="row"))
