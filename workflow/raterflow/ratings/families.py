"""Ordinal and continuous scales as one: their fits, and their tables."""

import json
from pathlib import Path

import polars as pl

from raterflow.ratings.continuous import plan as continuous
from raterflow.ratings.ordinal import plan as ordinal
from raterflow.ratings.ordinal.plan import PlannedFit
from raterflow.study.schema import Study


def plan_fits(table: pl.DataFrame, study: Study) -> list[PlannedFit]:
    """In the order of the study's scales."""
    fits = ordinal.plan_fits(table, study) + continuous.plan_fits(table, study)
    return sorted(fits, key=lambda fit: list(study.ratings.scales).index(fit.scale))


def needs(fit: PlannedFit, study: Study) -> dict[str, object]:
    """How many ratings a fit has, and the Stan programs that it runs, if any."""
    if study.ratings.scales[fit.scale].type == "ordinal":
        return {"ratings": ordinal.rating_count(fit.model_input), "programs": ["ordinal"]}
    content = json.loads(fit.model_input)
    programs = ["continuous"] * (content["route"] == "stan")
    return {"ratings": len(content["readings"]["value"]), "programs": programs}


def summarise(
    table: pl.DataFrame, study: Study, fits: list[tuple[PlannedFit, Path]]
) -> dict[str, pl.DataFrame]:
    """Every table. Only a study with a continuous scale has those that are particular to one."""
    from raterflow.ratings.continuous import summary as of_continuous
    from raterflow.ratings.ordinal import summary as of_ordinal

    types = {name: scale.type for name, scale in study.ratings.scales.items()}
    staged = [fit for fit in fits if types[fit[0].scale] == "ordinal"]
    tables = of_ordinal.summarise(table, study, staged)
    if "continuous" in types.values():
        for name, frame in of_continuous.summarise(table, study, fits).items():
            tables[name] = pl.concat([tables.get(name, frame.clear()), frame])
    return tables
