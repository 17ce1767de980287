"""All tables in one Excel workbook."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl
import xlsxwriter

from raterflow.study.schema import Study


def write_workbook(tables: Mapping[str, pl.DataFrame], study: Study, path: Path) -> None:
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
        book.set_properties({"title": study.title or ""})
        for name, frame in tables.items():
            frame.fill_nan(None).write_excel(book, name)
