"""One classical estimate."""

from math import isfinite
from typing import NamedTuple

from raterflow.ratings.ordinal.summary.posterior import Row


class Estimate(NamedTuple):
    quantity: str
    method: str
    estimate: float
    lower: float
    upper: float
    n: int
    """Items."""

    def row(self) -> Row:
        limits = {"lower": self.lower, "upper": self.upper}
        return self._asdict() | {end: x if isfinite(x) else None for end, x in limits.items()}
