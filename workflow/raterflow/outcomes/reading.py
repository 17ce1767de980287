"""The table of patients' features and outcomes.

`follow_up` has `patient`, and `time:NAME` and `event:NAME` for each endpoint. `features` has a
column for each feature, in the same rows. `tested` names those that are not there only for a
contest or a curve. `unused` has sentences on what was left out.
"""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING

import polars as pl

from raterflow.errors import UserError
from raterflow.ratings.ordinal.order import occasion_order
from raterflow.reading.header import key
from raterflow.reading.ids import matches
from raterflow.reading.problems import Problems
from raterflow.reading.table import Table
from raterflow.study.outcomes import MOST_FEATURES, Endpoint, OutcomesSection
from raterflow.study.schema import Study
from raterflow.study.text import fold, quote, some, suggestion

if TYPE_CHECKING:
    from raterflow.slides.handover import Handover

TIME, EVENT = "time:", "event:"
_YES, _NO = {"1", "yes", "y", "true"}, {"0", "no", "n", "false"}


def read_outcomes(
    study: Study, section: OutcomesSection, ratings: pl.DataFrame, slides: "Handover | None" = None
) -> dict[str, pl.DataFrame]:
    problems = Problems("The outcomes")
    times = [endpoint.time for endpoint in section.endpoints.values()]
    events = [endpoint.event for endpoint in section.endpoints.values()]
    parts = [part for pair in section.ratios.values() for part in pair]
    measures = study.slides.measures(study.measures.levels) if study.slides else []
    of_slides = matches([*section.features, *section.ignore, *parts, *_named(section)], measures)
    wanted = [*times, *events, *section.features, *section.ignore, *parts]
    wanted = [name for name in wanted if name not in of_slides]
    table = Table(section, "outcomes", wanted, problems)
    patients = table.patients()
    repeated = "patient " + patients + " has several rows. Keep one, or use `outcomes.exclude`."
    table.complain(patients.is_duplicated(), section.patient, repeated)

    ignored = [name for name in section.ignore if name not in of_slides]
    measured = _slide_measures(slides, patients, study, problems) if slides else {}
    for name in filter(table.has, measures):
        problems.add("features", f"The column {quote(name)} has the name of a slides' measure.")
    headers = [name for name in section.features if name in wanted]
    if not section.features:
        headers = table.others([section.patient, *times, *events, *ignored])
    if len(headers) + len(section.ratios) > MOST_FEATURES:
        raise UserError(f"{table.where} is past the limit of {MOST_FEATURES:,} features.")
    words = [] if section.features else table.holds_words(headers)
    features = table.numbers([header for header in headers if header not in words])
    notes = [f"Rows left out by `exclude`: {table.excluded:,}."] * bool(table.excluded)
    if words:
        notes.append(f"Columns of words, which are no features: {some(words, 30)}.")
    numbers = table.numbers([name for name in dict.fromkeys([*times, *parts]) if name in wanted])
    numbers |= {typed: measured[name] for typed, name in of_slides.items()}
    for header in [] if section.features else features:
        if any((features[header] == numbers[time]).sum() > len(patients) / 3 for time in times):
            problems.add(
                "features",
                f"The column {quote(header)} often equals the time of follow-up, so it looks like "
                "another outcome. Put it, and its event column, in `outcomes.ignore`, or list the "
                "`features`.",
            )
    if section.features:
        features |= {name: numbers[name] for name in section.features if name in of_slides}
    else:
        left_out = {of_slides.get(name) for name in section.ignore}
        features |= {name: own for name, own in measured.items() if name not in left_out}
    notes += _slide_notes(slides, patients, features) if slides else []
    for name, (top, bottom) in section.ratios.items():
        if key(name) in map(key, features):
            problems.add("ratios", f"The ratio {quote(name)} has the name of a column.")
        features[name] = numbers[top] / numbers[bottom].replace(0, None)
        if zeros := (numbers[bottom] == 0).sum():
            notes.append(f"Patients with no {name}, because {bottom} is 0: {zeros:,}.")
    tested = list(features)
    for name in _named(section):
        if key(name) in map(key, features):
            continue
        if name in of_slides:
            features[name] = numbers[name]
        else:
            features[name] = _further(
                name, table, patients, ratings, study, list(features), problems
            )
    if not features:
        problems.add("features", f"{table.where} has no column of numbers to be a feature.")

    follow_up = {"patient": patients}
    for name, endpoint in section.endpoints.items():
        follow_up[TIME + name] = time = numbers[endpoint.time]
        table.complain(time < 0, endpoint.time, "a time cannot be negative.")
        follow_up[EVENT + name] = happened = _events(table, name, endpoint, problems)
        others = table.categories(endpoint.event).filter(~happened).value_counts()
        if endpoint.events and others.height > 1:
            counts = some(f"{quote(mark)} ({count:,})" for mark, count in sorted(others.rows()))
            notes.append(f"Taken as the end of follow-up without {name}: {counts}.")
    problems.raise_any()
    order = patients.arg_sort()
    return {
        "follow_up": pl.DataFrame(follow_up)[order],
        "features": pl.DataFrame(features).cast(pl.Float64)[order],
        "tested": pl.DataFrame({"feature": tested}, {"feature": pl.String}),
        "unused": pl.DataFrame({"text": notes}, {"text": pl.String}),
    }


