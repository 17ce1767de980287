"""A rater who gave every item the same score, where others did not."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from raterflow.ratings.checks.sheet import FALSE_ALARM, Finding, Sheet, chance_of_none, listed

_FEWEST_ITEMS = 8


def constant_raters(sheet: Sheet) -> Iterator[Finding]:
    if len(sheet.columns) < 2:
        return
    first = np.searchsorted(sheet.column, np.arange(len(sheet.columns)))
    constant = sheet.sums(sheet.code != sheet.code[first][sheet.column]) == 0
    if constant.all() or not constant.any():
        return
    # Only columns that vary show what the items were like.
    varies = ~constant[sheet.column]
    same_score = np.unique(sheet.item * len(sheet.code) + sheet.code, return_inverse=True)[1]
    others = np.bincount(sheet.item, varies)[sheet.item]
    differing = 1 - np.bincount(same_score, varies)[same_score] / np.maximum(others, 1)
    # An item that nobody else rated is taken to be like the scale's other items.
    usual = np.bincount(sheet.code, varies) / varies.sum()
    expected = sheet.sums(np.where(others > 0, differing, 1 - usual[sheet.code]))
    items = np.bincount(sheet.column)
    constant &= items >= _FEWEST_ITEMS
    found: dict[tuple[str, float], list[int]] = defaultdict(list)
    for column in sorted(np.flatnonzero(constant).tolist(), key=lambda each: -expected[each]):
        chance = chance_of_none(expected[column] / items[column], items[column])
        if chance < FALSE_ALARM / len(items) and not sheet.columns[column].repeated:
            found[sheet.columns[column].rater, sheet.score[first[column]]].append(column)
    for (rater, score), columns in found.items():
        reads = [read for column in sorted(columns) if (read := sheet.columns[column].read)]
        when = f" at read {listed(reads)}" if reads else ""
        who = f"rater {rater}" if rater else "the rater"
        yield Finding(
            rater,
            f"All {items[columns].sum():,} scores by {who}{when} are {_label(sheet, score)}, "
            f"though {expected[columns].sum() / items[columns].sum():.0%} of comparable ratings "
            "are not. Check that the column was not filled down or left at a default.",
        )


def _label(sheet: Sheet, score: float) -> str:
    if sheet.scale.type == "continuous":
        return f"{score:g}"
    return "–".join(sheet.scale.levels[int(score) : int(score + 1.5)])
