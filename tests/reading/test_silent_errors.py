"""Input that other tools read wrongly without a word."""

import pytest
from reading.files import HEADER, STAGES, WORKBOOKS, ends, excluded, one_rater, read, refusal, write

TWO_READS = [HEADER, [1, "A", 2], [1, "B", 2], [1, "A", 1]]


def test_two_reads_without_a_read_column_stop_and_list_the_rows(tmp_path):
    message = refusal(write(tmp_path / "r.csv", TWO_READS))
    assert "r.csv, rows 2, 4, column 'stage': item '1', rater 'A'" in message
    assert "repeats: true" in message


def test_declared_repeats_are_all_kept(tmp_path):
    table = read(write(tmp_path / "r.csv", TWO_READS), repeats=True).table
    assert table["rater", "repeat", "low"].rows() == [("A", 0, 1), ("A", 1, 2), ("B", 0, 2)]


def test_ratings_without_raters_are_numbered(tmp_path):
    table = read(write(tmp_path / "r.csv", TWO_READS), columns={"item": "item"}).table
    assert table["rater", "repeat", "low"].rows() == [("", 0, 1), ("", 1, 2), ("", 2, 2)]


def test_one_cell_coded_99(tmp_path):
    path = one_rater(tmp_path / "r.csv", [*[2] * 239, 99])
    assert "row 241, column 'stage': '99' is not on the scale" in refusal(path)
    assert excluded(read(path, missing=[99])) == {("A", "missing (99)"): 1}


def test_worded_and_unused_stages_keep_their_declared_places(tmp_path):
    path = one_rater(tmp_path / "r.csv", ["severe", "None", "mild"])
    ratings = read(path, {"levels": ["None", "mild", "moderate", "severe"]})
    assert ends(ratings) == [(3, 3), (0, 0), (1, 1)]


def test_incomplete_rows_keep_their_other_ratings(tmp_path):
    rows = [["item", *"ABCD"], [1, None, 1, 1, 2], [2, 3, None, 3, 3], [3, 0, 0, 1]]
    ratings = read(write(tmp_path / "r.csv", rows), columns={"item": "item"}, wide=[*"ABCD"])
    assert ratings.table.height == 9
    assert excluded(ratings) == {(rater, "blank"): 1 for rater in "ABD"}


@pytest.mark.parametrize("suffix", WORKBOOKS)
def test_a_bridge_low_in_a_numeric_column(tmp_path, suffix):
    assert ends(read(one_rater(tmp_path / f"r{suffix}", [*[1] * 200, "2-3"])))[-1] == (2, 3)


@pytest.mark.parametrize(
    "ids", [("007", "7"), ("1.1", "1.10"), ("1", "1.0", "1.1"), ("NA", "None")]
)
def test_ids_are_text(tmp_path, ids):
    path = write(tmp_path / "r.csv", [HEADER, *([item, "A", 1] for item in ids)])
    assert read(path).table["item"].to_list() == sorted(ids)


def test_an_item_is_within_its_patient_and_visit(tmp_path):
    rows = [["p", "v", *HEADER], [1, 1, 1, "A", 0], [2, 1, 1, "A", 1], [2, 2, 1, "A", 2]]
    columns = {"patient": "p", "visit": "v", "item": "item", "rater": "rater"}
    assert read(write(tmp_path / "r.csv", rows), columns=columns).table["repeat"].sum() == 0


def test_spellings_of_one_id_are_merged_and_listed(tmp_path):
    raters = ["Dr Zoë", "Dr Zoë", " Dr  Zoe\u0308 ", "DR ZOË", "Dr. Zoë"]
    rows = [HEADER, *([n, rater, 1] for n, rater in enumerate(raters)), ["0.0", "B", 1]]
    ratings = read(write(tmp_path / "r.csv", rows))
    assert set(ratings.table["rater"]) == {"Dr Zoë", "B"}
    assert ratings.table["item"].n_unique() == 5
    assert ratings.repairs["row", "column", "value", "read_as"].rows() == [
        (5, "rater", "DR ZOË", "Dr Zoë"),
        (6, "rater", "Dr. Zoë", "Dr Zoë"),
    ]


def test_zeros_lost_from_one_sheet_only(tmp_path):
    sheets = {"A": [["item", "stage"], ["007", 1]], "B": [["item", "stage"], [7, 1]]}
    sources = [{"sheet": name, "rater": name} for name in sheets]
    message = refusal(write(tmp_path / "r.xlsx", sheets), sources=sources)
    assert "sheet 'B', row 2, column 'item': '7' is '007' in another table" in message


@pytest.mark.parametrize(
    ("item", "cause"), [(None, "no item"), ("1.23E+11", "lost id"), ("#REF!", "lost id")]
)
def test_a_rating_needs_its_id(tmp_path, item, cause):
    message = refusal(write(tmp_path / "r.csv", [HEADER, [1, "A", 1], [item, "A", 1]]))
    assert "row 3, column 'item'" in message
    assert cause in message


@pytest.mark.parametrize(("name", "role"), [("Consensus", "reference"), ("AI_score", "model")])
def test_a_consensus_or_algorithm_is_not_a_reader(tmp_path, name, role):
    path = write(tmp_path / "r.csv", [["item", "Aidan", name], [1, 2, 2]])
    wide = {"columns": {"item": "item"}, "wide": ["Aidan", name]}
    assert f"roles: {{{name}: {role}}}" in refusal(path, **wide)
    table = read(path, **wide, roles={name.lower(): role}).table
    assert dict(table["rater", "role"].rows()) == {"Aidan": "reader", name: role}
    assert "Did you mean 'Aidan'?" in refusal(path, **wide, roles={"Aiden": role})


def test_a_row_of_medians_is_no_item(tmp_path):
    path = write(tmp_path / "r.csv", [["item", "A", "B"], [1, 2, 2], ["Median", 2, 2]])
    wide = {"columns": {"item": "item"}, "wide": ["A", "B"]}
    assert "exclude: {item: [Median]}" in refusal(path, **wide)
    ratings = read(path, **wide, exclude={"item": ["median"]})
    assert excluded(ratings) == {("A", "excluded by item"): 1, ("B", "excluded by item"): 1}
    assert "Did you mean 'Median'?" in refusal(path, **wide, exclude={"item": ["medain"]})


def test_all_problems_are_told_at_once_and_briefly(tmp_path):
    rows = [HEADER, *([n, "A", 100 + n % 900] for n in range(3000)), [None, "A", 1]]
    message = refusal(write(tmp_path / "r.csv", [*rows, [1, "B", 1], [1, "B", 1]]))
    assert "rows 2, 902, 1802, 2702, column 'stage': '100'" in message
    assert "885 more labels" in message
    assert "no item" in message
    assert "rows 3003, 3004" in message
    assert len(message.splitlines()) < 25


def test_a_scale_without_ratings(tmp_path):
    assert "has no ratings" in refusal(one_rater(tmp_path / "r.csv", ["NA"]), {"levels": STAGES})
