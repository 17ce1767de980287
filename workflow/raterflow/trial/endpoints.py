"""Eligibility and response: how many patients meet each rule, and how far readers agree on who."""

from collections.abc import Iterator
from typing import get_args

import polars as pl

from raterflow.ratings.agreement import agreement_tables
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.ratings.table import IS_BRIDGE, SCHEMA
from raterflow.study.schema import Study
from raterflow.study.trial import Resolution, TrialSection
from raterflow.trial.rates import rate_rows
from raterflow.trial.reading import arms_of
from raterflow.trial.rules import PANEL, responses_of, scores_of, verdicts

MOST_LISTED_RATERS = 30


class Endpoints:
    def __init__(
        self, table: pl.DataFrame, patients: pl.DataFrame, study: Study, trial: TrialSection
    ) -> None:
        self._patients, self._study, self._trial = patients.drop_nulls("arm"), study, trial
        rules = {("response", name): rule for name, rule in responses_of(study, trial).items()}
        rules = ({("eligibility", "eligible"): trial.eligible} if trial.eligible else {}) | rules
        # The way matters only where there is a bridge, or a panel that can tie.
        can_tie = pl.len().over("scale", "patient", "visit") > 1
        matters = table.select((IS_BRIDGE | can_tie).any()).item()
        self._readers = table.filter(role="reader")["rater"].n_unique()
        self._verdicts: dict[tuple[str, str, str], pl.DataFrame] = {}
        for bridges in dict.fromkeys([trial.bridges, *get_args(Resolution) * matters]):
            scores = scores_of(table, study, trial, bridges)
            for (kind, name), rule in rules.items():
                when = 0 if kind == "eligibility" else len(trial.visits) - 1
                found = verdicts(scores, rule, study.measures, trial, when)
                self._verdicts[kind, name, bridges] = found

    def panel_responses(self) -> dict[str, pl.DataFrame]:
        return {
            name: found.filter(role=PANEL).select("patient", "meets")
            for (kind, name, bridges), found in self._verdicts.items()
            if kind == "response" and bridges == self._trial.bridges
        }

    def notes(self) -> Iterator[str]:
        for (_, name, bridges), found in self._verdicts.items():
            if bridges != self._trial.bridges:
                continue
            if PANEL not in found["role"]:
                yield (
                    f"The panel has no result for “{name}”: no patient has readers' scores on all "
                    "the scales and visits that it names."
                )
            elif self._readers > 1 and "reader" not in found["role"]:
                yield f"Only the panel has a result for “{name}”: no reader gave all its scores."

    def responder_rows(self) -> Iterator[Row]:
        arms, level = arms_of(self._patients, self._trial), self._study.interval
        for (kind, name, bridges), found in self._verdicts.items():
            for role, rater, own in _by_rater(found) if kind == "response" else ():
                everyone = self._patients.join(own, on="patient", how="left")
                populations = {"assessed": everyone.drop_nulls("meets")}
                if role == PANEL and everyone["meets"].has_nulls():
                    populations["randomised"] = everyone.with_columns(
                        pl.col("meets").fill_null(False)
                    )
                keys = {"rule": name, "bridges": bridges, "role": role, "rater": rater}
                for population, some in populations.items():
                    for row in rate_rows(some, arms, level):
                        yield keys | {"population": population} | row

    def eligibility_rows(self) -> Iterator[Row]:
        for (kind, _, bridges), found in self._verdicts.items():
            for role, rater, own in _by_rater(found) if kind == "eligibility" else ():
                randomised = own.join(self._patients, on="patient")
                for population, some in {"screened": own, "randomised": randomised}.items():
                    keys = {"bridges": bridges, "role": role, "rater": rater}
                    counts = {"eligible": some["meets"].sum(), "patients": some.height}
                    yield keys | {"population": population} | counts

    def agreement_rows(self) -> Iterator[Row]:
        for (kind, name, bridges), found in self._verdicts.items():
            readers = found.filter(role="reader")
            shared = readers.filter(pl.len().over("patient") > 1)
            split = shared.group_by("patient").agg(pl.n_unique("meets")).filter(meets=2)
            keys = {"kind": kind, "rule": name, "bridges": bridges}
            for row in _agreement(shared, self._study.interval) if shared.height else []:
                yield row | keys | {"disputed": None if row["rater"] else split.height}

    def patient_rows(self) -> Iterator[Row]:
        arms = dict(self._patients.select("patient", "arm").rows())
        for (kind, name, bridges), found in self._verdicts.items():
            for row in found.to_dicts() if bridges == self._trial.bridges else []:
                yield row | {"kind": kind, "rule": name, "arm": arms.get(row["patient"], "")}


def _by_rater(found: pl.DataFrame) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """The panel first. One reader is the panel, and a crowd is left to it."""
    readers = found.filter(role="reader")["rater"].n_unique()
    listed = (
        found if 1 < readers <= MOST_LISTED_RATERS else found.filter(pl.col("role") != "reader")
    )
    ordered = listed.sort(pl.col("role") != PANEL, pl.col("role") != "reader", "rater")
    for (role, rater), own in ordered.group_by("role", "rater", maintain_order=True):
        yield role, rater, own.select("patient", "meets")


def _agreement(readers: pl.DataFrame, interval: float) -> list[Row]:
    scales = {"meets": {"type": "nominal", "levels": ["no", "yes"]}}
    section = {"file": "", "columns": {"item": "patient"}, "scales": scales}
    study = Study.model_validate({"ratings": section, "interval": interval})
    blank = pl.lit("")
    table = readers.with_columns(
        scale=pl.lit("meets"), visit=blank, item="patient", read=blank, repeat=0, value=None
    ).with_columns(low="meets", high="meets")
    found = agreement_tables(table.select(SCHEMA.names()).cast(SCHEMA), study)["agreement"]
    return found.filter(pl.col("coefficient").is_in(["raw", "cohen", "conger", "gwet"])).to_dicts()
