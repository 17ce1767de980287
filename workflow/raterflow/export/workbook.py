"""One Excel workbook: tables laid out for a manuscript, then every result table in full."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs
import xlsxwriter

from raterflow.catalogue import TABLES
from raterflow.export.tables import rounded
from raterflow.report import study_tables
from raterflow.report.chapters import chapters_of, title_of
from raterflow.report.manuscript import SHEET_NAMES, tables_of
from raterflow.report.scale import scales_of
from raterflow.report.table import Table, finished
from raterflow.study.schema import Study

SHEET_ROWS = 1_048_575
"""Excel's limit, less the header. A longer table goes on in further sheets."""
_CELL_CHARACTERS = 32_767


def write_workbook(tables: Mapping[str, pl.DataFrame], study: Study, path: Path) -> None:
    scales = scales_of(tables, study)
    label = " (simulated data)" if study.simulated else ""
    content = io.BytesIO()
    with _Book(content, {"in_memory": True}) as book:
        # A fixed date keeps the same results in the same bytes.
        book.set_properties({"title": study.title or "", "created": datetime(2000, 1, 1)})
        title = title_of(study) + label
        for chapter in chapters_of(tables, study):
            if chapter.tables:
                book.add_manuscript(chapter.title, title, chapter.tables)
        if scales and (summary := finished(study_tables.summary(scales))):
            book.add_manuscript("Summary", title, [summary])
        laid_out = {scale.name: tables_of(scale) for scale in scales}
        for kind, name in SHEET_NAMES.items():
            if found := [
                replace(own[kind], title=f"{own[kind].title}: {scale}")
                for scale, own in laid_out.items()
                if kind in own
            ]:
                book.add_manuscript(name, title, found)
        about = [(name, TABLES[name].description, len(frame)) for name, frame in tables.items()]
        schema = ["sheet", "holds", "rows"]
        book.add_frame("Contents", pl.DataFrame(about, schema, orient="row"), widest=100)
        for name, frame in tables.items():
            for part, start in enumerate(range(0, frame.height or 1, SHEET_ROWS), 1):
                sheet = name if part == 1 else f"{name} ({part})"
                book.add_frame(sheet, frame.slice(start, SHEET_ROWS))
    path.write_bytes(content.getvalue())


class _Book(xlsxwriter.Workbook):  # type: ignore[misc]
    def add_frame(self, name: str, frame: pl.DataFrame, widest: int = 40) -> None:
        sheet = self._new_page(name)
        header = self.add_format({"bold": True, "bottom": 1, "indent": 1})
        text = self.add_format({"num_format": "@", "indent": 1})
        number = self.add_format({"num_format": "0.000"})
        frame = rounded(frame).with_columns(pl.when(cs.float().is_finite()).then(cs.float()))
        for column, values in enumerate(frame):
            is_text = values.dtype == pl.String
            style = text if is_text else number if values.dtype.is_float() else None
            longest = max(values.str.len_chars().fill_null(0), default=0) if is_text else 8
            sheet.set_column(column, column, min(max(longest, len(values.name) + 2), widest) + 2)
            _put(sheet, 0, column, values.name, header)
            for row, value in enumerate(values, 1):
                if value is not None and value != "":
                    _put(sheet, row, column, value, style)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, frame.height, frame.width - 1)

    def add_manuscript(self, name: str, title: str, tables: Iterable[Table]) -> None:
        sheet = self._new_page(name)
        sheet.hide_gridlines(2)
        _put(sheet, 0, 0, title, self.add_format({"bold": True, "font_size": 14}))
        line = 2
        widths: dict[int, int] = {}
        for table in tables:
            line = self._add_table(sheet, line, table) + 2
            for cells in (table.columns, *(r.cells for r in table.rows if r.kind != "heading")):
                for column, cell in enumerate(cells):
                    widths[column] = max(widths.get(column, 6), min(len(str(cell)), 48))
        for column, width in widths.items():
            sheet.set_column(column, column, width + 2)

    def _new_page(self, name: str) -> Any:
        sheet = self.add_worksheet(name)
        sheet.fit_to_pages(1, 0)
        # Ids such as 007 are text on purpose: Excel need not flag them.
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        return sheet

    def _add_table(self, sheet: Any, line: int, table: Table) -> int:
        """Write a table with a journal's three rules, and return the line after it."""

        def write(line: int, cells: Iterable[object], **style: object) -> None:
            for column, cell in enumerate(cells):
                layout = {"align": "left" if column < table.labels else "right"}
                layout["num_format"] = "@" if isinstance(cell, str) else "#,##0"
                _put(sheet, line, column, cell, self.add_format(layout | style))

        write(line, [table.title], bold=True, align="left")
        if table.groups:
            line += 1
            runs = [(name, len(list(run))) for name, run in groupby(table.groups)]
            names = [cell for name, length in runs for cell in [name, *[""] * (length - 1)]]
            write(line, names, bold=True, top=1, align="center_across")
        line += 1
        write(line, table.columns, bold=True, bottom=1, top=int(not table.groups))
        for row in table.rows:
            line += 1
            bold, italic = row.kind in ("total", "headline"), row.kind == "heading"
            write(line, row.cells, bold=bold, italic=italic, bottom=int(row is table.rows[-1]))
        if table.note:
            line += 1
            style = self.add_format({"font_size": 9, "text_wrap": True, "valign": "top"})
            sheet.merge_range(line, 0, line, max(len(table.columns) - 1, 3), "", style)
            sheet.set_row(line, 13 * (1 + len(table.note) // 60))
            _put(sheet, line, 0, table.note, style)
        return line + 1


def _put(sheet: Any, row: int, column: int, value: object, style: Any) -> None:
    if not isinstance(value, str) or not value:
        sheet.write(row, column, value, style)
    elif (text := value[:_CELL_CHARACTERS]).startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would pass such a string through as its own XML. In pieces it is escaped.
        sheet.write_rich_string(row, column, "<", "r", text[2:], style)
    else:
        sheet.write_string(row, column, text, style)
