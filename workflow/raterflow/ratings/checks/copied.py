"""Columns that match on every item, where independent readings would not."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from raterflow.ratings.checks.sheet import (
    FALSE_ALARM,
    FEWEST_ITEMS,
    Finding,
    Floats,
    Ints,
    Sheet,
    busiest,
    chance_of_none,
    in_common,
    listed,
)

_EXCELLENT = 0.1
"""One minus the kappa assumed where no other pair shows how well raters agree."""
_OWN_REREAD = 0.5
"""A re-read's disagreement against that between raters, where no other re-read shows it."""
_ALIKE = 80
_MOST_EXAMINED = 1000


def copied_columns(sheet: Sheet) -> Iterator[Finding]:
    if len(sheet.columns) < 2:
        return
    chosen = busiest(sheet.column)
    same_score = np.unique(sheet.item * len(sheet.code) + sheet.code, return_inverse=True)[1]
    shared = np.triu(in_common(sheet.item, sheet.column, chosen), 1)
    first, second = np.nonzero(shared >= FEWEST_ITEMS)
    items = shared[first, second]
    differing = 1 - in_common(same_score, sheet.column, chosen)[first, second] / items
    if differing.all():
        return
    first, second = chosen[first], chosen[second]
    raters = np.array([column.rater for column in sheet.columns])
    reread = raters[first] == raters[second]
    # A constant column differs from all others, and says nothing about how well they agree.
    varies = np.array([_diversity(sheet.code[sheet.rows(c)]) > 0 for c in range(len(raters))])
    telling = (differing > 0) & varies[first] & varies[second]
    discord = differing / max(_diversity(sheet.code), 1e-9)
    between = _among_the_best(discord[telling & ~reread])
    within = _among_the_best(discord[telling & reread])
    usual = {
        False: between or within or _EXCELLENT,
        True: min(within or (between * _OWN_REREAD) or _EXCELLENT, between or 1),
    }
    copies = set()
    identical = np.flatnonzero(differing == 0)
    for pair in identical[np.argsort(-items[identical], kind="stable")][:_MOST_EXAMINED].tolist():
        original, copy = int(first[pair]), int(second[pair])
        if copy in copies:
            continue
        rows = sheet.rows(copy)
        codes = sheet.code[rows][np.isin(sheet.item[rows], sheet.item[sheet.rows(original)])]
        rate = min(usual[bool(reread[pair])], 1) * _diversity(codes)
        # The assumed kappa is generous already, and needs no allowance for differing raters.
        chance = (
            chance_of_none(rate, len(codes), _ALIKE) if telling.any() else (1 - rate) ** len(codes)
        )
        if chance < FALSE_ALARM / 2 / len(items):
            copies.add(copy)
            yield Finding(
                sheet.columns[copy].rater,
                f"The scores of {sheet.name(copy)} are the same as those of {sheet.name(original)} "
                f"on all {len(codes):,} items that they share. Independent readings would hardly "
                "match so well. Check that one was not copied from the other, or entered twice.",
            )


def copied_scales(sheet: Sheet, name: str, seen: dict[bytes, str]) -> Iterator[Finding]:
    """Columns that repeat one on an earlier scale. `seen` keeps each column's first scale."""
    copies = defaultdict(list)
    for number, column in enumerate(sheet.columns):
        rows = sheet.rows(number)
        content = repr(column).encode() + sheet.item[rows].tobytes() + sheet.score[rows].tobytes()
        original = seen.setdefault(hashlib.sha256(content).digest(), name)
        if original != name:
            chance = chance_of_none(_diversity(sheet.code[rows]) / 2, rows.stop - rows.start)
            if chance < FALSE_ALARM / len(seen):
                copies[original].append(number)
    for original, numbers in copies.items():
        raters = {sheet.columns[number].rater for number in numbers}
        yield Finding(
            raters.pop() if len(raters) == 1 else "",
            f"The scores of {listed([sheet.name(number) for number in numbers])} are the same for "
            f"{name} as for {original}, on every item. Check that the right column was used.",
        )


def _diversity(codes: Ints) -> float:
    """The chance that two of these scores, drawn at random, differ."""
    return 1 - float(((np.unique(codes, return_counts=True)[1] / len(codes)) ** 2).sum())


def _among_the_best(discord: Floats) -> float:
    """The lower quartile, or 0 where there is nothing to go by."""
    return float(np.quantile(discord, 0.25)) if len(discord) else 0.0