def _slide_measures(
    slides: "Handover", patients: pl.Series, study: Study, problems: Problems
) -> dict[str, pl.Series]:
    """At baseline, in the order of `patients`."""
    first = _baseline(slides.visits, study)
    if first is None:
        text = f"The slides have no clear baseline among their visits ({some(slides.visits)})."
        problems.add("features", f"{text} List them in order in `trial.visits`.")
    measures = slides.measures_at(first or "")
    found = matches(patients.drop_nulls(), measures["patient"])
    if not found:
        problems.add("features", "No patient in the table of outcomes has a slide.")
    own = patients.replace_strict(found, default=None, return_dtype=pl.String).to_frame("patient")
    return (
        own.join(measures, on="patient", how="left", maintain_order="left")
        .drop("patient")
        .to_dict()
    )


def _slide_notes(
    slides: "Handover", patients: pl.Series, features: dict[str, pl.Series]
) -> Iterator[str]:
    yield "The slides' measures are those at baseline, and only held-out patients have them."
    with_slides = matches(patients.drop_nulls(), {own.patient for own in slides.cohort.slides})
    if lacking := sorted(set(patients.drop_nulls()) - set(with_slides)):
        yield f"Patients with no slide under their id: {len(lacking):,} ({some(lacking, 5)})."
    classes = slides.section.classes
    if any(
        key(f"{top}_to_{bottom}") in map(key, features) for top, bottom in combinations(classes, 2)
    ):
        yield "A ratio of the slides' areas is missing where the second area is 0."


def _named(section: OutcomesSection) -> Iterator[str]:
    yield from section.curves
    for contest in section.contests.values():
        yield from (contest.model, contest.readers)


def _further(
    name: str,
    table: Table,
    patients: pl.Series,
    ratings: pl.DataFrame,
    study: Study,
    features: list[str],
    problems: Problems,
) -> pl.Series:
    """A column that is not yet a feature, or a scale's mean rating at its first visit."""
    if table.has(name):
        return table.numbers([name])[name]
    scale = matches([name], study.measures.levels).get(name)
    if scale is None:
        hint = suggestion(name, [*features, *table.headers, *study.measures.levels])
        problems.add("features", f"{quote(name)} is no column, ratio or scale.{hint}")
        return pl.Series([None] * len(patients))
    own = ratings.filter(scale=scale)
    own = own.filter(role=next((r for r in ("reader", "reference") if r in own["role"]), "model"))
    own = own.filter(pl.col("rater") != study.slides.rater) if study.slides else own
    first = _baseline(visits := own["visit"].unique().sort().to_list(), study)
    if first is None:
        problems.add(
            "features",
            f"The scale {quote(scale)} has no clear baseline among its visits ({some(visits)}). "
            "Leave all but that one out with `ratings.exclude`.",
        )
        return pl.Series([None] * len(patients))
    score = pl.coalesce("value", (pl.col("low") + pl.col("high")) / 2).mean()
    means = dict(own.filter(visit=first).group_by("patient").agg(score).rows())
    found = matches(patients.drop_nulls(), means)
    if not found:
        problems.add("features", f"No patient of {table.where} has a rating of {quote(scale)}.")
    return pl.Series([means.get(found.get(patient)) for patient in patients], dtype=pl.Float64)


def _baseline(visits: list[str], study: Study) -> str | None:
    if study.trial and study.trial.visits and visits != [""]:
        return matches(study.trial.visits[:1], visits).get(study.trial.visits[0])
    if len({re.sub("[0-9]+", "", fold(visit)) for visit in visits}) == 1:
        return min(visits, key=occasion_order)
    named = [visit for visit in visits if not occasion_order(visit)[0]]
    return named[0] if len(named) == 1 else None


def _events(table: Table, name: str, endpoint: Endpoint, problems: Problems) -> pl.Series:
    marks = table.categories(endpoint.event)
    present = marks.drop_nulls().unique().sort().to_list()
    listed = f"the column {quote(endpoint.event)} ({some(map(quote, present))})"
    found = matches(endpoint.events, present)
    for value in endpoint.events:
        if value not in found:
            problems.add("events", f"The event {quote(value)} of {quote(name)} is not in {listed}.")
    if not endpoint.events and not set(map(fold, present)) <= _YES | _NO:
        problems.add(
            "events",
            f"Say which values of {listed} mean the event, with `events` under "
            f"`outcomes.endpoints.{name}`. The others then mean that follow-up ended without it.",
        )
    return marks.is_in(list(found.values()) or [mark for mark in present if fold(mark) in _YES])
