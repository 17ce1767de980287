"""From users' files to the validated long table."""

import polars as pl

from raterflow.ratings.table import IDENTITY, SCHEMA
from raterflow.reading.results import LEDGER, REPAIRS, Ratings
from raterflow.study.schema import Study

__all__ = ["Ratings", "read_ratings"]


def read_ratings(study: Study) -> Ratings:
    section = study.ratings
    file = section.parts[0][0]
    rows, names = pl.read_csv(file, infer_schema=False), section.columns
    ids = {k: pl.col(v) if (v := getattr(names, k)) else pl.lit("") for k in IDENTITY[1:-1]}
    ids["patient"] = pl.col(names.patient or names.item or "")
    frames = []
    for name, scale in section.scales.items():
        own = rows.filter(pl.col(names.scale) == name) if names.scale else rows
        label = pl.col(scale.column or names.value or name)
        index = {level: i for i, level in enumerate(scale.levels)}
        ends = label.str.split("-")
        frames.append(
            own.filter(label.is_not_null()).select(
                scale=pl.lit(name),
                **ids,
                low=ends.list.first().replace_strict(index) if index else None,
                high=ends.list.last().replace_strict(index) if index else None,
                value=None if index else label.cast(pl.Float64),
            )
        )
    table = (
        pl.concat(frames, how="vertical_relaxed")
        .sort(*IDENTITY[:-1], "low", "high", "value")
        .with_columns(
            repeat=pl.int_range(pl.len()).over(IDENTITY[:-1]),
            role=pl.col("rater").replace_strict(section.roles, default="reader"),
        )
        .select(SCHEMA.names())
        .cast(SCHEMA)
    )
    ledger = table.group_by("scale", "rater", maintain_order=True).len("cells")
    ledger = ledger.with_columns(
        file=pl.lit(file.name), sheet=pl.lit(""), status=pl.lit("used"), reason=pl.lit("")
    )
    return Ratings(table, ledger.select(LEDGER.names()).cast(LEDGER), REPAIRS.to_frame())
