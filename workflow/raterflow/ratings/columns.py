"""Shorthand for declaring result tables as Pandera schemas."""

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
