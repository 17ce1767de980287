"""Ordinal and continuous scales as one: their fits, and their tables."""

from pathlib import Path

import polars as pl

from raterflow.ratings.continuous import plan as continuous
from raterflow.ratings.continuous.fitting.model import Model
from raterflow.ratings.ordinal import plan as ordinal
from raterflow.ratings.ordinal.plan import PlannedFit
from raterflow.study.schema import Study


def plan_fits(
    table: pl.DataFrame, study: Study, patients: pl.DataFrame | None = None
) -> list[PlannedFit]:
    """In the order of the study's scales. A trial's `patients` add its treatment effects."""
    fits = ordinal.plan_fits(table, study) + continuous.plan_fits(table, study)
    if study.trial and patients is not None:
        from raterflow.trial import model

        fits += model.plan_fits(table, patients, study, study.trial)
    return sorted(fits, key=lambda fit: list(study.ratings.scales).index(fit.scale))


def family_of(fit: PlannedFit, study: Study) -> str:
    return study.ratings.scales[fit.scale].type


def needs(fit: PlannedFit, study: Study) -> dict[str, object]:
    """A fit's family, how many ratings it has, and the Stan program that it runs, if any."""
    family = family_of(fit, study)
    if family == "ordinal":
        ratings, uses_stan = ordinal.rating_count(fit.model_input), True
    else:
        model = Model.decoded(fit.model_input)
        ratings, uses_stan = len(model.readings.value), model.route == "stan"
    return {"family": family, "ratings": ratings, "program": family if uses_stan else None}


def summarise(
    table: pl.DataFrame, study: Study, fits: list[tuple[PlannedFit, Path]]
) -> dict[str, pl.DataFrame]:
    """Every table. Only a study with a continuous scale has those that are particular to one."""
    from raterflow.ratings.continuous import summary as of_continuous
    from raterflow.ratings.ordinal import summary as of_ordinal

    staged = [(fit, folder) for fit, folder in fits if family_of(fit, study) == "ordinal"]
    tables = of_ordinal.summarise(table, study, staged)
    if any(scale.type == "continuous" for scale in study.ratings.scales.values()):
        for name, frame in of_continuous.summarise(table, study, fits).items():
            tables[name] = pl.concat([tables.get(name, frame.clear()), frame])
    return tables
