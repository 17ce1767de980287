"""From continuous scales' ratings and stored fits to their tables."""

from collections import defaultdict
from pathlib import Path

import polars as pl

from raterflow.ratings import results as shared
from raterflow.ratings.columns import frame_of
from raterflow.ratings.continuous.arrange import arrange
from raterflow.ratings.continuous.classical import classical_rows
from raterflow.ratings.continuous.outline import design_rows
from raterflow.ratings.continuous.plan import plan_scale
from raterflow.ratings.continuous.results import TABLES
from raterflow.ratings.continuous.summary import choice, differences, notes, points, reliability
from raterflow.ratings.continuous.summary.stored import Fit
from raterflow.ratings.ordinal.plan import PlannedFit
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.ratings.ordinal.summary.stored import StoredFit
from raterflow.ratings.table import readers_of
from raterflow.study.schema import Study

SCHEMAS = {n: shared.TABLES[n] for n in ("reliability", "diagnostics", "model_notes")} | TABLES


def summarise(
    table: pl.DataFrame, study: Study, fits: list[tuple[PlannedFit, Path]]
) -> dict[str, pl.DataFrame]:
    """Every table of SCHEMAS. A model that did not converge has a row in `diagnostics` alone."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for name, scale in study.ratings.scales.items():
        if scale.type == "continuous":
            own = [StoredFit(plan, folder) for plan, folder in fits if plan.scale == name]
            for kind, found in _scale_rows(table, study, name, own).items():
                rows[kind] += [{"scale": name} | row for row in found]
    return {name: frame_of(schema, rows[name]) for name, schema in SCHEMAS.items()}


def _scale_rows(
    table: pl.DataFrame, study: Study, name: str, stored: list[StoredFit]
) -> dict[str, list[Row]]:
    ratings, readers = table.filter(scale=name), readers_of(table, name)
    if ratings.is_empty():
        return {}
    everyone = arrange(ratings, study, name)
    rows = {"paired_readings": list(points.paired_rows(everyone))}
    if readers.is_empty():
        return rows
    scale, plan = study.ratings.scales[name], plan_scale(readers, study, name)
    fits = [Fit(own, plan.models[own.plan.method], plan.arranged) for own in stored]
    sound = [fit for fit in fits if fit.converged]
    return rows | {
        "reliability": [r for fit in sound for r in reliability.rows(fit, study.interval)],
        "diagnostics": [notes.diagnostic_row(fit) for fit in fits],
        "differences": [r for fit in sound for r in differences.rows(fit, scale, study.interval)],
        "classical": classical_rows(plan.arranged, everyone, study, name),
        "model_choice": list(choice.score_rows(sound)),
        "predictive_p": [row for fit in sound for row in choice.predictive_rows(fit)],
        "outlying_readings": points.outlying_rows(plan.arranged),
        "model_notes": [*design_rows(plan, readers, study), *notes.fit_rows(sound)],
    }
