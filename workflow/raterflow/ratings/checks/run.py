"""Runs every check on every scale."""

from collections.abc import Iterable

import polars as pl

from raterflow.ratings.checks.constant import constant_raters
from raterflow.ratings.checks.copied import copied_columns, copied_scales
from raterflow.ratings.checks.overlap import disconnected_raters, thin_overlap
from raterflow.ratings.checks.permuted import permuted_raters
from raterflow.ratings.checks.reversal import reversed_scales
from raterflow.ratings.checks.sheet import Finding, Sheet
from raterflow.ratings.table import ITEM
from raterflow.study.schema import Study

MOST_FINDINGS = 10
"""Of one check on one scale."""


def run_checks(table: pl.DataFrame, study: Study) -> pl.DataFrame:
    """One row for each finding: scale, check, rater and text. Empty on clean data."""
    table = table.sort(ITEM).with_columns(
        patient_number=pl.col("patient").rle_id(), item_number=pl.struct(ITEM).rle_id()
    )
    rows = []
    seen: dict[bytes, str] = {}
    for name, scale in study.ratings.scales.items():
        ratings = table.filter(pl.col("scale") == name)
        if ratings.is_empty():
            continue
        sheet = Sheet.of(ratings, scale, study.ratings.unnamed_raters == "same")
        findings = {
            "permuted_raters": permuted_raters(sheet),
            "reversed_scale": reversed_scales(sheet),
            "constant_rater": constant_raters(sheet),
            "copied_column": [*copied_columns(sheet), *copied_scales(sheet, name, seen)],
            "disconnected_raters": disconnected_raters(sheet),
            "thin_overlap": thin_overlap(sheet),
        }
        rows += [(name, check, *row) for check, found in findings.items() for row in _first(found)]
    schema = dict.fromkeys(("scale", "check", "rater", "text"), pl.String)
    return pl.DataFrame(rows, schema, orient="row")


def _first(findings: Iterable[Finding]) -> list[Finding]:
    found = list(dict.fromkeys(findings))
    rest = found[MOST_FINDINGS:]
    more = Finding("", f"This check has {len(rest):,} more findings, which are not listed.")
    return found[:MOST_FINDINGS] + [more] * bool(rest)
