"""The table of slides.

`slides` has `patient`, `visit` as the study spells it, a list of `fractions`, `is_reference`,
`is_held_out`, the table's number of `rows_excluded`, and `group:NAME` and `marker:NAME` for each
of those columns.
"""

import polars as pl

from raterflow.reading.problems import Problems
from raterflow.reading.table import Table
from raterflow.study.text import fold, quote, some
from raterflow.study.trial import Delta, TrialSection

GROUP, MARKER = "group:", "marker:"
MOST_GROUPS = 12


def read_slides(
    delta: Delta, trial: TrialSection, problems: Problems, areas: pl.DataFrame | None = None
) -> pl.DataFrame:
    """A stage model's `areas`, by slide, take the place of columns of fractions."""
    ids = [*[delta.visit] * (areas is None), *filter(None, [delta.slide]), *delta.reference]
    fractions = delta.fractions if areas is None else ()
    wanted = [*ids, *fractions, *delta.groups, *delta.markers]
    table = Table(delta, "trial.delta", wanted, problems)
    # A footnote stands in the column of patients, and nowhere else.
    table.keep(pl.any_horizontal(table.text(header).is_not_null() for header in wanted))
    if areas is not None:
        names = table.text(delta.slide or "").to_frame("slide")
        areas = names.join(areas, on="slide", how="left", maintain_order="left")
        table.keep(areas["is_held_out"].is_not_null())
        areas = areas.drop_nulls("is_held_out")
    visits = None if areas is None else areas["visit"]
    numbers = table.numbers([*fractions, *delta.markers])
    for header in fractions:
        table.complain(numbers[header] < 0, header, "a fraction cannot be negative.")
    slides = pl.DataFrame(
        {
            "patient": table.patients(),
            "visit": table.among(delta.visit, trial.visits, "trial.visits", visits),
            "slide": table.categories(delta.slide) if delta.slide else None,
            "rows_excluded": table.excluded,
            "is_reference": _is_reference(table, delta, problems),
        }
        | {GROUP + header: table.categories(header) for header in delta.groups}
        | {MARKER + header: numbers[header] for header in delta.markers}
    )
    if areas is None:
        listed = pl.concat_list(numbers[header] for header in fractions)
        slides = slides.with_columns(fractions=listed, is_held_out=True)
    else:
        slides = slides.with_columns(areas.drop("visit"))
    table.complain(
        slides.select("patient", "visit", "slide").is_duplicated() & slides["visit"].is_not_null(),
        delta.patient,
        "patient " + slides["patient"] + " has several rows for one "
        + ("slide." if delta.slide else "visit. If they are slides, name `trial.delta.slide`."),
    )  # fmt: skip
    for header in delta.groups:
        group = pl.col(GROUP + header).drop_nulls()
        torn = slides.select(group.n_unique().over("patient") > 1).to_series()
        table.complain(torn, header, "patient " + slides["patient"] + " is in two groups.")
        if not 1 < (count := slides.select(group.n_unique()).item()) <= MOST_GROUPS:
            text = f"The column {quote(header)} has {count:,} groups. It needs 2 to {MOST_GROUPS}."
            problems.add("groups", text)
    return slides.sort("patient", "visit", "slide")


def _is_reference(table: Table, delta: Delta, problems: Problems) -> pl.Series | bool:
    for header, values in delta.reference.items():
        marks = table.categories(header).fill_null("")
        present = {fold(mark): mark for mark in marks.unique().sort()}
        for value in values:
            if fold(value) not in present:
                problems.add(
                    "references",
                    f"`trial.delta.reference` names {quote(value)}, which is not in the column "
                    f"{quote(header)} ({some(filter(None, present.values()))}).",
                )
        return marks.is_in([present.get(fold(value)) for value in values])
    return True
