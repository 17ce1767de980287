"""What one scale's design holds, and so what it can estimate."""

from dataclasses import dataclass

import polars as pl

from raterflow.ratings.table import IS_BRIDGE, ITEM

FEW_RATERS = 10


@dataclass(frozen=True)
class Design:
    ratings: int
    bridges: int
    patients: int
    items: int
    visits: int
    raters: int
    """Named raters; 0 without a rater column."""
    reads: int
    """Distinct read labels; 0 without a read column."""
    items_seen_by_two: int
    """Items rated by at least two different raters."""
    rereads: int
    """Pairs of item and rater with more than one rating."""
    panels: int
    """Groups of named raters that no item connects."""

    @property
    def has_inter(self) -> bool:
        return self.items_seen_by_two > 0

    @property
    def has_intra(self) -> bool:
        return self.rereads > 0

    @property
    def splits_patients(self) -> bool:
        return self.items > self.patients


def describe(readers: pl.DataFrame, unnamed_raters: str = "different") -> Design:
    """The design of one scale's ratings by readers."""
    named = readers.filter(pl.col("rater") != "")
    cells = readers.group_by(*ITEM, "rater").len()
    repeated = cells.filter(pl.col("len") > 1).height
    one_way = named.is_empty() and unnamed_raters == "different"
    shared = cells.group_by(ITEM).len().filter(pl.col("len") > 1).height
    return Design(
        ratings=readers.height,
        bridges=int(readers.select(IS_BRIDGE.sum()).item()),
        patients=readers["patient"].n_unique(),
        items=cells.select(ITEM).n_unique(),
        visits=readers["visit"].n_unique(),
        raters=named["rater"].n_unique(),
        reads=readers.filter(pl.col("read") != "")["read"].n_unique(),
        items_seen_by_two=repeated if one_way else shared,
        rereads=0 if one_way else repeated,
        panels=len(panels(cells.filter(pl.col("rater") != ""))),
    )


def panels(ratings: pl.DataFrame) -> list[list[str]]:
    """Raters grouped so that shared items link each group, and none links two groups."""
    links = ratings.select("rater", first=pl.col("rater").min().over(ITEM)).unique()
    panel_of = {rater: {rater} for rater in links["rater"]}
    for rater, first in links.iter_rows():
        small, large = sorted((panel_of[rater], panel_of[first]), key=len)
        if small is not large:
            large |= small
            panel_of.update(dict.fromkeys(small, large))
    return sorted(sorted(panel) for panel in {id(p): p for p in panel_of.values()}.values())


def limits_of(design: Design) -> list[str]:
    """What the design leaves out or weakens, in plain words."""
    if not (design.has_inter or design.has_intra):
        return ["No item was rated more than once, so agreement cannot be estimated."]
    limits = []
    if not design.has_inter:
        limits.append("No item was rated by two raters, so there is no inter-rater ICC.")
    if not design.has_intra:
        limits.append(
            "No rater is known to have read an item twice, so there is no intra-rater ICC, and a "
            "rater's own view of an item cannot be told from noise."
        )
    if not design.splits_patients:
        limits.append(
            "Each patient has one item, so differences between patients are not told apart from "
            "differences between items."
        )
    if design.raters == 0:
        limits.append(
            "Raters are not named, so a one-way model is used: an item's ratings are taken to be "
            + (
                "by different raters, whose differences in severity count as noise."
                if design.has_inter
                else "repeat reads by one rater."
            )
        )
    if design.panels > 1:
        limits.append(
            f"The raters form {design.panels} groups that share no item. A group's severity "
            "cannot be told from the severity of its cases."
        )
    if 1 < design.raters < FEW_RATERS:
        limits.append(
            f"With {design.raters} raters, how much new raters would differ depends partly on the "
            "prior. The ICC for these raters depends on it far less."
        )
    return limits
