"""Covers the squares that hold tissue with few, large tiles, since each tile costs a margin."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from raterflow.slides.grid import Window

MARGIN = 0.8
"""What a tile's margins add to its side, in squares, averaged over a network's layers."""


def tiles_over(is_tissue: NDArray[np.bool_], side: int) -> list[Window]:
    """In squares, and none larger than `side` each way. A core may lie either way on its slide."""
    upright = list(_in_strips(is_tissue, side))
    turned = [Window(y, x, height, width) for x, y, width, height in _in_strips(is_tissue.T, side)]
    return min(
        upright, turned, key=lambda own: sum((w + MARGIN) * (h + MARGIN) for *_, w, h in own)
    )


def _in_strips(is_tissue: NDArray[np.bool_], side: int) -> Iterator[Window]:
    for left, right in _runs(is_tissue, side):
        for top, bottom in _runs(is_tissue[:, left:right].T, side):
            used = left + np.flatnonzero(is_tissue[top:bottom, left:right].any(axis=0))
            yield Window(int(used[0]), top, int(used[-1] - used[0]) + 1, bottom - top)


def _runs(block: NDArray[np.bool_], longest: int) -> Iterator[tuple[int, int]]:
    """Each run of columns that hold any tissue, cut evenly if it is too long."""
    flags = block.any(axis=0)
    for start, end in np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2):
        for own in np.array_split(np.arange(start, end), -(-(end - start) // longest)):
            yield int(own[0]), int(own[-1]) + 1
