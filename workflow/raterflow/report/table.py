"""A table laid out for reading. The report and the workbook each render it in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

MAX_ROWS = 40

Cell = str | int


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell]
    kind: Literal["body", "heading", "total", "headline"] = "body"


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    source: str = ""
    """The result table that holds these numbers in full."""
    groups: Sequence[str] = ()
    """For each column, the heading that it shares with its neighbours."""
    labels: int = 1
    """How many of the first columns hold words, not numbers."""


def heading(text: str) -> Row:
    return Row([text], "heading")


def finished(table: Table | None) -> Table | None:
    """The table without empty rows, sections and columns, and cut to a length that can be read."""
    if table is None:
        return None
    rows = [row for row in table.rows if row.kind == "heading" or _says_something(row, table)]
    rows = [
        row
        for row, following in zip(rows, [*rows[1:], heading("")], strict=False)
        if not row.kind == following.kind == "heading"
    ]
    body = [row for row in rows if row.kind != "heading"]
    if not body:
        return None
    kept = [i for i in range(len(table.columns)) if any(row.cells[i] != "" for row in body)]
    cut = f" Only the first rows of {len(body):,} are shown." if len(rows) > MAX_ROWS else ""
    return replace(
        table,
        columns=[table.columns[i] for i in kept],
        groups=[table.groups[i] for i in kept] if table.groups else (),
        labels=sum(i < table.labels for i in kept),
        rows=[
            row if row.kind == "heading" else Row([row.cells[i] for i in kept], row.kind)
            for row in rows[:MAX_ROWS]
        ],
        note=(table.note + cut).strip(),
    )


def _says_something(row: Row, table: Table) -> bool:
    return any(cell != "" for cell in row.cells[table.labels :] or row.cells)
