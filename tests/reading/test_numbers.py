import pytest
from reading.files import one_rater, read, refusal

CONTINUOUS = {"type": "continuous"}


def values(path, cells, scale=CONTINUOUS, delimiter=",", **settings):
    path = one_rater(path / "r.csv", cells, delimiter=delimiter)
    return read(path, scale, **settings).table["value"].to_list()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12.5", "1.250", "−3", "1e-3", ".5", "1,234.5"], [12.5, 1.25, -3, 0.001, 0.5, 1234.5]),
        (["12,5", "1,250", "1.234,5", "1\xa0234,5"], [12.5, 1.25, 1234.5, 1234.5]),
        (["12%", "7,5 %", "30"], [12, 7.5, 30]),
        (["0.125", "0,125"], [0.125, 0.125]),
    ],
)
def test_numbers_as_they_are_typed(tmp_path, cells, expected):
    assert values(tmp_path, cells) == expected


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["<5"], "'<5' is not a number"),
        (["10-20"], "'10-20' is not a number"),
        (["inf"], "'inf' is not a number"),
        (["1e999"], "'1e999' is not a number"),
        (["1,250", "980"], "'1,250' may have a decimal or a thousands mark"),
        (["1.250", "980"], "'1.250' may have a decimal or a thousands mark"),
        (["0.12", "15%"], "'15%' is a percentage among"),
        (["-1"], "'-1' is negative"),
    ],
)
def test_what_is_in_doubt_is_refused_by_name(tmp_path, cells, cause):
    path = one_rater(tmp_path / "r.csv", cells, delimiter=";")
    assert cause in refusal(path, CONTINUOUS | {"ratio": True})


def test_the_study_settles_doubts(tmp_path):
    assert values(tmp_path, ["1,250", "1.250"], decimal=",") == [1.25, 1250]
    assert values(tmp_path, ["1,250", "1.250"], decimal=".") == [1250, 1.25]
    scale = CONTINUOUS | {"ratio": True, "aliases": {"<5": 2.5}, "missing": [-99, "QNS"]}
    assert values(tmp_path, ["<5", "-99.0", "qns", "NA"], scale) == [2.5]


def test_a_workbooks_numbers_have_no_locale(tmp_path):
    path = one_rater(tmp_path / "r.xlsx", [1.125, "2,5"])
    assert read(path, CONTINUOUS, decimal=",").table["value"].to_list() == [1.125, 2.5]
