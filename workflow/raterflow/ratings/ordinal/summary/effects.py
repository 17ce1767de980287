"""Rows of the table of covariates' effects."""

from collections.abc import Iterator

from raterflow.ratings.ordinal.fitting.arrays import Ints
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.summary.posterior import Row, described, probability_of_direction
from raterflow.ratings.ordinal.summary.stored import Treatment


def effect_rows(treatment: Treatment, interval: float) -> Iterator[Row]:
    fit = treatment.fits[0]
    for affects, covariates in (
        ("score", fit.model.covariates),
        ("lean", fit.model.lean_covariates),
    ):
        if not treatment.names(f"{affects}_effect"):
            continue
        terms = [term for term in fit.plan.terms if term.affects == affects]
        constant = {name: covariates.constant_within(g) for name, g in _levels(fit.model).items()}
        for column, term in enumerate(terms):
            draws = treatment.draws(f"{affects}_effect")[:, column]
            siblings = [other.covariate == term.covariate for other in terms]
            level = next((name for name in constant if constant[name][siblings].all()), "read")
            yield (
                treatment.keys
                | vars(term)
                | described(draws, interval)
                | {"varies_by": level, "pd": probability_of_direction(draws)}
            )


def _levels(model: Model) -> dict[str, Ints]:
    patient = {"patient": model.item_patient[model.item]} if model.has_split else {}
    return patient | {"item": model.item, "rater": model.slot_rater[model.slot]}
