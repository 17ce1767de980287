"""Stacks the rating cells of every file, sheet and column into one long frame of text."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from raterflow.errors import UserError
from raterflow.ratings.table import COVARIATE_PREFIX
from raterflow.reading.formats import read_sheets
from raterflow.reading.header import Header, find_header, key
from raterflow.reading.limits import RATINGS
from raterflow.reading.problems import MOST_OF_A_KIND, Problems, at
from raterflow.reading.sheet import Sheet
from raterflow.study.schema import IDS, Origin, RatingsSection, Source
from raterflow.study.text import fold, quote, scalar, some, suggestion

BLANK = "blank"
DESCRIBES = "describes"
"""The `reason` of a row of the stack that is no rating cell, and is there for its covariates."""
SUMMARY = r"(?i)^((grand |sub)?totals?|sum|mean|average|median|count):?$"
SUMMARY_ROWS = 6


@dataclass(frozen=True)
class Slot:
    """One column of ratings in one sheet."""

    sheet: Sheet
    letter: str
    header: str
    id_headers: dict[str, str]
    """The ids and covariates that this column takes from other columns, and their headers."""
    copies: bool
    """One rater's column in a table with a row for each of the other raters."""


@dataclass(frozen=True)
class Stack:
    cells: pl.DataFrame
    """slot, row, scale, IDS and text, and the `reason` where a cell is already known to be left
    out. An id is "" where the study has none, and null where its cell is empty. One row stands for
    all of a rater's blanks in a column, and `cells` counts them."""
    slots: list[Slot]
    unused: list[str]

    def complain(
        self, problems: Problems, kind: str, cells: pl.DataFrame, id_name: str | None = None
    ) -> None:
        """Reports `cells` by their `problem`, in the rating's column or else in that of an id."""
        groups = cells.group_by("slot", "problem").agg("row").sort("slot", pl.col("row").list.min())
        for index, problem, rows in groups.head(MOST_OF_A_KIND).iter_rows():
            slot = self.slots[index]
            column = slot.id_headers.get(id_name) if id_name else slot.header
            problems.add(kind, f"{at(slot.sheet.where, rows, column)}: {problem}")
        problems.add_unlisted(kind, groups.height - MOST_OF_A_KIND)


def stack_cells(section: RatingsSection, problems: Problems) -> Stack:
    frames: list[pl.DataFrame] = []
    slots: list[Slot] = []
    unused: list[str] = []
    excludable: dict[str, set[str]] = {name: set() for name in section.exclude}
    ratings = 0
    for source, header, letters in _tables(section, problems, unused):
        body = data_rows(header, letters, problems, has_ids=bool(source.columns.item))
        left_out = pl.lit(None, pl.String)
        for name, values in section.exclude.items():
            marks = id_text(header.sheet, body, letters[name]).fill_null("")
            present = marks.unique().to_list()
            excludable[name].update(present)
            marked = marks.is_in([mark for mark in present if fold(mark) in map(fold, values)])
            left_out = pl.when(marked).then(pl.lit(f"excluded by {name}")).otherwise(left_out)
        id_headers = source.columns.model_dump(exclude={"value"}, exclude_none=True)
        ids = {
            name: id_text(header.sheet, body, letters[h])
            for name, h in id_headers.items()
            if h in letters
        }
        covariates = {n: h for n, h in _covariate_headers(section).items() if h in letters}
        for name, column in covariates.items():
            labelled = section.covariates[name].type == "categorical"
            id_headers[COVARIATE_PREFIX + name] = column
            ids[COVARIATE_PREFIX + name] = id_text(header.sheet, body, letters[column], labelled)
        body = body.with_columns(**ids, reason=left_out)
        first_slot = len(slots)
        refuse_summary_rows(header.sheet, body, id_headers, problems)
        for name, origin in section.rating_columns(source):
            copies = bool(origin.rater and "rater" in ids)
            own = {*origin.model_dump(exclude_none=True), *(["read"] if copies else [])}
            taken = {id_name: id_headers[id_name] for id_name in ids if id_name not in own}
            slots.append(Slot(header.sheet, letters[name], name, taken, copies))
            frames.append(_column_cells(body, slots[-1], len(slots) - 1, origin))
            ratings += frames[-1].height
            RATINGS.check(ratings, "The study")
        if covariates:
            origin = section.rating_columns(source)[0][1]
            frames.append(_descriptions(body, slots[first_slot], first_slot, origin))
    for name, present_marks in excludable.items():
        for value in section.exclude[name]:
            if fold(value) not in map(fold, present_marks):
                problems.add(
                    "exclusions",
                    f"`exclude` names {quote(value)}, which is in no row of the column "
                    f"{quote(name)}.{suggestion(value, present_marks)}",
                )
    return Stack(pl.concat(frames, how="diagonal", rechunk=True), slots, unused)


