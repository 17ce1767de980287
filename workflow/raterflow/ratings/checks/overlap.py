"""Readers who share few items with the rest, or none."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components

from raterflow.ratings.checks.sheet import (
    FEWEST_ITEMS,
    Finding,
    Sheet,
    busiest,
    in_common,
    listed,
)
from raterflow.ratings.design import panels

_READERS = pl.col("role") == "reader"


def disconnected_raters(sheet: Sheet) -> Iterator[Finding]:
    groups = sorted(panels(sheet.ratings.filter(_READERS)), key=len, reverse=True)
    if len(groups) > 1:
        yield Finding(
            "",
            f"The readers form {len(groups):,} groups that share no item: "
            f"{listed([f'[{listed(group)}]' for group in groups])}. A strict group cannot be told "
            "from one with severe cases. If they rated the same items, check that the item ids are "
            "spelt alike. If not, have some items read by more than one group.",
        )


def thin_overlap(sheet: Sheet) -> Iterator[Finding]:
    readers = sheet.ratings.filter(_READERS)
    if not sheet.columns:
        ratings = readers["item_number"].unique_counts()
        shared = int((ratings > 1).sum())
        if _is_thin(shared, len(ratings)):
            text = f"Only {shared} of {len(ratings):,} items have more than one rating."
            yield Finding("", f"{text} Agreement rests on those alone. Have more read twice.")
        return
    cells = readers.select("item_number", "rater").unique()
    names = cells["rater"].unique().sort()
    if len(names) < 2:
        return
    item = cells["item_number"].to_numpy().astype(np.int64)
    rater = cells["rater"].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
    # Readers with enough items in common form a group, which is then judged as a whole.
    chosen, group = busiest(rater), np.arange(len(names)) + len(names)
    linked = in_common(item, rater, chosen) >= FEWEST_ITEMS
    group[chosen] = connected_components(linked, directed=False)[1]
    overlap = (
        pl.DataFrame({"item": item, "group": group[rater]})
        .unique()
        .with_columns(shared=pl.len().over("item") > 1)
        .group_by("group")
        .agg(pl.col("shared").sum(), items=pl.len())
        .sort("items", "group", descending=[True, False])
    )
    thin = [row for row in overlap.iter_rows() if _is_thin(*row[1:])]
    # Where every group is thinly linked, the largest stands for "the other readers".
    for number, shared, items in thin[len(thin) == overlap.height :]:
        members = names.filter(group == number).to_list()
        who = f"rater {members[0]}" if len(members) == 1 else f"raters {listed(members)}"
        yield Finding(
            members[0] if len(members) == 1 else "",
            f"Only {shared} of the {items:,} items of {who} were also rated by another reader, so "
            "the comparison with the others is weak. Check that the item ids are spelt alike, or "
            "have more items read in common.",
        )


def _is_thin(shared: int, items: int) -> bool:
    """A small study in which most items are shared is small, not thin."""
    return 0 < shared < min(FEWEST_ITEMS, items / 2)
