"""Rater labels that changed places between two reads.

A rater resembles their own re-read, in severity and case by case, more than anyone else's. So
match each rater at one read with a label at another so that the scores differ least, and report
the labels that move where the gain is both large and beyond chance.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from raterflow.ratings.checks.sheet import (
    FALSE_ALARM,
    FEWEST_ITEMS,
    Finding,
    Floats,
    Ints,
    Sheet,
    upper_tail,
)

_MOST_RATERS = 50
_MOST_READS = 6
_MOST_ITEMS = 3000
_LEAST_GAIN = 0.1
"""As a share of the difference between reads. Raters who only drift past each other gain less."""


def permuted_raters(sheet: Sheet) -> Iterator[Finding]:
    reads: dict[str, dict[str, int]] = defaultdict(dict)
    for number, column in enumerate(sheet.columns):
        if column.read and column.role == "reader" and not column.repeated:
            reads[column.read][column.rater] = number
    load = np.bincount(sheet.column)
    pairs = list(combinations(sorted(reads)[:_MOST_READS], 2))
    for before, after in pairs:
        both = sorted(reads[before].keys() & reads[after].keys())
        raters = sorted(sorted(both, key=lambda rater: -load[reads[after][rater]])[:_MOST_RATERS])
        if len(raters) < 2:
            continue
        columns = [[reads[read][rater] for rater in raters] for read in (before, after)]
        patient, first, second = _side_by_side(sheet, *columns)
        for cycle in _cycles(_best_match(sheet, first, second)):
            own = _apart(sheet, first[cycle], second[cycle])
            matched = _apart(sheet, first[cycle], second[np.roll(cycle, -1)])
            gain, z = _gain(own, matched, patient)
            alternatives = math.perm(len(raters), len(cycle)) / len(cycle) * len(pairs)
            if gain >= _LEAST_GAIN and upper_tail(z) < FALSE_ALARM / alternatives:
                yield _finding([raters[each] for each in cycle], before, after, gain)


def _side_by_side(sheet: Sheet, before: list[int], after: list[int]) -> tuple[Ints, Floats, Floats]:
    """The patients of items rated at both reads, and each read's scores by rater and item."""
    earlier, later = (sheet.item[np.isin(sheet.column, read)] for read in (before, after))
    items = np.intersect1d(earlier, later)
    items = items[:: len(items) // _MOST_ITEMS + 1]
    patient = np.zeros(len(items), dtype=np.int64)
    scores = np.full((len(before) * 2, len(items)), np.nan)
    for row, column in zip(scores, before + after, strict=True):
        rows = sheet.rows(column)
        _, place, rated = np.intersect1d(items, sheet.item[rows], True, return_indices=True)
        row[place], patient[place] = sheet.score[rows][rated], sheet.patient[rows][rated]
    return patient, scores[: len(before)], scores[len(before) :]


def _apart(sheet: Sheet, first: Floats, second: Floats) -> Floats:
    difference = np.abs(first - second)
    return np.sign(difference) if sheet.scale.type == "nominal" else difference


def _best_match(sheet: Sheet, first: Floats, second: Floats) -> list[int]:
    cost = np.full((len(first), len(first)), np.nan)
    for rater, scores in enumerate(first):
        apart = _apart(sheet, scores, second)
        items = np.isfinite(apart).sum(axis=1)
        np.divide(np.nansum(apart, axis=1), items, out=cost[rater], where=items >= FEWEST_ITEMS)
    # A rater with too few re-reads keeps their label. Zero stands for a match that is ruled out.
    known = np.isfinite(cost.diagonal())
    cost = np.where(np.outer(known, known), cost, np.nan)
    scaled = np.rint(1e6 * cost / max(np.nan_to_num(cost).max(), 1e-300)) + 2
    weights = np.nan_to_num(scaled).astype(np.int64)
    np.fill_diagonal(weights, np.maximum(weights.diagonal() - 1, 1))
    return list(min_weight_full_bipartite_matching(sparse.csr_array(weights))[1])


def _cycles(match: list[int]) -> Iterator[list[int]]:
    for start in range(len(match)):
        cycle = [start]
        while match[cycle[-1]] != start:
            cycle.append(match[cycle[-1]])
        if len(cycle) > 1 and start == min(cycle):
            yield cycle


def _gain(own: Floats, matched: Floats, patient: Ints) -> tuple[float, float]:
    """The share of the difference between reads that relabelling removes, and its z."""
    compared = np.isfinite(own - matched)
    items = compared.sum(axis=1, keepdims=True)
    if items.min() < FEWEST_ITEMS:
        return 0.0, 0.0
    by_patient = np.bincount(patient, (np.where(compared, own - matched, 0) / items).sum(axis=0))
    gain = float(by_patient.sum())
    if gain <= 0:
        return 0.0, 0.0
    whole = float((np.where(compared, own, 0) / items).sum())
    return gain / whole, gain / math.sqrt((by_patient**2).sum())


def _finding(cycle: list[str], before: str, after: str, gain: float) -> Finding:
    relabelled = sorted(zip(cycle[1:] + cycle[:1], cycle, strict=True))
    mapping = "; ".join(
        f"{label} at read {after} looks like {rater} at read {before}"
        for label, rater in relabelled
    )
    return Finding(
        "",
        f"Rater labels may have been swapped between reads: {mapping}. Matched that way, the two "
        f"reads differ {gain:.0%} less. Check the labels against the original score sheets, since "
        "a swap lowers every intra-rater result.",
    )