def _tables(
    section: RatingsSection, problems: Problems, unused: list[str]
) -> Iterator[tuple[Source, Header, dict[str, str]]]:
    """Each part's table. If one cannot be found, nothing that spans them can be judged."""
    by_file: dict[Path, list[Source]] = {}
    for file, source in section.parts:
        by_file.setdefault(file, []).append(source)
    folder = Path(os.path.commonpath([file.parent for file in by_file]))
    failed = False
    # Of several tables, one is enough to give a patient's or an item's covariates.
    covariates = list(_covariate_headers(section).values())
    optional = covariates if len(section.sources) > 1 else []
    headers: set[str] = set()
    unseen = set(optional)
    for file, sources in by_file.items():
        names = [source.sheet for source in sources if source.sheet]
        shown_as, only = file.relative_to(folder).as_posix(), len(names) == len(sources)
        try:
            sheets = read_sheets(file, shown_as, section.encoding, names if only else None)
        except UserError as error:
            problems.add("files", str(error))
            failed = True
            continue
        for source in sources:
            named = [s for s in sheets if source.sheet and fold(s.name) == fold(source.sheet)]
            try:
                if source.sheet and not named and not only:
                    raise UserError(f"{shown_as} has no sheet {quote(source.sheet)}.")
                wanted = _wanted(section, source) + ([] if optional else covariates)
                header, letters = find_header(named or sheets, wanted, section.header)
                if present := [name for name in optional if key(name) in header.letters_by_key()]:
                    header, letters = find_header([header.sheet], wanted + present, section.header)
            except UserError as error:
                problems.add("files", str(error))
                failed = True
                continue
            unseen -= set(letters)
            headers.update(header.names.values())
            if spare := [n for c, n in header.names.items() if c not in letters.values()]:
                unused.append(f"{header.sheet.where}: {some(map(quote, spare))}")
            yield source, header, letters
    for name in [] if failed else sorted(unseen):
        problems.add(
            "files",
            f"No table has the covariate's column {quote(name)}.{suggestion(name, headers)}",
        )
    if failed or unseen:
        problems.raise_any()


def _covariate_headers(section: RatingsSection) -> dict[str, str]:
    """By name, for the covariates that are not ids."""
    return {
        name: covariate.column or name
        for name, covariate in section.covariates.items()
        if not section.covariate_id(name)
    }


def _wanted(section: RatingsSection, source: Source) -> list[str]:
    """The headers to find. A source that says whose it is needs no column to say so."""
    given = source.model_dump(include=set(Origin.model_fields), exclude_none=True)
    ids = source.columns.model_dump(exclude={"value", *given}, exclude_none=True)
    ratings = [name for name, _ in section.rating_columns(source)]
    return [*ids.values(), *ratings, *section.exclude]


def data_rows(
    header: Header, letters: dict[str, str], problems: Problems, has_ids: bool = True
) -> pl.DataFrame:
    sheet, body = header.sheet, header.body
    if body.is_empty():
        problems.add("files", f"{sheet.where} has no rows below its header.")
    elif sheet.separator:
        _refuse_long_rows(header, problems)
    if has_ids and header.depth:
        # Pasting one export below another repeats the header.
        above = sheet.cells.row(header.depth - 1, named=True)
        body = body.filter(
            pl.any_horizontal(pl.col(c).ne_missing(above[c]) for c in letters.values())
        )
    return body.select("row", *set(letters.values()))


def _refuse_long_rows(header: Header, problems: Problems) -> None:
    """An unquoted separator, as in 2,5, moves the rest of its row into the wrong columns."""
    sheet, body = header.sheet, header.body
    usual = body["fields"].mode().sort()[0]
    named = sheet.cells["fields"].head(header.depth).tail(2).sort()[-1] if header.depth else usual
    spilt = [pl.col(column).is_not_null() for column in sheet.letters[named:]]
    rows = body.filter(pl.any_horizontal(pl.col("fields") > max(usual, named), *spilt))["row"]
    if len(rows):
        problems.add(
            "long rows",
            f"{at(sheet.where, rows)}: there are more cells than the table's {named} columns. "
            f"Put quotation marks round any value that holds {sheet.separator!r}.",
        )


