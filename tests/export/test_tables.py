import csv

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raterflow.export.tables import read_csv, write_csv
from raterflow.ratings.results import TABLES


def fields(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "2-3", "2/3"])
def test_text_that_excel_would_alter_is_marked_as_text(tmp_path, text):
    write_csv(pl.DataFrame({"rater": [text]}), tmp_path / "t.csv")
    assert fields(tmp_path / "t.csv")[1] == ["'" + text]


@pytest.mark.parametrize("text", ["A", "1", "007", "-1", "2–3", "F2-F3", "'t Hooft", "2020-01-05"])
def test_other_text_is_written_as_it_is(tmp_path, text):
    write_csv(pl.DataFrame({"rater": [text]}), tmp_path / "t.csv")
    assert fields(tmp_path / "t.csv")[1] == [text]


def test_empty_keys_are_empty_fields_and_numbers_are_rounded(tmp_path):
    frame = pl.DataFrame({"a": ["", "x"], "b": [-1 / 3, float("nan")], "n": [12345678, 0]})
    write_csv(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == b"a,b,n\n,-0.333333,12345678\nx,,0\n"


def test_excel_is_told_of_utf8(tmp_path):
    write_csv(pl.DataFrame({"rater": ["Müller"]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == "\ufeffrater\nMüller\n".encode()


@settings(deadline=None, derandomize=True, max_examples=60)
@given(st.lists(st.text("'=-+@/23 \t\r\n\",#aé病", max_size=5), min_size=1, max_size=30))
def test_any_text_comes_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "[t].csv"
    frame = pl.DataFrame({"rater": texts, "n": 1})
    write_csv(frame, path)
    assert read_csv(path, frame.schema).equals(frame)


@pytest.mark.parametrize("name", TABLES)
def test_an_empty_table_keeps_its_types(tmp_path, name):
    schema = {column: dtype.type for column, dtype in TABLES[name].dtypes.items()}
    write_csv(pl.DataFrame(schema=schema), tmp_path / "t.csv")
    assert read_csv(tmp_path / "t.csv", TABLES[name]).schema == pl.Schema(schema)
