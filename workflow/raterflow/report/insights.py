"""The few lines under a scale's answer that say why raters disagree, and how sure that is."""

from dataclasses import dataclass

import polars as pl

from raterflow.report import wording
from raterflow.report.check_tables import sensitivities_of
from raterflow.report.group_tables import contrasts_of
from raterflow.report.scale import Record, ScaleResults

MOST_LINES = 3
NOTABLE_SHIFT = 0.02


@dataclass(frozen=True)
class Insight:
    topic: str
    anchor: str
    """The part of the results that has the detail."""
    lines: list[str]
    has_more: bool


def insights_of(scale: ScaleResults) -> list[Insight]:
    conditions = _comparisons(contrasts_of(scale, "condition"))
    visits = _comparisons(contrasts_of(scale, "visit").drop_nulls("margin"))
    found = {
        ("Conditions", "groups"): conditions,
        ("Visits", "groups"): [] if conditions else visits,
        ("Raters", "raters"): scale.rows("rater_findings")["text"].to_list(),
        ("Priors", "checks"): _influential_priors(scale),
    }
    return [
        Insight(topic, f"{part}-{scale.slug}", lines[:MOST_LINES], len(lines) > MOST_LINES)
        for (topic, part), lines in found.items()
        if lines
    ]


def _comparisons(contrasts: pl.DataFrame) -> list[str]:
    """A line for each pair, on the inter-rater ICC if there is one."""
    return [
        _comparison(pair.filter(pl.col("quantity") == pl.min("quantity")).to_dicts())
        for pair in contrasts.partition_by("group", "versus")
    ]


def _comparison(rows: list[Record]) -> str:
    first = rows[0]
    differences = [f"{wording.estimate(row)} for {row['raters']} raters" for row in rows]
    text = (
        f"The {_icc(first)} of {first['group']} minus that of {first['versus']} is "
        f"{wording.listed(differences)}."
    )
    if first["margin"] is None:
        return text
    shown = [row["raters"] for row in rows if row["non_inferior"]]
    open_for = [row["raters"] for row in rows if not row["non_inferior"]]
    verdict = "is demonstrated" if shown else "is not demonstrated"
    if shown and open_for:
        verdict += f" for {shown[0]} raters, but not for {open_for[0]} raters"
    claim = f"non-inferiority of {first['group']} to {first['versus']}"
    return f"{text} At the margin of {first['margin']:g}, {claim} {verdict}."


def _influential_priors(scale: ScaleResults) -> list[str]:
    size = pl.col("shift").abs()
    moved = sensitivities_of(scale).filter(size > NOTABLE_SHIFT)
    return [
        f"A {row['change']} prior ({row['prior']}) would move the {_icc(row)} from "
        f"{wording.decimal(row['median'] - row['shift'])} to {wording.decimal(row['median'])}."
        for row in moved.filter(size == size.max().over("quantity")).to_dicts()
    ]


def _icc(row: Record) -> str:
    return f"{row['quantity'].removeprefix('icc_')}-rater ICC"
