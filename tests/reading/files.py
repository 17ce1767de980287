"""Writes rows of cells in each format, and reads them back through a study."""

import csv
import datetime

import polars as pl
import pyreadstat
import pytest
import xlsxwriter
import xlwt
from odf import opendocument, table, text

from raterflow.errors import UserError
from raterflow.reading import read_ratings
from raterflow.study.load import parse_study

STAGES = [0, 1, 2, 3, 4]
HEADER = ["item", "rater", "stage"]


def write(path, rows, **options):
    """`rows` may be a dict of sheets, for a workbook."""
    sheets = rows if isinstance(rows, dict) else {"Sheet1": rows}
    if path.suffix in WORKBOOKS:
        WORKBOOKS[path.suffix](path, sheets, **options)
    elif path.suffix in FRAMES:
        columns = zip(rows[0], zip(*rows[1:], strict=True), strict=True)
        frame = pl.DataFrame({name: pl.Series(cells, strict=False) for name, cells in columns})
        FRAMES[path.suffix](frame, path, **options)
    else:
        with path.open("w", encoding=options.pop("encoding", "utf-8"), newline="") as file:
            csv.writer(file, **options).writerows(rows)
    return path


def _cells(rows):
    return [(r, c, v) for r, row in enumerate(rows) for c, v in enumerate(row) if v is not None]


def _xlsx(path, sheets, merges=()):
    with xlsxwriter.Workbook(path, {"default_date_format": "d-mmm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for merge in merges:
                sheet.merge_range(*merge, "")
            for cell in _cells(rows):
                sheet.write(*cell)


def _xls(path, sheets, merges=()):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="D-MMM")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        for top, left, bottom, right in merges:
            sheet.merge(top, bottom, left, right)
        for r, c, value in _cells(rows):
            sheet.write(r, c, value, *([dated] if isinstance(value, datetime.date) else []))
    book.save(path)


def _ods(path, sheets, merges=()):
    book = opendocument.OpenDocumentSpreadsheet()
    spans = {(top, left): bottom - top + 1 for top, left, bottom, _ in merges}
    for name, rows in sheets.items():
        sheet = table.Table(name=name)
        for r, row in enumerate(rows):
            line = table.TableRow()
            for c, value in enumerate(row or [None]):
                line.addElement(_ods_cell(value, spans.get((r, c), 1)))
            sheet.addElement(line)
        book.spreadsheet.addElement(sheet)
    book.save(path)


def _ods_cell(value, span):
    if value is None:
        return table.TableCell()
    if isinstance(value, datetime.date):
        return table.TableCell(valuetype="date", datevalue=value.isoformat())
    kind = (
        {"valuetype": "string"}
        if isinstance(value, str)
        else {"valuetype": "float", "value": value}
    )
    cell = table.TableCell(numberrowsspanned=span, **kind)
    cell.addElement(text.P(text=str(value)))
    return cell


WORKBOOKS = {".xlsx": _xlsx, ".xls": _xls, ".ods": _ods}
FRAMES = {
    ".parquet": pl.DataFrame.write_parquet,
    ".sav": pyreadstat.write_sav,
    ".dta": pyreadstat.write_dta,
    ".xpt": pyreadstat.write_xport,
}


def study_of(path, scale=None, **settings):
    defaults = {
        "file": path.name,
        "columns": {"item": "item", "rater": "rater"},
        "scales": {"stage": {"levels": STAGES} if scale is None else scale},
    }
    return parse_study({"ratings": defaults | settings}, path.parent)


def read(path, scale=None, **settings):
    return read_ratings(study_of(path, scale, **settings))


def refusal(path, scale=None, **settings):
    with pytest.raises(UserError) as caught:
        read(path, scale, **settings)
    return str(caught.value)


def one_rater(path, values, **options):
    rows = [[f"i{n:04}", "A", value] for n, value in enumerate(values)]
    return write(path, [HEADER, *rows], **options)


def ends(ratings):
    return ratings.table.select("low", "high").rows()


def excluded(ratings):
    rows = ratings.ledger.filter(pl.col("status") == "excluded")
    return {(rater, reason): n for rater, reason, n in rows["rater", "reason", "cells"].rows()}
