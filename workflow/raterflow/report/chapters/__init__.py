"""The parts of a report that are not about one scale's reliability."""

from collections.abc import Mapping

import polars as pl

from raterflow.report.chapters import delta, outcomes, plan, slides, trial
from raterflow.report.chapters.chapter import Chapter
from raterflow.study.schema import Study


def chapters_of(tables: Mapping[str, pl.DataFrame], study: Study) -> list[Chapter]:
    builders = {
        "slides": slides.chapter,
        "treatment_effect": trial.chapter,
        "delta": delta.chapter,
        "outcomes": outcomes.chapter,
        "plan_inputs": plan.chapter,
    }
    return [build(tables, study) for table, build in builders.items() if table in tables]


def title_of(study: Study) -> str:
    if study.trial and (study.trial.arm or study.trial.delta):
        return study.title or "Trial results"
    usual = "Features and outcomes" if study.outcomes else "A plan for the next study"
    usual = "Slide scores" if study.slides else usual
    return study.title or ("Rater reliability" if study.ratings.scales else usual)
