"""The readers' consensus on an item: their median stage, or their commonest category.

Each reader has one vote, shared among their reads. A tie is shared too, so none is broken by
chance or always in one direction.
"""

from collections.abc import Iterator

import numpy as np

from raterflow.ratings.agreement.scores import Cells, Flags, Floats, Votes, totals

_BLOCK = 1_000_000
"""Entries of the table of cells by categories that are held at once."""
_TIE = 1e-9


def consensus_of_others(cells: Cells, is_reader: Flags, ordered: bool) -> Votes:
    """For each cell, the consensus of the item's readers other than its own rater."""
    parts = []
    for first, own, on_item in _blocks(cells, is_reader):
        others = on_item - own
        if ordered:
            middle, positions = _median(others)[:, None], np.arange(cells.categories)
            chosen = np.abs(positions - middle) < 1
        else:
            chosen = others > others.max(axis=1, keepdims=True) - _TIE
        cell, code = np.nonzero(chosen & (others.sum(axis=1, keepdims=True) > 0.5))
        parts.append((cell + first, code, 1 / chosen.sum(axis=1)[cell]))
    return Votes(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def median_stages(cells: Cells) -> Floats:
    """For each item, the median of all its raters."""
    medians = np.empty(len(cells.patient))
    for first, _, on_item in _blocks(cells, np.ones(len(cells.item), dtype=bool)):
        medians[cells.item[first : first + len(on_item)]] = _median(on_item)
    return medians


def _median(counts: Floats) -> Floats:
    below = np.cumsum(counts, axis=1)
    half = below[:, -1:] / 2
    return np.asarray(((below < half - _TIE).sum(axis=1) + (below < half + _TIE).sum(axis=1)) / 2)


def _blocks(cells: Cells, is_reader: Flags) -> Iterator[tuple[int, Floats, Floats]]:
    """For runs of whole items: the first cell, each cell's vote as a reader, and its item's."""
    size, votes = cells.categories, cells.votes
    edges = np.unique(np.searchsorted(cells.item, cells.item[:: max(_BLOCK // size, 1)])).tolist()
    for first, end in zip(edges, [*edges[1:], len(cells.item)], strict=True):
        block = votes.take(np.arange(*np.searchsorted(votes.unit, [first, end])))
        share, cell = block.share * is_reader[block.unit], block.unit - first
        item = cells.item[first:end] - cells.item[first]
        own = totals(cell * size + block.code, share, len(item) * size)
        on_item = totals(item[cell] * size + block.code, share, (item[-1] + 1) * size)
        yield first, own.reshape(-1, size), on_item.reshape(-1, size)[item]
