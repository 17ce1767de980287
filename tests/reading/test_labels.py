import datetime

import pytest
from reading.files import STAGES, WORKBOOKS, ends, excluded, one_rater, read, refusal

from raterflow.reading.labels import Vocabulary
from raterflow.study.schema import Scale

WORDS = ["none", "mild", "moderate", "severe"]


def meaning(label, levels=STAGES, **settings):
    return Vocabulary("stage", Scale(levels=levels, **settings)).read(label)


def pair(*arguments, **settings):
    found = meaning(*arguments, **settings)
    return found.low, found.high


@pytest.mark.parametrize(
    "levels", [STAGES, ["F0", "F1", "F2", "F3", "F4"], ["0", "I", "II", "III"]]
)
def test_spellings_of_a_level_and_of_a_bridge(levels):
    for label in [
        "2",
        "2.0",
        "2,0",
        "02",
        "F2",
        "f 2",
        "stage 2",
        "Stage II",
        "ii",
        " 2\xa0",
        "\uff12",
    ]:
        assert pair(label, levels) == (2, 2), label
    bridges = '2-3|2–3|2 - 3|2 to 3|2 or 3|F2-F3|F2-3|II-III|stage 2-3|2.0-3.0|\'2-3|="2-3"'
    for label in bridges.split("|"):
        assert pair(label, levels) == (2, 3), label


@pytest.mark.parametrize(
    ("label", "levels", "expected"),
    [
        ("Mild-moderate", WORDS, (1, 2)),
        ("mild to MODERATE.", WORDS, (1, 2)),
        ("None", WORDS, (0, 0)),
        ("low-grade-high-grade", ["benign", "low-grade", "high-grade"], (1, 2)),
        ("-2--1", [-2, -1, 0, 1], (0, 1)),
        ("−1 to 0", [-2, -1, 0, 1], (1, 2)),
        ("0,5", [0, 0.5, 1], (1, 1)),
        ("1a-1b", ["0", "1a", "1b", "2"], (1, 2)),
        ("1+-2+", ["0", "1+", "2+", "3+"], (1, 2)),
        ("NE", ["NW", "NE"], (1, 1)),
        ("2-Jan", ["0", "1-2", "3-4"], (1, 1)),
        ("010", ["10", "010"], (1, 1)),
    ],
)
def test_other_scales(label, levels, expected):
    assert pair(label, levels) == expected


@pytest.mark.parametrize(
    ("label", "levels"),
    [
        ("X", list(range(11))),
        ("1", ["H", "I", "J"]),
        ("S2", ["F1", "F2"]),
        ("2+", STAGES),
        ("-", STAGES),
    ],
)
def test_near_misses_are_not_guessed(label, levels):
    assert "not on the scale" in meaning(label, levels).problem


@pytest.mark.parametrize(
    "label",
    [
        "3-Feb",
        "2-Mar",
        "Feb-03",
        "03. Feb",
        "02. Mrz",
        "03-févr",
        "2/3/2024",
        "03.02.2024",
        "2024-03-02",
    ],
)
def test_a_date_is_the_bridge_it_was(label):
    assert (*pair(label), meaning(label).restored) == (2, 3, "2-3")


@pytest.mark.parametrize("suffix", WORKBOOKS)
def test_date_cells_are_restored_and_listed(tmp_path, suffix):
    values = [1, datetime.date(2024, 2, 3), datetime.date(2024, 3, 2)]
    ratings = read(one_rater(tmp_path / f"r{suffix}", values))
    assert ends(ratings) == [(1, 1), (2, 3), (2, 3)]
    assert ratings.repairs["row", "column", "value", "read_as"].rows() == [
        (3, "stage", "2024-02-03", "2-3"),
        (4, "stage", "2024-03-02", "2-3"),
    ]


@pytest.mark.parametrize(
    ("label", "line", "expected"),
    [
        ("2.5", 'aliases: {"2.5": "2-3"}', (2, 3)),
        ("2,5", 'aliases: {"2,5": "2-3"}', (2, 3)),
        ("2/3", 'aliases: {"2/3": "2-3"}', (2, 3)),
        ("3-2", 'aliases: {"3-2": "2-3"}', (2, 3)),
        ("3+4", 'aliases: {"3+4": "3-4"}', (3, 4)),
        ("44960", 'aliases: {44960: "2-3"}', (2, 3)),
        ("1a", 'aliases: {"1a": LEVEL}', (1, 1)),
    ],
)
def test_an_ambiguous_label_names_its_cell_and_the_line_that_settles_it(
    tmp_path, label, line, expected
):
    path = one_rater(tmp_path / "r.csv", [0, label])
    message = refusal(path)
    assert f"r.csv, row 3, column 'stage': '{label}'" in message
    assert line in message
    target = "-".join(map(str, sorted(set(expected))))
    assert ends(read(path, {"levels": STAGES, "aliases": {label: target}}))[1] == expected


@pytest.mark.parametrize(("label", "cause"), [("1-3", "not adjacent"), ("2-May", "like a date")])
def test_levels_far_apart_are_no_bridge(label, cause):
    assert cause in meaning(label).problem


def test_nominal_scales_have_no_bridges():
    assert pair("B", ["a", "b"], type="nominal") == (1, 1)
    assert meaning("a-b", ["a", "b"], type="nominal").problem


def test_missing_ratings_are_counted_by_rater(tmp_path):
    values = [None, "NA", "n/a", ".", "NE", "99.0", "Inadequate", 2]
    path = one_rater(tmp_path / "r.csv", values)
    ratings = read(path, {"levels": STAGES, "missing": [99]}, missing=["inadequate"])
    codes = ("NA", "N/A", ".", "NE", "99", "inadequate")
    assert excluded(ratings) == {("A", "blank"): 1} | {("A", f"missing ({c})"): 1 for c in codes}
    assert ratings.ledger["cells"].sum() == len(values)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"aliases": {"x": "7"}}, "neither a level"), ({"missing": [4]}, "both a level")],
)
def test_a_scale_that_contradicts_itself_is_refused(tmp_path, settings, cause):
    assert cause in refusal(one_rater(tmp_path / "r.csv", [1]), {"levels": STAGES} | settings)
