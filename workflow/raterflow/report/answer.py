"""A scale's answer: for each comparison, the number that leads and those that stand beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

from raterflow.report import wording
from raterflow.report.continuous_answer import Continuous
from raterflow.report.scale import Record, ScaleResults


@dataclass(frozen=True)
class Finding:
    measure: str
    lead: Record
    grade: str
    """Empty unless the lead is an ICC."""
    beside: dict[str, Record]


def findings_of(scale: ScaleResults) -> dict[str, Finding]:
    """The findings by comparison. A failed headline fit leaves none: nothing takes its place."""
    if scale.failed:
        return {}
    found = {comparison: _finding(scale, comparison) for comparison in wording.COMPARISONS}
    return {comparison: finding for comparison, finding in found.items() if finding}


def correlations_of(scale: ScaleResults, scales: Sequence[ScaleResults]) -> list[Record]:
    """A continuous scale's correlations with each staged scale, under its leading recoding."""
    recodings = {other.name: other.recoding for other in scales}
    rows = scale.rows("spearman").to_dicts()
    return [row for row in rows if row["method"] == recodings[row["versus_scale"]]]


def _finding(scale: ScaleResults, comparison: str) -> Finding | None:
    if scale.settings.type == "continuous":
        return _led_by_first(Continuous(scale).headlines(comparison))
    quantity = f"icc_{comparison}"
    iccs = {
        "ICC, new raters": scale.modelled(quantity, raters="new"),
        "ICC, these raters": scale.modelled(quantity, raters="these"),
    }
    observed = {
        scale.kappa_name: scale.kappa(comparison),
        "Same rating": scale.observed(comparison, "raw"),
    }
    if len(scale.settings.levels) > 3:
        observed["Within one stage"] = scale.observed(comparison, "within_one")
    within = {"ICC without severity": scale.modelled(f"{quantity}_within")}
    return _led_by_first({name: row for name, row in (iccs | observed | within).items() if row})


def _led_by_first(rows: dict[str, Record]) -> Finding | None:
    if not rows:
        return None
    measure = next(iter(rows))
    lead = rows.pop(measure)
    is_icc = measure.partition(",")[0] == "ICC"
    grade = wording.grade(lead["lower"], lead["upper"]) if is_icc else ""
    return Finding(measure, lead, grade, rows)
