"""A grid of text: the form to which every file format is brought."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

import polars as pl
import polars.selectors as cs

from raterflow.reading.limits import check_extent
from raterflow.study.text import quote

_BATCH_CELLS = 200_000
_PADDING = " \t\r\n\x00\x1a\xa0\u2007\u202f\u3000\u200b\ufeff"


class Merge(NamedTuple):
    """Cells of one column that are merged over several rows."""

    column: str
    first_row: int
    last_row: int


@dataclass(frozen=True)
class Sheet:
    file: str
    name: str
    cells: pl.DataFrame
    """The rows that are not empty: `row`, its number of `fields`, and text in A, B, C and so on."""
    separator: str | None = None
    """None where the format stores numbers as numbers."""
    hidden: bool = False
    merges: Sequence[Merge] = ()
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    missing_codes: dict[str, list[str]] = field(default_factory=dict)

    @property
    def letters(self) -> list[str]:
        return self.cells.columns[2:]

    @property
    def where(self) -> str:
        return place(self.file, self.name)


def place(file: str, sheet: str) -> str:
    return f"{file}, sheet {quote(sheet)}" if sheet else file


def letter(index: int) -> str:
    """A spreadsheet's name for the column at `index`."""
    return (letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def cells_of_rows(rows: Iterable[Sequence[str]], where: str) -> pl.DataFrame:
    """Rows of any lengths, taken in batches so that few Python strings are alive at once."""
    frames: list[pl.DataFrame] = []
    batch: list[Sequence[str]] = []
    done = width = 0
    for row in rows:
        batch.append(row)
        width = max(width, len(row))
        if len(batch) * (width + 1) >= _BATCH_CELLS:
            frames.append(_batch(batch, done, width, where))
            done, batch = done + len(batch), []
    return pl.concat([*frames, _batch(batch, done, width, where)], how="diagonal", rechunk=True)


def _batch(rows: list[Sequence[str]], done: int, width: int, where: str) -> pl.DataFrame:
    check_extent(done + len(rows), width, where)
    columns = [pl.Series(column, dtype=pl.String) for column in zip_longest(*rows)]
    return _cells(columns, done + 1, pl.Series([len(row) for row in rows], dtype=pl.Int32))


def cells_of_frame(frame: pl.DataFrame) -> pl.DataFrame:
    """Typed columns, under their names as row 0, so that records count from 1."""
    columns = [pl.concat([pl.Series([column.name]), as_text(column)]) for column in frame]
    return _cells(columns, 0, pl.repeat(frame.width, frame.height + 1, dtype=pl.Int32, eager=True))


def _cells(columns: list[pl.Series], first_row: int, fields: pl.Series) -> pl.DataFrame:
    rows = pl.int_range(first_row, first_row + len(fields), dtype=pl.Int32, eager=True)
    text = {letter(index): column for index, column in enumerate(columns)}
    frame = pl.DataFrame({"row": rows, "fields": fields} | text)
    if not columns:
        return frame.clear()
    stripped = cs.string().str.strip_chars(_PADDING)
    frame = frame.with_columns(pl.when(stripped != "").then(stripped))
    return frame.filter(pl.any_horizontal(cs.string().is_not_null()))


def as_text(column: pl.Series) -> pl.Series:
    """A typed column as a person would have typed it: 2, not 2.0."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Datetime:
        return column.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
        return pl.Series([None if v is None else str(v) for v in column.to_list()], dtype=pl.String)
    return column.cast(pl.String)


def cell_text(value: object) -> str:
    """The same for one cell."""
    if isinstance(value, str):
        return value
    return str(value).removesuffix(".0").removesuffix(" 00:00:00")
