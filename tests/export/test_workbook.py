import zipfile

import polars as pl
import pytest
from python_calamine import CalamineWorkbook
from report import made_up

from raterflow.export import workbook


def sheets_of(case, path):
    workbook.write_workbook(case.tables, case.study, path)
    book = CalamineWorkbook.from_path(path)
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    return {sheet.name: sheet.to_python() for sheet in sheets}


@pytest.fixture(scope="module")
def bridged():
    return made_up.case(items=15)


def test_manuscript_tables_come_first_then_every_table_in_full(bridged, tmp_path):
    sheets = sheets_of(bridged, tmp_path / "t.xlsx")
    names = list(sheets)
    assert names[:5] == ["Summary", "Ratings given", "Inter-rater ICC", "Intra-rater ICC", "Lean"]
    assert names[names.index("Contents") + 1 :] == list(bridged.tables)
    assert "0.81 (0.77 to 0.85)" in sheets["Summary"][5]
    row = ["Expanded", "0.770", "0.770", "0.730 to 0.810", "0.080", "0.912"]
    assert row in sheets["Inter-rater ICC"]
    for name, frame in bridged.tables.items():
        assert sheets[name][0] == frame.columns
        assert len(sheets[name]) == frame.height + 1
    first = bridged.tables["agreement"].row(0)
    assert sheets["agreement"][1][:9] == list(first[:9])
    assert sheets["agreement"][1][9:] == pytest.approx(first[9:], rel=1e-5)


def test_a_failed_fit_has_no_number_in_the_summary(bridged, tmp_path):
    summary = sheets_of(bridged.failing("mixture"), tmp_path / "t.xlsx")["Summary"]
    assert summary[5][:2] == ["fibrosis", "did not converge"]


def test_text_stays_text(tmp_path):
    texts = [*made_up.HOSTILE, "007", "2-3", "{=A1}", "mailto:a", "_x0041_"]
    case = made_up.hostile().with_tables(data_checks=pl.DataFrame({"text": texts}))
    sheets = sheets_of(case, tmp_path / "t.xlsx")
    assert [text for (text,) in sheets["data_checks"][1:]] == texts
    with zipfile.ZipFile(tmp_path / "t.xlsx") as parts:
        xml = b"".join(parts.read(name) for name in parts.namelist())
    assert b"<f>" not in xml
    assert b"<f " not in xml
    assert b"<hyperlink" not in xml


def test_what_excel_cannot_hold_is_split_or_cut(bridged, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 500)
    long = pl.DataFrame({"text": "x" * 40_000, "n": range(501), "value": float("inf")})
    sheets = sheets_of(bridged.with_tables(data_checks=long), tmp_path / "t.xlsx")
    assert len(sheets["data_checks"]) == 501
    assert sheets["data_checks (2)"][1] == ["x" * 32_767, 500, ""]


def test_the_same_results_give_the_same_bytes(bridged, tmp_path):
    for name in ("a.xlsx", "b.xlsx"):
        workbook.write_workbook(bridged.tables, bridged.study, tmp_path / name)
    assert (tmp_path / "a.xlsx").read_bytes() == (tmp_path / "b.xlsx").read_bytes()
    with zipfile.ZipFile(tmp_path / "a.xlsx") as parts:
        assert b"2000-01-01T00:00:00Z" in parts.read("docProps/core.xml")
