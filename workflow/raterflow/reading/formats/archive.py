"""A zipped workbook's size, found before it is loaded.

The loader fills the whole rectangle round a sheet's cells, so that a file of a few kilobytes with
one far-off cell would take gigabytes.
"""

import re
import zipfile
from pathlib import Path
from typing import IO
from xml.parsers import expat

from raterflow.reading.limits import CELLS, UNPACKED_BYTES, check_extent
from raterflow.reading.sheet import Merge, letter

_CHUNK_BYTES = 1 << 20
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def survey_archive(path: Path, shown_as: str) -> dict[str, list[Merge]] | None:
    """Refuses what is too large. Of an .ods file, gives the merges, which the loader lacks."""
    with zipfile.ZipFile(path) as archive:
        UNPACKED_BYTES.check(sum(member.file_size for member in archive.infolist()), shown_as)
        for name in archive.namelist():
            if name == "content.xml":
                with archive.open(name) as content:
                    return _OpenDocumentSurvey(content, shown_as).merges
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as content:
                    _check_excel_sheet(content, shown_as)
    return None


def _check_excel_sheet(content: IO[bytes], shown_as: str) -> None:
    rows = columns = 0
    tail = b""
    while chunk := content.read(_CHUNK_BYTES):
        if cells := _FILLED_CELL.findall(tail + chunk):
            rows = max(rows, int(cells[-1][1]))
            columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
            check_extent(rows, columns, shown_as)
        tail = chunk[-200:]


def _column_number(letters: bytes) -> int:
    return sum((code - ord("A") + 1) * 26**power for power, code in enumerate(reversed(letters)))


class _OpenDocumentSurvey:
    """Follows the position through rows and cells, each of which may stand for many."""

    def __init__(self, content: IO[bytes], shown_as: str) -> None:
        self.merges: dict[str, list[Merge]] = {}
        self._shown_as = shown_as
        self._sheet = ""
        self._row = self._column = self._width = 0
        self._areas: dict[str, int] = {}
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._enter
        parser.ParseFile(content)

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        def count(name: str) -> int:
            number = attributes.get(f"table:number-{name}", "")
            return int(number) if number.isdecimal() else 1

        if tag == "table:table":
            self._sheet, self._row, self._width = attributes.get("table:name", ""), 0, 0
        elif tag == "table:table-row":
            self._row, self._column = self._row + count("rows-repeated"), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            if (span := count("rows-spanned")) > 1:
                merge = Merge(letter(self._column), self._row, self._row + span - 1)
                self.merges.setdefault(self._sheet, []).append(merge)
            self._column += count("columns-repeated")
            if "office:value-type" in attributes:
                self._width = max(self._width, self._column)
                check_extent(self._row, self._width, self._shown_as)
                # All sheets of this format are loaded at once.
                self._areas[self._sheet] = self._row * self._width
                CELLS.check(sum(self._areas.values()), self._shown_as)
