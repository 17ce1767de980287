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

    def explained(self, effect: Floats, columns: Mask) -> Floats:
        """The variance that some covariates give the score, for each row of effects."""
        some = effect * columns
        return np.asarray(np.einsum("di,ij,dj->d", some, self.covariance, some))
