"""Features grouped by how alike they are, whatever their signs."""

import numpy as np
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints

FEWEST_PAIRS = 5


def covariances(one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """Of each two columns, over the rows that have both: the covariance, and the correlation."""
    has_one, has_other = (np.isfinite(side).astype(np.float64) for side in (one, other))
    one, other = (np.nan_to_num(side - np.nanmean(side, axis=0)) for side in (one, other))
    pairs = np.maximum(has_one.T @ has_other, 2)
    sums, other_sums = one.T @ has_other, has_one.T @ other
    products = np.where(pairs < FEWEST_PAIRS, 0, one.T @ other - sums * other_sums / pairs)
    squares = ((one**2).T @ has_other - sums**2 / pairs) * (
        has_one.T @ other**2 - other_sums**2 / pairs
    )
    correlation = np.divide(
        products, np.sqrt(squares.clip(0)), out=np.zeros_like(pairs), where=squares > 0
    )
    return products / (pairs - 1), correlation.clip(-1, 1)


def spearman(values: Floats) -> Floats:
    ranks = stats.rankdata(values, axis=0, nan_policy="omit")
    correlation = covariances(ranks, ranks)[1]
    np.fill_diagonal(correlation, 1)
    return np.asarray((correlation + correlation.T) / 2)


def ward(correlation: Floats) -> Floats:
    if len(correlation) < 2:
        return np.zeros((0, 4))
    return np.asarray(hierarchy.linkage(squareform((1 - np.abs(correlation)).round(12)), "ward"))


def elbow(linkage: Floats) -> int:
    """Where the sum of squares within clusters lies furthest below the line between its ends."""
    within = np.append(0, np.cumsum(linkage[:, 2] ** 2))
    below = np.linspace(0, within[-1], len(within)) - within
    return len(within) - int(np.argmax(below.round(12)))


def cut(linkage: Floats, count: int) -> tuple[Ints, Ints]:
    """The features in the dendrogram's order, and each one's cluster, from 1 in that order."""
    if not len(linkage):
        return np.zeros(1, dtype=np.int64), np.ones(1, dtype=np.int64)
    order = hierarchy.leaves_list(linkage)
    labels = hierarchy.fcluster(linkage, count, "maxclust")
    numbers = np.empty(len(order), dtype=np.int64)
    numbers[order] = np.cumsum(np.diff(labels[order], prepend=-1) != 0)
    return order, numbers
