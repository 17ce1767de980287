"""Fits of the latent model, for tests."""

from collections import namedtuple

from rated import study_of

from raterflow.ratings.ordinal.fitting.job import Job, fit
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.plan import plan_fits
from raterflow.ratings.ordinal.summary import summarise

Fitted = namedtuple("Fitted", ["tables", "fits"])


def job_for(
    table,
    executable,
    scratch,
    method="mixture",
    variant="",
    levels=range(5),
    effort=None,
    **settings,
):
    methods = ["mixture", "expanded"] if variant == "own_widths" else [method]
    plans = plan_fits(table, study_of(levels, methods=methods, **settings))
    plan = next(plan for plan in plans if plan.variant == variant)
    return plan, Job(Model(plan.model_input), executable, scratch, 2, effort)


def analyse(table, study, executable, folder):
    """Every fit and every table of a study."""
    fits = [(plan, folder / str(n)) for n, plan in enumerate(plan_fits(table, study))]
    for plan, fit_folder in fits:
        fit_folder.mkdir()
        fit(plan.model_input, executable, fit_folder, 2, lambda _: None)
    return Fitted(summarise(table, study, fits), fits)


def row(frame, **keys):
    found = frame.filter(**keys)
    assert found.height == 1, found
    return found.row(0, named=True)
