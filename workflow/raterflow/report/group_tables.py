"""Covariates, and reliability by condition and by visit."""

import math
from functools import partial

import polars as pl

from raterflow.report import wording
from raterflow.report.scale import Record, ScaleResults, in_natural_order
from raterflow.report.table import Row, Table, heading
from raterflow.report.wording import decimal, estimate, precise, probability, span

_AFFECTS = {"score": "On the latent score", "lean": "On the lean, as logit p"}
_PLAIN_ICCS = pl.col("quantity").is_in(["icc_inter", "icc_intra"])


def covariate_effects(scale: ScaleResults) -> Table:
    rows = []
    for affects, title in _AFFECTS.items():
        method = scale.headline if affects == "score" else "mixture_by_item"
        effects = scale.rows("covariate_effects", affects=affects, method=method)
        rows.append(heading(title))
        for row in effects.to_dicts():
            # A year of age has a small effect, which two decimals would hide.
            digits = 1 - math.floor(math.log10(max(row["upper"] - row["lower"], 1e-12)))
            show = partial(decimal, digits=max(digits, 2))
            contrast = (
                f"{row['level']} against {row['versus']}" if row["level"] else "one unit more"
            )
            cells = [row["covariate"], contrast, row["varies_by"], show(row["median"])]
            rows.append(Row([*cells, span(row, show), probability(row["pd"])]))
    return Table(
        "Effects of covariates",
        ["Covariate", "Contrast", "Varies by", "Median", scale.interval, "pd"],
        rows,
        "An effect on the score is in SDs of the noise, and positive for higher stages. pd is the "
        "probability that the effect has its more likely sign.",
        "covariate_effects",
        labels=3,
    )


def adjusted_icc(scale: ScaleResults) -> Table:
    rows = []
    plain = scale.rows("reliability", method=scale.headline, rater="").filter(_PLAIN_ICCS)
    for row in plain.sort("quantity", "raters").to_dicts():
        if adjusted := scale.modelled(f"{row['quantity']}_adjusted", raters=row["raters"]):
            rows.append(Row([wording.icc_name(row), estimate(row), estimate(adjusted)]))
    return Table(
        "The ICCs, unadjusted and adjusted",
        ["ICC", "Unadjusted", "Adjusted"],
        rows,
        f"Median ({scale.interval}). The unadjusted ICC is the headline. The adjusted one leaves "
        "out the variance that the covariates explain: it is that among items alike in them.",
        "reliability",
    )


def groups_of(scale: ScaleResults, grouping: str) -> dict[str, list[Record]]:
    """The ICCs of each condition or visit."""
    frame = scale.rows("group_reliability", grouping=grouping).filter(_PLAIN_ICCS)
    parts = in_natural_order(frame, ["group"]).partition_by("group")
    return {part["group"][0]: part.to_dicts() for part in parts}


def by_condition(scale: ScaleResults) -> Table:
    return _by_group(scale, "condition")


def by_visit(scale: ScaleResults) -> Table:
    return _by_group(scale, "visit")


def _by_group(scale: ScaleResults, grouping: str) -> Table:
    keys = [(f"icc_{c}", raters) for c in wording.COMPARISONS for raters in wording.RATERS]
    method = next(iter(scale.rows("group_reliability")["method"]), scale.headline)
    other = f", under “{method}”" if method != scale.headline else ""
    rows = []
    for group, iccs in groups_of(scale, grouping).items():
        found = {(row["quantity"], row["raters"]): row for row in iccs}
        rows.append(Row([group, iccs[0]["items"], *(estimate(found.get(key)) for key in keys)]))
    return Table(
        f"ICCs by {grouping}",
        [grouping.capitalize(), "Items", *list(wording.RATERS.values()) * 2],
        rows,
        f"Median ({scale.interval}). Each {grouping} is fitted by itself{other}.",
        "group_reliability",
        ["", "", *(name for name in wording.COMPARISONS.values() for _ in wording.RATERS)],
    )


def contrasts_of(scale: ScaleResults, grouping: str) -> pl.DataFrame:
    frame = scale.rows("group_comparison", grouping=grouping).filter(_PLAIN_ICCS)
    return in_natural_order(frame.sort("quantity", "raters"), ["group", "versus"])


def between_conditions(scale: ScaleResults) -> Table:
    return _between(scale, "condition")


def between_visits(scale: ScaleResults) -> Table:
    return _between(scale, "visit")


def _between(scale: ScaleResults, grouping: str) -> Table:
    frame, rows = contrasts_of(scale, grouping), []
    unit = "patient" if scale.study.ratings.has_id("patient") else "item"
    for part in frame.partition_by("group", "versus"):
        shared = part["shared_patients"][0]
        pairing = f"paired by {wording.counted(shared, unit)}" if shared else "unpaired"
        rows.append(heading(f"{part['group'][0]} minus {part['versus'][0]}, {pairing}"))
        for row in part.to_dicts():
            cells = [wording.icc_name(row), precise(row["median"]), span(row, precise)]
            cells += [probability(row["probability_greater"]), "", ""]
            if row["margin"] is not None:
                verdict = "Yes" if row["non_inferior"] else "Not demonstrated"
                cells[-2:] = [probability(row["probability_non_inferior"]), verdict]
            rows.append(Row(cells))
    note = "Each difference is a median."
    if margins := frame["margin"].drop_nulls().to_list():
        note += f" Non-inferior: the whole interval lies above −{margins[0]:g}, the margin."
    return Table(
        f"Differences in ICC between {grouping}s",
        ["ICC", "Difference", scale.interval, "P(above 0)", "P(within margin)", "Non-inferior"],
        rows,
        note,
        "group_comparison",
    )
