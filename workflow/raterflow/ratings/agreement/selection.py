"""Which raters, pairs, visits and reads get rows of their own, so that tables stay bounded.

Rows for all readers together always use every rating.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from raterflow.ratings.agreement.scores import Cells, Ints

SMALL_PANEL = 30
"""Up to this many readers, every reader and pair has rows, for each visit and read too."""
CONFUSION_PANEL = 10
CONFUSION_CATEGORIES = 25
"""Beyond either, confusion matrices pool the readers."""
MOST_OCCASIONS = 12
"""Visits, or reads, that are given separately."""
FEWEST_ITEMS = 10
MOST_ROWS = 1000
MOST_PAIRED_READERS = 200

LARGE_PANEL_NOTE = (
    f"With more than {SMALL_PANEL} readers, a reader or pair is listed only with at least "
    f"{FEWEST_ITEMS} items to compare, and only for all visits and reads together. At most "
    f"{MOST_ROWS:,} readers and {MOST_ROWS:,} pairs are listed, those with most items, and pairs "
    f"come from the {MOST_PAIRED_READERS} busiest readers. Rows for all readers use every rating."
)


def busiest(items: Ints, small_panel: bool, most: int = MOST_ROWS) -> list[int]:
    """The positions, in order, of the entries with enough items to be listed."""
    ranked = np.argsort(-items, kind="stable")[:most]
    return sorted(ranked[items[ranked] >= (1 if small_panel else FEWEST_ITEMS)].tolist())


def listed_pairs(cells: Cells, small_panel: bool) -> Iterator[tuple[int, int]]:
    raters = busiest(np.bincount(cells.rater), small_panel, MOST_PAIRED_READERS)
    rated = sparse.csc_array((np.ones_like(cells.item), (cells.item, cells.rater)))[:, raters]
    shared = np.triu((rated.T @ rated).toarray(), 1)
    for entry in busiest(shared.ravel(), small_panel):
        yield raters[entry // len(raters)], raters[entry % len(raters)]
