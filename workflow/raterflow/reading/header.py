"""Finds the study's columns in a sheet, below any title, in a header of one row or two."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from raterflow.errors import UserError
from raterflow.reading.sheet import Sheet
from raterflow.study.text import fold, quote, some, suggestion, tidy

SEARCHED_ROWS = 100
JOINER = " / "


@dataclass(frozen=True)
class Header:
    sheet: Sheet
    depth: int
    """How many of the sheet's rows lie above the data."""
    names: dict[str, str]
    """Each named column's letter and name."""
    lower_names: dict[str, str]
    """Under two header rows, what the lower row alone calls a column."""

    @property
    def body(self) -> pl.DataFrame:
        return self.sheet.cells.slice(self.depth)

    def letters_by_key(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for column, name in self.names.items():
            for spelling in {key(name), key(self.lower_names.get(column, name))}:
                found.setdefault(spelling, []).append(column)
        return found


def key(name: str) -> str:
    return re.sub(" ?/ ?", "/", fold(name))


def top_rows(sheet: Sheet, count: int = SEARCHED_ROWS) -> list[dict[str, str]]:
    rows = sheet.cells.head(count).select(sheet.letters).iter_rows(named=True)
    return [{column: tidy(text) for column, text in row.items() if text} for row in rows]


def no_header(sheet: Sheet) -> Header:
    return Header(sheet, 0, {column: column for column in sheet.letters}, {})


def two_row_header(
    sheet: Sheet, depth: int, upper: dict[str, str], lower: dict[str, str]
) -> Header:
    """An upper name covers the columns up to the next one, as a merged cell does."""
    names, group = {}, ""
    for column in sheet.letters:
        group = upper.get(column, group)
        if column in lower:
            names[column] = group + JOINER + lower[column] if group else lower[column]
        elif column in upper:
            names[column] = group
    return Header(sheet, depth, names, lower)


def find_header(
    sheets: Sequence[Sheet], wanted: Sequence[str], has_header: bool
) -> tuple[Header, dict[str, str]]:
    """The one sheet that has all of `wanted`, and the letter of each."""
    filled = [sheet for sheet in sheets if sheet.cells.height]
    if not filled:
        raise UserError(f"{sheets[0].where if sheets else 'The workbook'} is empty.")
    keys = {name: key(name) for name in wanted}

    def fit(header: Header) -> tuple[int, int]:
        found = header.letters_by_key()
        counts = [len(found.get(name, ())) for name in keys.values()]
        return len(counts) - counts.count(0), counts.count(1)

    def best(sheet: Sheet) -> Header:
        tried = []
        for header in _candidates(sheet) if has_header else [no_header(sheet)]:
            tried.append((fit(header), header))
            if tried[-1][0][1] == len(keys):
                break
        return max(tried, key=lambda pair: pair[0])[1]

    headers = [best(sheet) for sheet in filled]
    complete = [header for header in headers if fit(header)[0] == len(keys)]
    complete = [header for header in complete if not header.sheet.hidden] or complete
    if len(complete) > 1:
        raise UserError(
            f"{filled[0].file} has the study's columns on several sheets: "
            f"{some(quote(header.sheet.name) for header in complete)}. Name one with `sheet`, or "
            "list them under `sources`."
        )
    header = complete[0] if complete else max(headers, key=fit)
    found = header.letters_by_key()
    if fit(header)[1] < len(keys):
        raise UserError(_complaint(header, {name: found.get(keys[name], []) for name in keys}))
    return header, {name: found[keys[name]][0] for name in keys}


def _candidates(sheet: Sheet) -> Iterator[Header]:
    rows = top_rows(sheet)
    for index, row in enumerate(rows):
        yield Header(sheet, index + 1, row, {})
        if index:
            yield two_row_header(sheet, index + 1, rows[index - 1], row)


def _complaint(header: Header, letters: dict[str, list[str]]) -> str:
    spare = [name for name in header.names.values() if key(name) not in map(key, letters)]
    absent = [name for name, found in letters.items() if not found]
    lines = [
        f"{header.sheet.where} has {len(found)} columns called {quote(name)}: {some(found)}. "
        "Give each its own header."
        for name, found in letters.items()
        if len(found) > 1
    ]
    if absent:
        hints = "".join(dict.fromkeys(suggestion(name, spare) for name in absent[:12]))
        lines.append(
            f"{header.sheet.where} has no column {some(map(quote, absent))}.{hints} "
            f"Its columns are {some(map(quote, header.names.values()), 30)}."
        )
    return " ".join(lines)
