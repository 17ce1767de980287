"""SPSS and Stata store a rating as a code, and may label it or mark it missing."""

import pytest
from reading.files import STAGES, ends, excluded, one_rater, read, refusal, write

SHIFTED = {code: f"F{code - 1}" for code in range(1, 6)}


def labelled(path, codes, labels, **options):
    return one_rater(path, codes, variable_value_labels={"stage": labels}, **options)


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
@pytest.mark.parametrize("levels", [STAGES, list(SHIFTED.values()), list(SHIFTED)])
def test_levels_may_name_the_labels_or_the_codes(tmp_path, suffix, levels):
    path = labelled(tmp_path / f"r{suffix}", [2, 3], SHIFTED)
    assert ends(read(path, {"levels": levels})) == [(1, 1), (2, 2)]


def test_a_labelled_bridge_among_plain_numbers(tmp_path):
    path = labelled(tmp_path / "r.sav", [1, 23, 9], {23: "2-3", 9: "Not evaluable"})
    assert ends(read(path)) == [(1, 1), (2, 3)]


def test_an_unlabelled_code_among_shifted_ones(tmp_path):
    assert "'0' has no value label" in refusal(labelled(tmp_path / "r.sav", [1, 0], SHIFTED))


def test_spss_missing_codes_even_on_the_scale(tmp_path):
    ranges = {"stage": [4, {"lo": 90, "hi": 99}]}
    path = one_rater(tmp_path / "r.sav", [1.0, 4.0, 98.0], missing_ranges=ranges)
    for scale in ({"levels": STAGES}, {"type": "continuous"}):
        assert excluded(read(path, scale)) == {("A", "missing (4)"): 1, ("A", "missing (98)"): 1}


def test_raters_go_by_their_labels(tmp_path):
    rows = [["item", "rater", "stage"], [1, 1, 2], [1, 2, 2]]
    path = write(tmp_path / "r.dta", rows, variable_value_labels={"rater": {1: "Lee", 2: "Kim"}})
    assert read(path).table["rater"].to_list() == ["Kim", "Lee"]


@pytest.mark.parametrize(
    "suffix", [".sav", ".dta", ".sas7bdat", ".xpt", ".parquet", ".xlsx", ".xls"]
)
def test_a_truncated_file(tmp_path, suffix):
    whole = one_rater(tmp_path / f"whole{suffix}", [1, 2]).read_bytes()
    (tmp_path / f"r{suffix}").write_bytes(whole[:100])
    assert "cannot be read as" in refusal(tmp_path / f"r{suffix}")