def id_text(sheet: Sheet, body: pl.DataFrame, column: str, labelled: bool = True) -> pl.Series:
    """A column of ids, with merged cells filled and codes replaced by their labels."""
    text = body[column]
    if merges := sorted(merge[1:] for merge in sheet.merges if merge.column == column):
        spans = pl.DataFrame(merges, {"first": pl.Int32, "last": pl.Int32}, orient="row")
        spans = spans.join(body.select(first="row", merged=column), on="first").sort("first")
        rows = body.join_asof(spans, left_on="row", right_on="first")
        merged = pl.when(pl.col("row") <= pl.col("last")).then("merged")
        text = rows.select(pl.coalesce(column, merged)).to_series()
    labels = sheet.value_labels.get(column, {}) if labelled else {}
    distinct = len(set(map(fold, labels.values()))) == len(labels)
    meanings = (labels if distinct else {}) | dict.fromkeys(sheet.missing_codes.get(column, ()))
    return text.replace(meanings) if meanings else text


def refuse_summary_rows(
    sheet: Sheet,
    body: pl.DataFrame,
    id_headers: dict[str, str],
    problems: Problems,
    section: str = "ratings",
) -> None:
    """A row of medians below the table would pass for one more item."""
    last = body.tail(SUMMARY_ROWS).filter(pl.col("reason").is_null())
    for name in ("patient", "item"):
        if name in id_headers:
            summaries = last.filter(pl.col(name).str.contains(SUMMARY))
            for row, text in summaries.select("row", name).iter_rows():
                problems.add(
                    "summary rows",
                    f"{at(sheet.where, [row], id_headers[name])}: {quote(text)} looks like a "
                    "summary of the rows above. Leave it out with "
                    f"`exclude: {{{scalar(id_headers[name])}: [{scalar(text)}]}}` "
                    f"under `{section}`.",
                )


def _cell_ids(slot: Slot, origin: Origin) -> dict[str, pl.Expr]:
    ids = {
        name: pl.col(name) if name in slot.id_headers else pl.lit(getattr(origin, name, None) or "")
        for name in ("scale", *IDS)
    }
    if "item" not in slot.id_headers:
        ids["item"] = pl.int_range(1, pl.len() + 1).cast(pl.String)
    return ids | {name: pl.col(name) for name in slot.id_headers}


def _descriptions(body: pl.DataFrame, slot: Slot, index: int, origin: Origin) -> pl.DataFrame:
    """What the rows say of covariates, rated or not: REDCap keeps age on another form's row."""
    covariates = [name for name in slot.id_headers if name.startswith(COVARIATE_PREFIX)]
    return (
        body.select("row", "reason", **_cell_ids(slot, origin))
        .filter(pl.col("reason").is_null(), pl.any_horizontal(pl.col(covariates).is_not_null()))
        .unique(["patient", "visit", "item", *covariates], keep="first", maintain_order=True)
        .with_columns(slot=pl.lit(index, pl.Int32), reason=pl.lit(DESCRIBES))
    )


def _column_cells(body: pl.DataFrame, slot: Slot, index: int, origin: Origin) -> pl.DataFrame:
    ids, text = _cell_ids(slot, origin), pl.col(slot.letter)
    # Planning a query costs time for each column, and a crowd's table has thousands.
    own = pl.DataFrame([body[name] for name in ("row", "reason", slot.letter, *slot.id_headers)])
    cells = own.lazy().select("row", "reason", **ids, text=text, slot=pl.lit(index, pl.Int32))
    filled = cells.filter(pl.col("text").is_not_null()).with_columns(cells=pl.lit(1, pl.UInt32))
    # A row without ids is no missing rating: it is a footnote, or another form of an export.
    blanks = (
        cells.filter(pl.col("text").is_null(), pl.col("reason").is_null())
        .drop_nulls(["scale", "item", "rater"])
        .group_by("slot", "scale", "rater")
        .agg(pl.col("row").min(), cells=pl.len())
        .with_columns(reason=pl.lit(BLANK))
    )
    return pl.concat([filled, blanks], how="diagonal").collect()
