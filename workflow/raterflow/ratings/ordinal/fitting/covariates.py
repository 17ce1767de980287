"""A model's covariates, centred and scaled."""

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, Mask


class Covariates:
    """A profile is a distinct row of values."""

    def __init__(self, profiles: Floats, rating_profile: Ints) -> None:
        rows, place = np.unique(profiles, axis=0, return_inverse=True)
        self.profile: Ints = place.ravel()[rating_profile]
        """Of each rating."""
        self.count: int = rows.shape[1]
        values = rows[self.profile]
        is_indicator = np.isin(rows, (0, 1)).all(axis=0)
        self.scale: Floats = np.where(is_indicator, 1, values.std(axis=0))
        self.rows: Floats = (rows - values.mean(axis=0)) / self.scale
        self.values: Floats = self.rows[self.profile]
        self.covariance: Floats = self.values.T @ self.values / len(values)

    def constant_within(self, group: Ints) -> Mask:
        """Which covariates take one value in each group of ratings."""
        _, first, place = np.unique(group, return_index=True, return_inverse=True)
        return np.asarray((self.values == self.values[first][place]).all(axis=0))

    def within(self, group: Ints, apart: Ints) -> Floats:
        """Half the mean square of the differences between pairs of ratings, as a covariance.

        The pairs share a `group` but not the subgroup `apart`. Without any, it is zero.
        """
        (in_group, pairs), (in_subgroup, excluded) = self._pairs(group), self._pairs(apart)
        if pairs == excluded:
            return np.zeros_like(self.covariance)
        return (in_group - in_subgroup) / (pairs - excluded)

    def _pairs(self, group: Ints) -> tuple[Floats, int]:
        sizes = np.bincount(group)
        deviation = self.values - self.means(group)[group]
        return deviation.T @ (sizes[group, None] * deviation), int(sizes @ (sizes - 1))

    def means(self, group: Ints) -> Floats:
        sums = np.zeros((group.max() + 1, self.count))
        np.add.at(sums, group, self.values)
        return sums / np.bincount(group)[:, None]
