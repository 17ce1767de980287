"""Each patient's arm and covariates, checked against the ratings and the slides.

`patients` has `patient`, spelt as in the ratings, `arm`, which is null for somebody who was only
screened, and `covariate:NAME` for each covariate.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars as pl

from raterflow.errors import UserError
from raterflow.ratings.table import COVARIATE_PREFIX
from raterflow.reading.covariates import MOST_CATEGORIES
from raterflow.reading.ids import matches
from raterflow.reading.problems import Problems
from raterflow.reading.table import Table
from raterflow.study.schema import Study
from raterflow.study.settings import TableSource
from raterflow.study.text import fold, quote, some, suggestion
from raterflow.study.trial import TrialSection
from raterflow.trial.delta.reading import read_slides

if TYPE_CHECKING:
    from raterflow.slides.handover import Handover

MOST_ARMS = 12


def read_trial(
    study: Study, trial: TrialSection, ratings: pl.DataFrame, scored: "Handover | None" = None
) -> dict[str, pl.DataFrame]:
    problems, frames = Problems("The trial's data"), {}
    rated = ratings.select("scale", "patient", "visit", "role").unique().sort(pl.all())
    seen = [with_visit_numbers(rated.with_columns(may_lack_arm=False), trial)] if trial.arm else []
    if trial.arm:
        _check_visits(rated, trial, problems)
    if delta := study.delta:
        areas = scored.stage_areas(delta.model) if scored and delta.model else None
        slides = read_slides(delta, trial, problems, areas)
        slides = slides.with_columns(_spelt_like(slides["patient"], rated["patient"]))
        frames["slides"] = slides
        outside = pl.col("is_reference") & bool(delta.reference)
        own = slides.select(
            "patient", "visit", scale=None, may_lack_arm=outside.any().over("patient")
        )
        seen.append(with_visit_numbers(own, trial))
    problems.raise_any()
    if trial.arm:
        everyone = pl.concat(seen, how="diagonal_relaxed")
        frames["patients"] = patients = _patients(study, trial, everyone["patient"], problems)
        problems.raise_any()
        _check_follow_up(
            everyone.join(patients, on="patient", how="full", coalesce=True), study, trial, problems
        )
        _check_covariates(patients, trial, problems)
    problems.raise_any()
    return frames


def with_visit_numbers(frame: pl.DataFrame, trial: TrialSection) -> pl.DataFrame:
    """With each row's place in the trial's visits as `when`."""
    named = matches(frame["visit"].drop_nulls().unique(), trial.visits)
    places = {typed: trial.visits.index(name) for typed, name in named.items()}
    return frame.with_columns(
        when=pl.col("visit").replace_strict(places, default=None, return_dtype=pl.Int64)
    )


def arms_of(patients: pl.DataFrame, trial: TrialSection) -> list[str]:
    """The control first."""
    return sorted(patients["arm"].drop_nulls().unique(), key=lambda a: (a != trial.control, a))


def _spelt_like(patients: pl.Series, known: pl.Series) -> pl.Series:
    return patients.replace(matches(patients.drop_nulls().unique(), known.unique()))


def _check_visits(rated: pl.DataFrame, trial: TrialSection, problems: Problems) -> None:
    numbered = with_visit_numbers(rated, trial)
    for (visit,), part in numbered.filter(pl.col("when").is_null()).group_by(
        "visit", maintain_order=True
    ):
        problems.add(
            "visits",
            f"The visit {quote(visit)} is not in `trial.visits` ({some(trial.visits)})."
            f"{suggestion(visit, trial.visits)} Correct it, list it, or leave it out with "
            f"`ratings.exclude`. Its patients: {some(part['patient'].unique().sort(), 5)}.",
        )
    for place, visit in enumerate(trial.visits):
        if rated.height and not trial.delta and place not in numbered["when"]:
            problems.add("visits", f"`trial.visits` has {quote(visit)}, but no rating does.")


def _tables(study: Study, trial: TrialSection, problems: Problems) -> Iterator[Table]:
    """The tables that have the column of arms. If none does, the first says what it has."""
    wanted = [trial.arm or "", *trial.covariates]
    if trial.patients:
        yield Table(trial.patients, "trial.patients", wanted, problems)
        return
    sources: list[tuple[TableSource, str]] = [(study.delta, "trial.delta")] if study.delta else []
    shared = study.ratings.model_dump(include={"encoding", "decimal", "missing", "exclude"})
    for file, part in study.ratings.parts:
        if patient := part.columns.patient or part.columns.item:
            source = TableSource(file=file, sheet=part.sheet, patient=patient, **shared)
            sources.append((source, "ratings"))
    refusals = []
    for source, section in sources:
        try:
            table = Table(source, section, wanted, problems)
        except UserError as refusal:
            refusals.append(str(refusal))
            continue
        # The ratings' reader has refused any rating without a patient.
        table.keep(table.text(source.patient).is_not_null())
        yield table
    if len(refusals) == len(sources):
        advice = "If the arms are in a table of their own, name it in `trial.patients`."
        raise UserError(" ".join([*refusals[-1:], advice]))


def _patients(
    study: Study, trial: TrialSection, known: pl.Series, problems: Problems
) -> pl.DataFrame:
    headers = {"arm": trial.arm or ""} | {
        COVARIATE_PREFIX + name: name for name in trial.covariates
    }
    numeric = [name for name, kind in trial.covariates.items() if kind == "numeric"]
    parts = []
    for table in _tables(study, trial, problems):
        numbers = table.numbers(numeric)
        values = {
            column: numbers[header] if header in numbers else table.categories(header)
            for column, header in headers.items()
        }
        part = pl.DataFrame({"patient": _spelt_like(table.patients(), known)} | values)
        for column, header in headers.items():
            varies = part.select(pl.col(column).drop_nulls().n_unique().over("patient") > 1)
            what = "is in two arms" if column == "arm" else "has two values. Give that at baseline"
            table.complain(varies.to_series(), header, "patient " + part["patient"] + f" {what}.")
        parts.append(part)
    rows = pl.concat(parts)
    for categories in rows.select(pl.col(pl.String).exclude("patient")):
        # Across tables, too, a category has one spelling, and the control's is the study's.
        spellings = categories.drop_nulls().unique().sort().to_list()
        spellings += [trial.control] * (categories.name == "arm")
        spelt = {fold(name).removesuffix(".0"): name for name in spellings}
        rows = rows.with_columns(_spelt_like(categories, pl.Series(list(spelt.values()))))
    merged = rows.group_by("patient").agg(pl.all().drop_nulls().unique()).sort("patient")
    for column, header in headers.items():
        torn = merged.filter(pl.col(column).list.len() > 1)["patient"]
        if len(parts) > 1 and len(torn):
            problems.add("arms", f"The tables disagree on {quote(header)} for {some(torn)}.")
    return merged.with_columns(pl.exclude("patient").list.first())


def _check_follow_up(
    seen: pl.DataFrame, study: Study, trial: TrialSection, problems: Problems
) -> None:
    arms, later = arms_of(seen, trial), seen.filter(pl.col("when") > 0)
    if len(
        strays := later.filter(pl.col("arm").is_null(), ~pl.col("may_lack_arm"))["patient"]
        .unique()
        .sort()
    ):
        problems.add(
            "arms",
            f"These patients were followed up, but have no arm: {some(map(quote, strays))}. Give "
            "each an arm, and write ids alike in every table.",
        )
    if not later["patient"].is_in(seen.filter(when=0)["patient"].implode()).any():
        problems.add(
            "visits",
            f"No patient has both {quote(trial.visits[0])} and a later visit. Check that "
            "`columns.patient` names the column of patients.",
        )
    if trial.control not in arms:
        problems.add(
            "arms",
            f"`trial.control` is {quote(trial.control or '')}, which is not among the arms "
            f"({some(map(quote, arms))})." + suggestion(trial.control or "", arms),
        )
    elif not 1 < len(arms) <= MOST_ARMS:
        text = (
            f"A trial needs 2 to {MOST_ARMS} arms. This has {len(arms)}: {some(map(quote, arms))}."
        )
        problems.add("arms", text)
        return
    last = seen.filter(when=len(trial.visits) - 1)
    by_readers = seen.filter(role="reader")["scale"]
    needed = {
        f"rating of {scale}": (pl.col("scale") == scale) & (pl.col("role") == "reader")
        for scale in trial.modelled(study.measures)
        if scale in by_readers
    }
    needed = needed or ({"rating": pl.col("scale").is_not_null()} if study.measures.levels else {})
    needed |= {"slide": pl.col("scale").is_null()} if trial.delta else {}
    for arm in arms:
        if lacking := [
            what for what, kind in needed.items() if arm not in last.filter(kind)["arm"]
        ]:
            problems.add(
                "arms",
                f"The arm {quote(arm)} has no follow-up: no {some(lacking)} at the last visit, "
                f"{quote(trial.visits[-1])}. Correct the arm's name, or leave its patients out.",
            )


def _check_covariates(patients: pl.DataFrame, trial: TrialSection, problems: Problems) -> None:
    randomised = patients.drop_nulls("arm")
    for name, kind in trial.covariates.items():
        values = randomised[COVARIATE_PREFIX + name]
        if len(gaps := randomised.filter(values.is_null())["patient"]):
            problems.add(
                "covariates",
                f"The covariate {quote(name)} has no value for {some(map(quote, gaps))}. Fill it "
                "in, or remove it from `trial.covariates`.",
            )
        elif values.n_unique() == 1 or (kind != "numeric" and values.n_unique() > MOST_CATEGORIES):
            problems.add(
                "covariates",
                f"The covariate {quote(name)} has {values.n_unique():,} distinct values. It needs "
                f"at least 2, and a categorical one at most {MOST_CATEGORIES}.",
            )
