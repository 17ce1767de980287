"""Array types and index arithmetic."""

from collections.abc import Hashable, Iterable
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
StanData = dict[str, Any]
Key = TypeVar("Key", bound=Hashable)


def owners(sizes: Ints) -> Ints:
    """For groups of these sizes laid end to end, the group of each element."""
    return np.repeat(np.arange(len(sizes)), sizes)


def starts(sizes: Ints) -> Ints:
    """Where each group begins, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def ranges(first: Ints, sizes: Ints) -> Ints:
    """first[i], first[i] + 1, ... for sizes[i] elements each, laid end to end."""
    return np.repeat(first - starts(sizes)[:-1], sizes) + np.arange(sizes.sum())


def distinct(*columns: Ints) -> tuple[list[Ints], Ints]:
    """The distinct rows of columns of counting numbers, in order, and each row's place in them."""
    shape = [int(column.max(initial=0)) + 1 for column in columns]
    keys, place = np.unique(np.ravel_multi_index(columns, shape), return_inverse=True)
    return [column.astype(np.int64) for column in np.unravel_index(keys, shape)], place


def grouped(values: Ints, owner: Ints) -> list[tuple[int, ...]]:
    """The sorted values of each owner, where owners count from 0."""
    ordered = values[np.lexsort((values, owner))].tolist()
    edges = starts(np.bincount(owner)).tolist()
    return [tuple(ordered[a:b]) for a, b in pairwise(edges)]


def places(keys: Iterable[Key], among: Iterable[Key]) -> Ints:
    place = {key: n for n, key in enumerate(among)}
    return np.array([place[key] for key in keys], dtype=np.int64)


def flattened(groups: list[tuple[int, ...]]) -> tuple[Ints, Ints]:
    """The groups' members laid end to end, and the groups' sizes."""
    members = np.array([member for group in groups for member in group], dtype=np.int64)
    return members, np.array([len(group) for group in groups], dtype=np.int64)
