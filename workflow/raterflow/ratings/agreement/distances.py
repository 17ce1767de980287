"""How much a disagreement between two categories counts: one minus its agreement weight."""

from dataclasses import dataclass

import numpy as np

from raterflow.ratings.agreement.scores import Floats
from raterflow.ratings.recode import category_count
from raterflow.study.schema import Scale


@dataclass(frozen=True)
class Distances:
    """Each is a matrix over the categories, from 0 to 1."""

    weighted: dict[str, Floats]
    beyond_one: Floats | None = None
    """1 where two categories are more than a stage apart."""
    ratio: Floats | None = None

    @property
    def ordered(self) -> bool:
        return self.beyond_one is not None

    def observed(self) -> list[tuple[str, str, Floats]]:
        """The coefficient, weights and distance of each agreement that ignores chance."""
        raw = [("raw", weights, distance) for weights, distance in self.weighted.items()]
        return raw if self.beyond_one is None else [*raw, ("within_one", "none", self.beyond_one)]


def distances_of(scale: Scale, method: str) -> Distances:
    levels = len(scale.levels)
    stages = np.linspace(0, levels - 1, category_count(method, levels))
    apart = np.abs(stages[:, None] - stages)
    unweighted = {"none": np.sign(apart)}
    if scale.type == "nominal":
        return Distances(unweighted)
    linear = apart / (levels - 1)
    return Distances(
        unweighted | {"linear": linear, "quadratic": linear**2},
        beyond_one=(apart > 1).astype(np.float64),
        ratio=_ratio(scale.levels, stages),
    )


def _ratio(levels: tuple[str, ...], stages: Floats) -> Floats | None:
    """Krippendorff's ratio distance, for levels that are rising numbers from 0 up."""
    if not all(level.replace(".", "", 1).isdecimal() for level in levels):
        return None
    values = np.interp(stages, np.arange(len(levels)), [float(level) for level in levels])
    if (np.diff(values) <= 0).any():
        return None
    total = values[:, None] + values
    return np.asarray(((values[:, None] - values) / np.where(total > 0, total, 1)) ** 2)


def midranks(shares: Floats) -> Floats:
    return np.cumsum(shares) - shares / 2


def through_midranks(gradient: Floats) -> Floats:
    """A gradient with respect to the categories' midranks, as one with respect to their shares."""
    return midranks(gradient[::-1])[::-1]
