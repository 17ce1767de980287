"""Rows of the tables of ICCs and variances."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from raterflow.ratings.ordinal.summary.posterior import (
    Row,
    described,
    probability_greater,
    quantity_keys,
)
from raterflow.ratings.ordinal.summary.stored import Treatment


def reliability_rows(treatment: Treatment, interval: float) -> Iterator[Row]:
    for name in treatment.names("icc", "agreement", "kappa"):
        values = described(treatment.draws(name), interval) | treatment.mixing(name)
        width = values["upper"] - values["lower"]
        yield treatment.keys | quantity_keys(name) | values | {"rater": "", "width": width}


def comparison_rows(treatments: list[Treatment]) -> Iterator[Row]:
    for one, other in permutations(treatments, 2):
        for name in one.names("icc"):
            if name in other.names("icc"):
                greater = probability_greater(one.draws(name), other.draws(name))
                yield (
                    one.keys
                    | quantity_keys(name)
                    | {"versus": other.method, "probability_greater": greater}
                )


def variance_rows(treatment: Treatment, interval: float) -> Iterator[Row]:
    for name in treatment.names("share_"):
        component = name.removeprefix("share_")
        variance = np.ones(2) if component == "residual" else treatment.draws(f"var_{component}")
        share = described(treatment.draws(name), interval)
        yield (
            treatment.keys
            | described(variance, interval)
            | {"component": component, "share": share["median"]}
            | {"share_lower": share["lower"], "share_upper": share["upper"]}
        )


def replicate_rows(treatment: Treatment, interval: float) -> Iterator[Row]:
    if treatment.method == "random":
        for name in treatment.names("icc"):
            for fit in treatment.fits:
                values = described(fit.draws(name), interval)
                yield (
                    treatment.keys
                    | quantity_keys(name)
                    | values
                    | {"replicate": fit.plan.replicate + 1}
                )
