import polars as pl
import pytest
from reading.files import STAGES, read, refusal, study_of, write

from raterflow.study.check import describe_ratings

COLUMNS = {"patient": "patient", "item": "item", "rater": "rater"}
HEADER = ["patient", "item", "rater", "stage", "x"]
NUMERIC, CATEGORICAL = {"x": "numeric"}, {"x": "categorical"}


def table(tmp_path, values, more=()):
    """Two patients, two items each, two raters: eight values."""
    ids = [(p, i, r) for p in ("P1", "P2") for i in "ab" for r in "AB"]
    rows = [[*key, 1, value] for key, value in zip(ids, values, strict=True)]
    return write(tmp_path / "r.csv", [HEADER, *more, *rows])


def values(path, covariates, **settings):
    settings = {"columns": COLUMNS} | settings
    return read(path, covariates=covariates, **settings).table["covariate:x"].to_list()


def test_a_study_without_covariates_or_conditions_has_no_more_columns(tmp_path):
    assert read(table(tmp_path, "12345678"), columns=COLUMNS).table.columns[-1] == "value"


def test_numbers_are_read_as_typed(tmp_path):
    path = table(tmp_path, ["1,5", " 2", "3,25", "1,250", "−1", "1e1", 7, 8])
    assert values(path, NUMERIC) == [1.5, 2, 3.25, 1.25, -1, 10, 7, 8]


def test_categories_are_merged_and_the_reference_is_spelt_as_in_the_study(tmp_path):
    path = table(tmp_path, ["Core", "core ", "Core", "Core", *["Wedge"] * 4])
    covariates = {"x": {"type": "categorical", "reference": "wedge"}}
    ratings = read(path, columns=COLUMNS, covariates=covariates)
    assert ratings.table["covariate:x"].to_list() == ["Core"] * 4 + ["wedge"] * 4
    assert ratings.repairs["column", "value", "read_as"].rows() == [("x", "core", "Core")]
    lines = describe_ratings(ratings, study_of(path, columns=COLUMNS, covariates=covariates))
    assert "Covariate x (categorical, by patient): Core against wedge" in lines


@pytest.mark.parametrize(
    ("given", "filled"),
    [
        ([50, "", "", "NA", "", "", 60, ""], [50] * 4 + [60] * 4),
        ([1, "", 2, "", "", 3, 4, 4], [1, 1, 2, 2, 3, 3, 4, 4]),
    ],
)
def test_a_value_given_once_fills_its_patient_or_item(tmp_path, given, filled):
    assert values(table(tmp_path, given), NUMERIC) == filled


def test_a_value_on_another_forms_row_is_used_and_the_ledger_is_untouched(tmp_path):
    forms = [["p1", "", "", "", 50], ["P2", "", "", "", 60], ["Ages in years", "", "", "", "?"]]
    path = table(tmp_path, [""] * 8, forms)
    ratings = read(path, columns=COLUMNS, covariates=NUMERIC)
    assert ratings.table["covariate:x"].to_list() == [50] * 4 + [60] * 4
    assert ratings.ledger.equals(read(path, columns=COLUMNS).ledger)


@pytest.mark.parametrize(
    ("given", "covariates", "message"),
    [
        ([1, 1, 2, 2, 3, 3, "", ""], NUMERIC, "rows 8, 9, column 'x': there is a rating, but no"),
        ([1, 2, 3, 4, 5, 6, 7, 99], NUMERIC, "row 9, column 'x': '99' is a code for a missing"),
        ([*"abababa", "n/a"], CATEGORICAL, "row 9, column 'x': 'n/a' is a code for a missing"),
        ([*"1234567", ">8"], NUMERIC, "'>8' is not a number. Correct it, or give the covariate"),
        ([""] * 8, NUMERIC, "there is a rating, but no value of the covariate 'x'"),
        ([""] * 8, CATEGORICAL, "there is a rating, but no value of the covariate 'x'"),
        ([5] * 8, NUMERIC, "'x' is '5' for every rating"),
        ("abababab", {"x": {"type": "categorical", "reference": "c"}}, "not among 'a', 'b'"),
        ("abababab", {"x": {"type": "numeric", "reference": "a"}}, "`reference` is for"),
        ("abababab", {"x": {"type": "categorical", "affects": "lean"}}, "`mixture_by_item`"),
        ("abababab", {"x": "number"}, "Did you mean 'numeric'?"),
        ("abababab", {"y": "numeric"}, "has no column 'y'"),
    ],
)
def test_what_cannot_be_used_is_named(tmp_path, given, covariates, message):
    path = table(tmp_path, given)
    assert message in refusal(path, columns=COLUMNS, covariates=covariates, missing=[99])


def test_too_many_categories_are_refused(tmp_path):
    path = write(tmp_path / "r.csv", [HEADER, *([n, n, "A", 1, n] for n in range(51))])
    assert "has 51 categories" in refusal(path, covariates=CATEGORICAL)


