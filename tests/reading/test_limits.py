import zipfile

import pytest
import xlsxwriter
from odf import opendocument, table
from reading.files import one_rater, refusal

from raterflow.reading import limits
from raterflow.reading.formats import archive, workbook


@pytest.fixture
def never_loaded(monkeypatch):
    monkeypatch.delattr(workbook, "CalamineWorkbook")


def test_a_huge_file(tmp_path):
    with (tmp_path / "r.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES.most + 1)
    assert "limit of 250,000,000 bytes" in refusal(tmp_path / "r.csv")


@pytest.mark.parametrize(
    ("content", "unit"),
    [
        ("1\n" * 5_000_001, "rows"),
        ("a," * 5_001, "columns"),
        ("a," * 4_000 + "\n1" * 8_000, "cells"),
    ],
    ids=["rows", "columns", "cells"],
)
def test_too_large_a_table(tmp_path, content, unit):
    (tmp_path / "r.csv").write_text(content)
    assert f"000 {unit}" in refusal(tmp_path / "r.csv")


def test_too_many_labels(tmp_path):
    assert "type: continuous" in refusal(one_rater(tmp_path / "r.csv", range(5_001)))


def test_one_far_off_cell_in_xlsx(tmp_path, never_loaded):
    with xlsxwriter.Workbook(tmp_path / "r.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "item")
        sheet.write(1_000_000, 90, "x")
    assert "delete the stray cells" in refusal(tmp_path / "r.xlsx")


def test_far_off_formatting_is_no_cell(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "r.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["item", "rater", "stage"])
        sheet.write_blank(100_000, 900, None, book.add_format({"bold": True}))
    assert "no rows below its header" in refusal(tmp_path / "r.xlsx")


def test_repeated_cells_in_ods(tmp_path, never_loaded):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="a")
    row = table.TableRow(numberrowsrepeated=1_000_000)
    row.addElement(table.TableCell(valuetype="float", value=1, numbercolumnsrepeated=90))
    sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    book.save(tmp_path / "r.ods")
    assert "30,000,000 cells" in refusal(tmp_path / "r.ods")


def test_a_workbook_that_unpacks_too_large(tmp_path, never_loaded, monkeypatch):
    monkeypatch.setattr(archive, "UNPACKED_BYTES", limits.UNPACKED_BYTES._replace(most=1_000_000))
    with zipfile.ZipFile(tmp_path / "r.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", " " * 1_000_001)
    assert "when unpacked" in refusal(tmp_path / "r.xlsx")
