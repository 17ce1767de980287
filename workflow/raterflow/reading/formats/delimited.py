"""CSV and TSV. The standard library's parser keeps repeated headers and ragged rows as they are."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import chardet

from raterflow.errors import UserError
from raterflow.reading.limits import ROWS
from raterflow.reading.sheet import Sheet, cells_of_rows

# Commas also turn up in numbers and names, so they are weaker evidence.
_SEPARATOR_WEIGHTS = {",": 1, ";": 2, "\t": 2, "|": 1}
_SAMPLE_LINES = 500
# What spreadsheets save. A table has too few words to tell these from rarer code pages.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "cp949", "gb18030", "big5"),
)


def read_delimited(path: Path, shown_as: str, encoding: str | None) -> Sheet:
    data = path.read_bytes()
    if not data:
        raise UserError(f"{shown_as} is empty.")
    ROWS.check(data.count(b"\n"), shown_as)
    encoding = (
        encoding
        or chardet.detect(
            data, max_bytes=len(data), prefer_superset=True, include_encodings=_ENCODINGS
        )["encoding"]
    )
    if encoding is None:
        raise UserError(f"{shown_as} is not text, nor a workbook or data file that can be read.")
    try:
        lines = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
        separator = _separator(list(islice(lines, _SAMPLE_LINES)))
        lines.seek(0)
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        sheet = Sheet(shown_as, "", cells_of_rows(rows, shown_as), separator)
    except (UnicodeError, LookupError):
        raise UserError(
            f"{shown_as} cannot be read as {encoding} text. Save it as CSV UTF-8, or name its "
            "`encoding` under `ratings`."
        ) from None
    except csv.Error:
        raise UserError(
            f"{shown_as} has a cell of over {csv.field_size_limit():,} characters. Look for a "
            'quotation mark (") that is never closed.'
        ) from None
    if b'"' in data:
        _refuse_swallowed_rows(sheet, separator)
    return sheet


def _separator(lines: list[str]) -> str:
    """The separator that Excel's first line names, or that cuts most lines into most like parts."""
    if lines and (named := re.match(r'"?sep=([^"\r\n])', lines[0], re.IGNORECASE)):
        return named[1]

    def evidence(separator: str) -> int:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in rows)
        cuts = max(((width - 1) * count for width, count in widths.items()), default=0)
        return cuts * _SEPARATOR_WEIGHTS[separator]

    return max(_SEPARATOR_WEIGHTS, key=evidence)


def _refuse_swallowed_rows(sheet: Sheet, separator: str) -> None:
    """A stray quotation mark makes one cell of the rows after it, and would lose their ratings."""
    cuts = {fields - 1 for fields in sheet.cells["fields"].unique() if fields > 1}
    for column in sheet.letters:
        cells = sheet.cells[column]
        broken = cells.str.contains("[\r\n]").arg_true()
        for row, text in zip(sheet.cells["row"].gather(broken), cells.gather(broken), strict=True):
            # Prose puts a space after its commas.
            if any(
                line.count(separator) in cuts and f"{separator} " not in line
                for line in text.splitlines()[1:]
            ):
                raise UserError(
                    f'{sheet.file}, row {row}, column {column}: a quotation mark (") is not '
                    "closed, so the rows after it run into this cell. Remove or close it."
                )
