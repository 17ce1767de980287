"""Finds the table in a file, with no study to say what its columns are called."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import polars as pl

from raterflow.errors import UserError
from raterflow.reading.dates import pair_in_date
from raterflow.reading.header import Header, key, no_header, top_rows, two_row_header
from raterflow.reading.labels import MISSING, halves, normal, numbered, plain_number
from raterflow.reading.sheet import Sheet
from raterflow.reading.stack import SUMMARY, SUMMARY_ROWS, id_text
from raterflow.study.text import fold

Kind = Literal["numbered", "worded", "continuous", "other"]
Row = dict[str, str]
MOST_LEVELS = 21
_MOST_PROFILED = 500


@dataclass(frozen=True)
class Column:
    name: str
    text: pl.Series
    """With value labels in place of their codes, and nothing in place of missing codes."""
    label_order: tuple[str, ...] = ()
    """The file's value labels, in the order of their codes."""

    @cached_property
    def counts(self) -> Counter[str]:
        """The commonest values that are not missing."""
        found = self.text.drop_nulls().alias("text").value_counts()
        rows = found.sort("count", "text", descending=[True, False]).head(_MOST_PROFILED).rows()
        return Counter({text: count for text, count in rows if fold(text) not in MISSING})

    @cached_property
    def kind(self) -> Kind:
        counts = self.counts
        if not counts:
            return "other"
        numbers = {text: numbers_in(text) for text in counts}
        whole = {t for t, found in numbers.items() if found and not any(n % 0.5 for n in found)}
        levels = {number for text in whole for number in numbers[text] if number % 1 == 0}
        most = 0.7 * counts.total()
        if sum(counts[text] for text in whole) >= most and len(levels) <= MOST_LEVELS:
            return "numbered"
        amounts = (t for t in counts if plain_number(normal(t).rstrip("% ")) is not None)
        if sum(counts[text] for text in amounts) >= most:
            return "continuous"
        few = len(set(map(normal, counts))) <= MOST_LEVELS and max(map(len, counts)) <= 60
        return "worded" if few else "other"


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    sheet_of_row: pl.Series
    sheets: list[str]
    """The sheets that share these columns."""
    other_sheets: list[str]
    has_header: bool
    summaries: dict[str, list[str]]
    """Rows such as a total, by the column and the values that mark them."""


def numbers_in(label: str) -> list[float]:
    """The number of a level, or the two of a bridge."""
    text = normal(label)
    if single := numbered(text):
        return [single[1]]
    for pair in halves(text):
        if len(ends := [found[1] for found in map(numbered, pair) if found]) == 2:
            return ends
    restored = pair_in_date(text)
    ends = numbers_in(restored) if restored else []
    return ends if ends and ends[1] - ends[0] == 1 else []


def find_table(sheets: list[Sheet]) -> Table:
    """The largest table, over all the sheets that have its columns."""
    headers = [_header(sheet) for sheet in sheets if sheet.cells.height > 1 and not sheet.hidden]
    alike: dict[frozenset[str], list[Header]] = {}
    for header in headers:
        if header.body.height:
            alike.setdefault(frozenset(map(key, header.names.values())), []).append(header)
    if not alike:
        raise UserError(f"{sheets[0].file if sheets else 'The file'} holds no table of ratings.")
    group = max(alike.values(), key=lambda hs: sum(h.body.height * len(h.names) for h in hs))
    first = group[0]
    frame = pl.concat([_named_body(header) for header in group], how="diagonal")
    summary = pl.col("Summary")
    marks = frame.filter(summary).to_series().unique().sort().to_list()
    frame = frame.filter(~summary)
    columns = {
        key(name): Column(name, frame[_safe(name)], _label_order(first.sheet, column))
        for column, name in first.names.items()
    }
    names = [header.sheet.name for header in group]
    return Table(
        list(columns.values()),
        frame["Sheet"],
        names,
        [header.sheet.name for header in headers if header.sheet.name not in names],
        first.depth > 0,
        {next(iter(first.names.values())): marks} if marks else {},
    )


def _safe(name: str) -> str:
    """A name that neither clashes with ours nor reads to Polars as a pattern."""
    return f"column {key(name)}"


def _named_body(header: Header) -> pl.DataFrame:
    body = header.body
    text = {_safe(name): id_text(header.sheet, body, c) for c, name in header.names.items()}
    near_end = pl.int_range(pl.len()) >= pl.len().cast(pl.Int64) - SUMMARY_ROWS
    summary = (pl.first().str.contains(SUMMARY) & near_end).fill_null(False)
    return pl.DataFrame(text).with_columns(Sheet=pl.lit(header.sheet.name), Summary=summary)


def _label_order(sheet: Sheet, column: str) -> tuple[str, ...]:
    labels = sheet.value_labels.get(column, {})
    codes = [code for code in labels if code not in sheet.missing_codes.get(column, ())]
    numbers = {code: number for code in codes if (number := plain_number(code)) is not None}
    return tuple(labels[code] for code in sorted(numbers, key=numbers.__getitem__))


def _header(sheet: Sheet) -> Header:
    """The first row, or pair of rows, that names the columns which the rows below it fill."""
    rows = top_rows(sheet)
    later = rows[len(rows) // 2 :]
    filled = Counter(column for row in later for column in row)
    busy = [column for column in sheet.letters if filled[column] >= 0.4 * len(later)]

    def covers(row: Row) -> bool:
        # R and pandas leave the first column, of row names, without a name.
        return len(row) > 1 and all(c in row for c in (busy[1:] if len(busy) > 3 else busy))

    def distinct(row: Row) -> bool:
        return len(set(map(fold, row.values()))) == len(row)

    for depth, (row, below) in enumerate(pairwise(rows), 1):
        grouped = not covers(row) or any(a == b for a, b in pairwise(row.values()))
        pair = two_row_header(sheet, depth + 1, row, below)
        needs_upper = not (covers(below) and distinct(below))
        if covers(row) and _is_data(row, rows[depth:]):
            return no_header(sheet)
        if (
            len(row) > 1
            and grouped
            and needs_upper
            and covers(row | below)
            and distinct(pair.names)
        ):
            return pair
        if covers(row):
            return Header(sheet, depth, row, {})
    return Header(sheet, 1, rows[0], {})


def _is_data(row: Row, below: list[Row]) -> bool:
    """Raters may be called 1, 2, 3, but other rows of ratings are not headers."""
    values = list(row.values())
    numbers = [numbers_in(value) for value in values]
    if all(numbers):
        counting = numbers == [[n] for n in range(1, len(values) + 1)]
        names = all(value[0].isalpha() for value in values) and len(set(values)) == len(values)
        return not (counting or names)
    recurring = [any(other.get(c) == text for other in below) for c, text in row.items()]
    return all(recurring[1:]) and not any(other == row for other in below)
