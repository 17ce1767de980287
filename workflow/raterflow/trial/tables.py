"""From a trial's data and fits to its tables."""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from raterflow.ratings.columns import frame_of
from raterflow.ratings.ordinal.model_input import TRIAL
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.ratings.ordinal.summary.stored import Treatment
from raterflow.study.schema import Study
from raterflow.study.trial import TrialSection
from raterflow.trial.delta.tables import delta_parts
from raterflow.trial.effects import effect_rows
from raterflow.trial.endpoints import Endpoints
from raterflow.trial.model import recodings
from raterflow.trial.planner.tables import plan_parts
from raterflow.trial.reading import arms_of, with_visit_numbers
from raterflow.trial.results import TABLES

Parts = Iterator[tuple[str, Iterable[Row]]]


def trial_tables(
    table: pl.DataFrame,
    frames: Mapping[str, pl.DataFrame],
    fitted: list[Treatment],
    study: Study,
    trial: TrialSection,
) -> dict[str, pl.DataFrame]:
    """Only the tables of the parts that the section has."""
    parts: list[tuple[str, Iterable[Row]]] = []
    patients, responses = frames.get("patients"), {}
    if patients is not None and study.measures.levels:
        endpoints = Endpoints(table, patients, study, trial)
        responses = endpoints.panel_responses()
        parts += _effects(table, patients, fitted, study, trial)
        parts += {
            "trial_notes": [{"topic": "endpoints", "text": text} for text in endpoints.notes()],
            "follow_up": _follow_up_rows(table, patients, trial),
            "responders": endpoints.responder_rows(),
            "eligibility": endpoints.eligibility_rows(),
            "endpoint_agreement": endpoints.agreement_rows(),
            "patient_endpoints": endpoints.patient_rows(),
        }.items()
    if study.delta:
        parts += delta_parts(frames["slides"], patients, responses, study, trial, study.delta)
    if trial.plan:
        parts += plan_parts(fitted, study, trial, trial.plan)
    rows: dict[str, list[Row]] = {"trial_notes": []}
    for name, found in parts:
        rows.setdefault(name, []).extend(found)
    return {name: frame_of(TABLES[name], rows[name]) for name in TABLES if name in rows}


def _effects(
    table: pl.DataFrame,
    patients: pl.DataFrame,
    fitted: list[Treatment],
    study: Study,
    trial: TrialSection,
) -> Parts:
    recoded = {
        (r.scale, r.method, r.replicate): r for r in recodings(table, patients, study, trial)
    }
    yield "treatment_effect", []
    for treatment in fitted:
        if treatment.variant == TRIAL and treatment.converged:
            replicates = [
                (fit, recoded[fit.plan.scale, fit.plan.method, fit.plan.replicate])
                for fit in treatment.fits
            ]
            arms = arms_of(patients, trial)
            yield "treatment_effect", effect_rows(replicates, arms, trial, study.interval)
    notes: dict[str, None] = {}
    for own in recoded.values():
        if own.after.is_empty():
            notes[f"No reader's rating of {own.scale} after baseline is left to model."] = None
        elif not own.can_be_fitted:
            notes[f"Every later rating of {own.scale} is the same: no effect is modelled."] = None
        lacking = own.after.join(own.before, on="patient", how="anti")["patient"].n_unique()
        if lacking and own.method != "drop":
            text = (
                f"Patients with no baseline {own.scale}, given the mean in the model: {lacking:,}."
            )
            notes[text] = None
    if "condition" in table.columns:
        text = "Effects pool the conditions. Rules take a reader's score under the reference."
        notes[text] = None
    for own_fit in (t for t in fitted if t.variant == TRIAL and not t.converged):
        notes[f"The effect on {own_fit.scale} under “{own_fit.method}” did not converge."] = None
    yield "trial_notes", [{"topic": "effect", "text": text} for text in notes]


def _follow_up_rows(
    table: pl.DataFrame, patients: pl.DataFrame, trial: TrialSection
) -> Iterator[Row]:
    rated = with_visit_numbers(table.filter(role="reader"), trial).join(patients, on="patient")
    for (scale,), own in rated.sort("scale").group_by("scale", maintain_order=True):
        for when, visit in enumerate(trial.visits):
            for arm in arms_of(patients, trial):
                some = own.filter(when=when, arm=arm)["patient"]
                counts = {"patients": some.n_unique(), "ratings": len(some)}
                counts["randomised"] = patients.filter(arm=arm).height
                yield {"scale": scale, "visit": visit, "arm": arm} | counts
