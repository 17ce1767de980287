"""DELTA compared between groups of patients."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import polars as pl
from scipy import stats

from raterflow.ratings.ordinal.order import natural_order
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.study.trial import Delta, TrialSection
from raterflow.trial.delta.reading import GROUP, MARKER

ARM = "arm"
RESPONDER, NON_RESPONDER = "responder", "non-responder"


def groupings(
    slides: pl.DataFrame, responses: Mapping[str, pl.DataFrame], trial: TrialSection, delta: Delta
) -> dict[str, pl.DataFrame]:
    """For each way of sorting patients but the arm, each one's `group`."""
    label = (
        pl.when("meets").then(pl.lit(RESPONDER)).when(~pl.col("meets")).then(pl.lit(NON_RESPONDER))
    )
    found = {
        f"readers: {name}": own.select("patient", group=label) for name, own in responses.items()
    }
    for header in delta.groups:
        group = pl.col(GROUP + header).drop_nulls().first()
        found[f"group: {header}"] = slides.group_by("patient").agg(group=group)
    for header, marker in delta.markers.items():
        before, after = (
            pl.col(MARKER + header).filter(pl.col("visit") == trial.visits[end]).mean()
            for end in (0, -1)
        )
        in_percent = marker.falls_by is None
        fall = (
            pl.when(before > 0).then(100 * (1 - after / before)) if in_percent else before - after
        )
        meets = fall.round(9) > (marker.falls_by_percent if in_percent else marker.falls_by)
        each = slides.group_by("patient").agg(meets=meets)
        found[f"marker: {header}"] = each.select("patient", group=label)
    return {by: members.drop_nulls().sort("patient") for by, members in found.items()}


def comparison_rows(
    scored: pl.DataFrame, members: Mapping[str, pl.DataFrame], arms: list[str]
) -> Iterator[Row]:
    """Groups among all patients and within each arm, and arms within each group."""
    with_control = [(arms[0], arm) for arm in arms[1:]]
    yield from _rows(scored, "arm", with_control, by=ARM, within="")
    for by, own in members.items():
        joined = scored.join(own, on="patient")
        groups = sorted(joined["group"].unique(), key=natural_order)
        pairs = list(combinations(groups, 2))
        yield from _rows(joined, "group", pairs, by=by, within="")
        for arm in arms:
            yield from _rows(joined.filter(arm=arm), "group", pairs, by=by, within=arm)
        for group in groups:
            part = joined.filter(group=group)
            yield from _rows(part, "arm", with_control, by=ARM, within=f"{by}: {group}")


def _rows(
    scored: pl.DataFrame, column: str, pairs: list[tuple[str, str]], **keys: str
) -> Iterator[Row]:
    for versus, group in pairs:
        one, other = (scored.filter(pl.col(column) == name)["delta"] for name in (group, versus))
        if len(one) and len(other):
            test = stats.mannwhitneyu(one, other)
            yield keys | {
                "group": group,
                "versus": versus,
                "patients": len(one),
                "versus_patients": len(other),
                "median": one.median(),
                "versus_median": other.median(),
                "probability_lower": 1 - test.statistic / (len(one) * len(other)),
                "p": test.pvalue if pl.concat([one, other]).n_unique() > 1 else 1.0,
            }
