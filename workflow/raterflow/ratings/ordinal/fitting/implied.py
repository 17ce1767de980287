"""The agreement on categories that the latent model implies."""

import numpy as np
from scipy.special import ndtr

from raterflow.ratings.ordinal.fitting.arrays import Floats

MOST_RATERS = 16
CHUNK = 2_000_000


def implied_agreement(
    cut: Floats, rater: Floats, shared_var: Floats, own_var: Floats, same_rater: bool
) -> tuple[Floats, Floats]:
    """The chance that two reads of an item agree, and their quadratic kappa, at each draw.

    The reads share `shared_var` of latent variance and have `own_var` each. They are by one of
    the raters, or by two different ones, whose effects are the columns of `rater`.
    """
    rater, pairs = _rater_pairs(rater, same_rater)
    raters, categories = rater.shape[1], cut.shape[1] + 1
    step = 1.1 / np.sqrt(1 + 2 * np.quantile(shared_var / own_var, 0.99))
    z = np.arange(-5, 5, step)
    weight = np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum()
    squared_distance = np.subtract.outer(np.arange(categories), np.arange(categories)) ** 2
    agreement, kappa = np.empty(len(cut)), np.empty(len(cut))
    chunks = 1 + len(cut) * len(z) * raters * categories // CHUNK
    for some in np.array_split(np.arange(len(cut)), chunks):
        # Axes: draw, rater, grid point, category
        score = rater[some, :, None] + np.sqrt(shared_var[some, None, None]) * z
        below = ndtr(
            (cut[some, None, None] - score[..., None]) / np.sqrt(own_var[some, None, None, None])
        )
        first = np.diff(below, prepend=0, append=1)
        second = np.einsum("rs,dsgk->drgk", pairs, first, optimize=True)
        joint = np.einsum("drgk,g,drgl->dkl", first, weight, second, optimize=True)
        chance = np.einsum("drk,drl->dkl", weight @ first, weight @ second)
        agreement[some] = np.trace(joint, axis1=1, axis2=2)
        kappa[some] = 1 - (joint * squared_distance).sum((1, 2)) / (chance * squared_distance).sum(
            (1, 2)
        )
    return agreement, kappa


def _rater_pairs(rater: Floats, same_rater: bool) -> tuple[Floats, Floats]:
    """Rater effects, and the weight of each pair. Many raters are grouped by their severity."""
    groups = np.array_split(np.sort(rater, axis=1), min(rater.shape[1], MOST_RATERS), axis=1)
    sizes = np.array([group.shape[1] for group in groups])
    alone = same_rater or rater.shape[1] == 1
    pairs = np.diag(sizes) if alone else np.outer(sizes, sizes) - np.diag(sizes)
    return np.column_stack([group.mean(axis=1) for group in groups]), pairs / pairs.sum()
