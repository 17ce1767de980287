"""Excel and OpenDocument workbooks, cell by cell, with no column types inferred."""

import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from raterflow.errors import UserError
from raterflow.reading.formats.archive import survey_archive
from raterflow.reading.limits import CELLS, check_extent
from raterflow.reading.sheet import Merge, Sheet, cell_text, cells_of_rows, letter, place
from raterflow.study.text import fold, quote, some, suggestion


def read_workbook(path: Path, shown_as: str, names: Collection[str] | None) -> list[Sheet]:
    try:
        ods_merges = survey_archive(path, shown_as) if zipfile.is_zipfile(path) else None
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets: list[Sheet] = []
            for name, hidden in _chosen(book, shown_as, names).items():
                merges = None if ods_merges is None else ods_merges.get(name, [])
                sheets.append(_sheet(book, shown_as, name, hidden, merges))
                CELLS.check(sum(s.cells.height * len(s.letters) for s in sheets), shown_as)
            return sheets
    except PasswordError:
        raise UserError(f"{shown_as} has a password. Save a copy without one.") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, ExpatError, RuntimeError) as error:
        raise UserError(
            f"{shown_as} cannot be read as a workbook ({error}). If it opens in your spreadsheet "
            "program, save it again as .xlsx, without a password."
        ) from None


def _chosen(book: CalamineWorkbook, file: str, names: Collection[str] | None) -> dict[str, bool]:
    """The sheets to read, and whether each is hidden."""
    hidden = {
        sheet.name: sheet.visible != SheetVisibleEnum.Visible
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    }
    if names is None:
        return hidden
    by_fold = {fold(name): name for name in hidden}
    absent = [
        f"{file} has no sheet {quote(name)}.{suggestion(name, hidden)}"
        for name in names
        if fold(name) not in by_fold
    ]
    if absent:
        raise UserError(f"{' '.join(absent)} Its sheets are {some(map(quote, hidden))}.")
    return {by_fold[fold(name)]: False for name in names}


def _sheet(
    book: CalamineWorkbook, file: str, name: str, hidden: bool, merges: list[Merge] | None
) -> Sheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges is None)
    where = place(file, name)
    if sheet.start is None or sheet.end is None:
        return Sheet(file, name, cells_of_rows([], where), hidden=hidden)
    check_extent(sheet.end[0] + 1, sheet.end[1] + 1, where)
    if merges is None:
        merges = [
            Merge(letter(column), top + 1, bottom + 1)
            for (top, column), (bottom, _) in sheet.merged_cell_ranges
            if bottom > top
        ]
    margin = [""] * sheet.start[1]
    rows = (
        margin + [cell.value if isinstance(cell, CellError) else cell_text(cell) for cell in row]
        for row in sheet.iter_rows(preserve_errors=True)
    )
    return Sheet(file, name, cells_of_rows(rows, where), hidden=hidden, merges=merges)
