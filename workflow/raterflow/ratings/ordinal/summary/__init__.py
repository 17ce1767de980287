"""From stored fits to the tables of `ratings.results`."""

from collections import defaultdict
from pathlib import Path

import polars as pl

from raterflow.ratings.ordinal.plan import PlannedFit
from raterflow.ratings.ordinal.summary.scale import ScaleSummary
from raterflow.ratings.ordinal.summary.stored import treatments
from raterflow.ratings.results import TABLES
from raterflow.ratings.table import readers_of
from raterflow.study.schema import Study


def summarise(
    table: pl.DataFrame, study: Study, fits: list[tuple[PlannedFit, Path]]
) -> dict[str, pl.DataFrame]:
    """Every table. A model with a fit that failed has rows in `diagnostics` alone."""
    schemas = {
        name: pl.Schema({column: spec.dtype.type for column, spec in schema.columns.items()})
        for name, schema in TABLES.items()
    }
    parts = defaultdict(list)
    fitted = treatments(fits)
    for scale in study.ratings.scales:
        own = [treatment for treatment in fitted if treatment.scale == scale]
        for name, rows in ScaleSummary(scale, readers_of(table, scale), study, own).parts():
            schema = schemas[name]
            if isinstance(rows, pl.DataFrame):
                parts[name].append(rows.select(schema.names()).cast(schema))
            else:
                values = [[row[column] for column in schema] for row in rows]
                parts[name].append(pl.DataFrame(values, schema=schema, orient="row"))
    return {
        name: TABLES[name].validate(pl.concat([schema.to_frame(), *parts[name]]))
        for name, schema in schemas.items()
    }
