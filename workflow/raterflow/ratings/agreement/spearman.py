"""Spearman's correlation, with ties, and with an interval that allows for clustered items."""

import numpy as np

from raterflow.ratings.agreement.distances import midranks, through_midranks
from raterflow.ratings.agreement.intervals import Chance, Result, Sample, Undefined
from raterflow.ratings.agreement.scores import Floats, Ints, numbered, starts_of, totals


def spearman(first: Floats, second: Floats, patient: Ints, level: float) -> Result:
    """Of two scores on the same items, which are sorted by patient."""
    items = len(patient)
    ties = [np.unique(score, return_inverse=True)[1] for score in (first, second)]
    if not all(tie.any() for tie in ties):
        return Undefined("spearman", "one of the two scores is the same on every item")
    ranks = [midranks(np.bincount(tie) / items)[tie] - 0.5 for tie in ties]
    u, v = (rank / rank.std() for rank in ranks)
    rho = float(np.clip((u * v).mean(), -1, 1))
    influence = u * v - rho * (u**2 + v**2) / 2
    for tie, rank, gradient in zip(ties, ranks, (v - rho * u, u - rho * v), strict=True):
        on_ranks = through_midranks(totals(tie, gradient) / (items * rank.std()))[tie]
        influence += on_ranks - on_ranks.mean()
    by_patient = totals(numbered(starts_of(patient)), influence) / items
    # The interval is that of a coefficient whose ideal is 1, so take the sign off and restore it.
    chance = Chance(1.0, 1.0, leverage=float(np.maximum(u**2, v**2).max()))
    size = Sample(items, len(by_patient), level).estimate(
        "spearman", "none", 1 - abs(rho), chance, float((by_patient**2).sum())
    )
    return size if rho >= 0 else size._replace(estimate=rho, lower=-size.upper, upper=-size.lower)
