"""From stored fits to the tables of `ratings.results`."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from raterflow.ratings.ordinal.plan import PlannedFit
from raterflow.ratings.ordinal.summary import lean, reliability
from raterflow.ratings.ordinal.summary.counts import count_rows
from raterflow.ratings.ordinal.summary.notes import diagnostic_rows, note_rows
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.ratings.ordinal.summary.stored import treatments
from raterflow.ratings.results import TABLES
from raterflow.ratings.table import readers_of
from raterflow.study.schema import Study


def summarise(
    table: pl.DataFrame, study: Study, fits: list[tuple[PlannedFit, Path]]
) -> dict[str, pl.DataFrame]:
    """Every table. A method with a fit that failed has rows in `diagnostics` alone."""
    rows: dict[str, list[Row]] = {name: [] for name in TABLES}
    fitted = treatments(fits)
    converged = [treatment for treatment in fitted if treatment.converged]
    interval, rater_sd = study.interval, study.ratings.priors.rater_sd
    for name, scale in study.ratings.scales.items():
        readers = readers_of(table, name)
        if scale.type != "continuous":
            rows["counts"] += count_rows(readers, name, scale.levels, scale.type == "ordinal")
        if scale.type == "ordinal":
            rows["model_notes"] += note_rows(readers, name, study, fitted)
    for treatment in fitted:
        rows["diagnostics"] += diagnostic_rows(treatment)
    for treatment in converged:
        rows["reliability"] += reliability.reliability_rows(treatment, interval)
        rows["variance_components"] += reliability.variance_rows(treatment, interval)
        rows["random_replicates"] += reliability.replicate_rows(treatment, interval)
        rows["rater_prior"] += reliability.rater_prior_rows(treatment, interval, rater_sd)
        rows["bridge_preference"] += lean.preference_rows(treatment, interval)
        rows["bridge_contrasts"] += lean.contrast_rows(treatment, interval)
        rows["bridge_density"] += lean.density_rows(treatment)
    rows["method_comparison"] += reliability.comparison_rows(converged)
    return {name: _frame(name, rows[name]) for name in TABLES}


def _frame(name: str, rows: Iterable[Row]) -> pl.DataFrame:
    schema = {column: spec.dtype.type for column, spec in TABLES[name].columns.items()}
    values = [[row[column] for column in schema] for row in rows]
    return TABLES[name].validate(pl.DataFrame(values, schema=schema, orient="row"))