def test_a_wide_table_with_merged_cells_and_an_id_as_a_covariate(tmp_path):
    rows = [["item", "x", "one", "two"], ["a", 5, 1, 2], ["b", None, 1, 1], ["c", 7, 0, None]]
    path = write(tmp_path / "r.xlsx", rows, merges=[(1, 1, 2, 1)])
    wide = {"one": {"rater": "A", "read": 1}, "two": {"rater": "A", "read": 2}}
    covariates = NUMERIC | {"read": "categorical"}
    found = read(path, columns={"item": "item"}, wide=wide, covariates=covariates).table
    assert found["covariate:x"].to_list() == [5, 5, 5, 5, 7]
    assert found["covariate:read"].to_list() == list("12121")


def test_one_of_several_sources_may_hold_the_covariate(tmp_path):
    sheets = {
        "A": [["item", "stage", "x"], ["a", 1, 5], ["b", None, 6]],
        "B": [["item", "stage"], ["b", 1], ["a", 2]],
    }
    path = write(tmp_path / "r.xlsx", sheets)
    settings = {"columns": {"item": "item"}, "sources": [{"sheet": n, "rater": n} for n in sheets]}
    assert values(path, NUMERIC, **settings) == [5, 5, 6]
    assert "No table has" in refusal(path, covariates={"y": "numeric"}, **settings)


def test_value_labels_name_categories_and_leave_numbers_alone(tmp_path):
    rows = [HEADER, ["p", "a", "A", 1, 0], ["q", "b", "A", 1, 1]]
    path = write(tmp_path / "r.sav", rows, variable_value_labels={"x": {0: "none", 1: "some"}})
    assert values(path, CATEGORICAL) == ["none", "some"]
    assert values(path, NUMERIC) == [0, 1]


def test_a_reference_needs_no_value_of_a_reads_covariate(tmp_path):
    path = table(tmp_path, "12345678", [["P1", "a", "gold", 1, ""]])
    assert values(path, NUMERIC, roles={"gold": "reference"})[:3] == [1, 2, None]


def test_the_decision_level_is_a_level_above_the_lowest(tmp_path):
    path, words = tmp_path / "r.csv", {"levels": ["None", "Mild", "Severe"]}
    study = study_of(path, words | {"decision_level": "mild"})
    assert study.ratings.scales["stage"].decision_level == "Mild"
    assert "above the lowest" in refusal(path, {"levels": STAGES, "decision_level": 0})
    assert "only an ordinal" in refusal(path, words | {"type": "nominal", "decision_level": "Mild"})


CONDITION = {"item": "item", "rater": "rater", "condition": "medium"}


def media(tmp_path, rows):
    header = ["item", "rater", "medium", "read", "stage", "panel"]
    return write(tmp_path / "r.csv", [header, *([*row, 1, 2] for row in rows)])


@pytest.mark.parametrize(
    ("read_column", "second_item", "reads"),
    [
        (None, "a", ["Glass", "digital"]),
        ("read", "a", ["Glass / 1", "digital / 1"]),
        ("medium", "a", ["Glass", "digital"]),
        ("read", "b", ["1", "1"]),
    ],
)
def test_conditions_on_one_item_become_reads(tmp_path, read_column, second_item, reads):
    path = media(tmp_path, [["a", "A", "Glass", 1], [second_item, "A", "digital", 1]])
    columns = CONDITION | {"read": read_column}
    found = read(path, columns=columns, compare={"reference": "glass"}).table
    assert found["read"].to_list() == reads
    assert found["condition"].to_list() == ["glass", "digital"]


def test_a_consensus_that_is_the_same_under_every_condition_counts_once(tmp_path):
    path = media(tmp_path, [["a", "A", "glass", 1], ["a", "A", "digital", 1]])
    found = read(
        path,
        columns=CONDITION,
        wide=["panel"],
        roles={"panel": "reference"},
        scale={"levels": STAGES, "column": "stage"},
    ).table
    assert found.filter(pl.col("rater") == "panel")["read", "condition"].rows() == [("", "")]


def test_wide_columns_give_their_condition_and_each_reader_needs_one(tmp_path):
    path = write(tmp_path / "r.csv", [["g", "d", "B"], [1, 2, 3]])
    wide = {name[0]: {"rater": "A", "condition": name} for name in ("glass", "digital")}
    found = read(path, columns={}, wide=wide).table
    assert found["condition", "low"].rows() == [("digital", 2), ("glass", 1)]
    assert "'B': a reader's rating has no" in refusal(path, columns={}, wide=wide | {"B": "B"})


@pytest.mark.parametrize(
    ("conditions", "settings", "message"),
    [
        (["glass", "digital"], {"compare": {"reference": "glas"}}, "Did you mean 'glass'?"),
        (["glass", ""], {}, "row 3, column 'medium': there is a rating, but no condition"),
        (["glass"], {"compare": {"reference": "glass"}}, "the only condition is 'glass'"),
        (range(21), {}, "There are 21 conditions"),
        (["a"], {"compare": {"reference": "a"}, "columns": {"item": "item"}}, "nothing to compare"),
        (["glass", "digital"], {"compare": {"margin": 0.1}}, "needs the `reference`"),
    ],
)
def test_conditions_that_cannot_be_compared_are_refused(tmp_path, conditions, settings, message):
    path = media(tmp_path, [["a", "A", name, 1] for name in conditions])
    assert message in refusal(path, **{"columns": CONDITION} | settings)
