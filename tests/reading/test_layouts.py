"""One study, in every format and layout, is one table."""

import itertools
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from reading.files import FRAMES, HEADER, STAGES, WORKBOOKS, excluded, read, refusal, write

from raterflow.ratings.table import SCHEMA

ITEMS = [("007", "1"), ("007", "2"), ("7", "1"), ("é8", "1"), ("9", "1")]
RATERS, READS = ("A", "B", "C"), ("1", "2")
COLUMNS = {"patient": "patient", "item": "biopsy", "rater": "rater", "read": "read"}
IDS = {"patient": "patient", "item": "biopsy"}
PAIRS = list(itertools.product(RATERS, READS))
_random = random.Random(1)
TRUTH = {
    (*item, *pair): _random.choice([(0, 0), (1, 1), (1, 2), (2, 2), (2, 3), (4, 4)])
    for item in ITEMS
    for pair in PAIRS
    if _random.random() > 0.1
}
EXPECTED = pl.DataFrame(
    [
        ("stage", p, "", i, r, t, 0, "reader", *TRUTH[p, i, r, t], None)
        for p, i, r, t in sorted(TRUTH)
    ],
    SCHEMA,
    orient="row",
)


def label(*key):
    low, high = TRUTH.get(key, (None, None))
    return low if low == high else f"{low}-{high}"


def long_rows():
    rows = [[p, int(i), r, int(t), label(p, i, r, t)] for p, i, r, t in TRUTH]
    return [[*COLUMNS.values(), "stage"], *rows]


def wide_rows(pairs):
    return [[*item, *(label(*item, *pair) for pair in pairs)] for item in ITEMS]


def assert_same(ratings):
    assert_frame_equal(ratings.table, EXPECTED)
    assert ratings.ledger.filter(pl.col("status") == "used")["cells"].sum() == len(TRUTH)


@pytest.mark.parametrize("suffix", [".csv", *WORKBOOKS, *FRAMES])
def test_long_and_wide_in_every_format(tmp_path, suffix):
    assert_same(read(write(tmp_path / f"long{suffix}", long_rows()), columns=COLUMNS))
    wide = {f"{rater}_{t}": {"rater": rater, "read": t} for rater, t in PAIRS}
    path = write(tmp_path / f"wide{suffix}", [[*IDS.values(), *wide], *wide_rows(PAIRS)])
    ratings = read(path, columns=IDS, wide=wide)
    assert_same(ratings)
    assert ratings.ledger["cells"].sum() == len(ITEMS) * len(PAIRS)


@pytest.mark.parametrize("suffix", [".csv", *WORKBOOKS])
@pytest.mark.parametrize("ids_above", [True, False])
def test_a_title_two_header_rows_and_a_footnote(tmp_path, suffix, ids_above):
    names, gap = ["Patient ", "BIOPSY"], [None, None]
    rows = [
        ["Fibrosis study, 2024"],
        [],
        [*(names if ids_above else gap), "A", None, "B", None, "C", None],
        [*(gap if ids_above else names), *(int(t) for _, t in PAIRS)],
        *wide_rows(PAIRS)[:2],
        [],
        *wide_rows(PAIRS)[2:],
        ["* one slide was recut"],
    ]
    path = write(tmp_path / f"r{suffix}", [[None, *row] for row in rows])
    wide = {f"{rater} / {t}": {"rater": rater, "read": t} for rater, t in PAIRS}
    assert_same(read(path, columns=IDS, wide=wide))


@pytest.mark.parametrize("suffix", WORKBOOKS)
def test_a_patient_merged_over_their_biopsies(tmp_path, suffix):
    rows = [["patient", "biopsy", "A"], ["p", 1, 0], [None, 2, 1], ["q", 1, 2]]
    path = write(tmp_path / f"r{suffix}", rows, merges=[(1, 0, 2, 0)])
    assert read(path, columns=IDS, wide=["A"]).table["patient"].to_list() == ["p", "p", "q"]


@pytest.mark.parametrize("suffix", WORKBOOKS)
def test_a_sheet_for_each_rater_is_joined_by_id(tmp_path, suffix):
    sheets = {"notes": [["Read me"]]}
    for n, rater in enumerate(RATERS):
        rows = wide_rows([(rater, t) for t in READS])
        sheets[rater] = [[*IDS.values(), "first", "second"], *rows[n:], *rows[:n]]
    path = write(tmp_path / f"r{suffix}", sheets)
    settings = {"columns": IDS, "wide": {"first": {"read": 1}, "second": {"read": 2}}}
    assert_same(read(path, sources=[{"sheet": r.lower(), "rater": r} for r in RATERS], **settings))
    assert "several sheets: 'A', 'B', 'C'" in refusal(path, **settings)
    assert "Did you mean 'notes'?" in refusal(path, sheet="note", **settings)


def test_a_file_for_each_read_with_headers_of_its_own(tmp_path):
    (tmp_path / "2").mkdir()
    write(tmp_path / "r.csv", [[*IDS.values(), *RATERS], *wide_rows([(r, "1") for r in RATERS])])
    second = [[*key[:3], label(*key)] for key in TRUTH if key[3] == "2"]
    write(tmp_path / "2" / "r.xlsx", [["p", "b", "who", "stage"], *second])
    columns = {"patient": "p", "item": "b", "rater": "who"}
    sources = [{"read": 1}, {"file": "2/r.xlsx", "read": 2, "columns": columns}]
    ratings = read(tmp_path / "r.csv", columns=IDS, wide=RATERS, sources=sources)
    assert_same(ratings)
    assert set(ratings.ledger["file"]) == {"r.csv", "2/r.xlsx"}


def test_the_only_sheet_with_the_columns_is_found(tmp_path):
    path = write(
        tmp_path / "r.xlsx", {"empty": [], "key": [["rater", "name"]], "data": long_rows()}
    )
    assert_same(read(path, columns=COLUMNS))


def test_a_table_without_header_or_ids(tmp_path):
    path = write(tmp_path / "r.csv", [[0, 1], [2, 3]])
    table = read(path, header=False, columns={}, wide=["A", "B"]).table
    assert table["item", "rater", "low"].rows() == [
        ("1", "A", 0),
        ("1", "B", 1),
        ("2", "A", 2),
        ("2", "B", 3),
    ]


def test_a_column_for_each_scale_or_one_that_names_it(tmp_path):
    scales = {"stage": {"levels": STAGES}, "fat": {"type": "continuous"}}
    beside = write(tmp_path / "a.csv", [[*HEADER, "fat"], [1, "A", "2-3", 12.5]])
    rows = [["item", "rater", "what", "score"], [1, "A", "Stage", "2-3"], [1, "A", "fat", 12.5]]
    stacked = write(tmp_path / "b.csv", rows)
    columns = {"item": "item", "rater": "rater", "scale": "what", "value": "score"}
    table = read(stacked, scales=scales, columns=columns).table
    assert table["scale", "high", "value"].rows() == [("fat", None, 12.5), ("stage", 3, None)]
    assert_frame_equal(read(beside, scales=scales).table, table)
    assert "exclude: {what: [fat]}" in refusal(stacked, columns=columns)
    assert read(stacked, columns=columns, exclude={"what": "fat"}).table.height == 1


def test_a_consensus_column_in_a_long_table_counts_once(tmp_path):
    rows = [[*HEADER, "read", "panel"], [1, "A", 1, 1, 2], [1, "A", 2, 2, 2], [1, "B", 3, 1, 2]]
    ratings = read(
        write(tmp_path / "r.csv", rows),
        {"column": "stage", "levels": STAGES},
        columns={"item": "item", "rater": "rater", "read": "read"},
        wide=["panel"],
        roles={"panel": "reference"},
    )
    assert ratings.table["rater", "read", "role", "low"].rows()[3:] == [
        ("panel", "", "reference", 2)
    ]
    assert excluded(ratings) == {("panel", "same value on another row"): 2}


def test_a_redcap_export(tmp_path):
    rows = [
        [
            "Record ID",
            "Repeat Instrument",
            "Repeat Instance",
            "Complete?",
            "rater",
            "stage",
            "Complete?",
        ]
    ]
    rows += [
        [1, None, None, 2, None, None, None],
        [1, "reads", 1, None, "A", 2, 2],
        [1, "reads", 2, None, "B", 3, 2],
    ]
    path = write(tmp_path / "r.csv", rows, encoding="utf-8-sig")
    ratings = read(path, columns={"item": "record id", "rater": "rater"})
    assert ratings.table["rater", "low"].rows() == [("A", 2), ("B", 3)]
    assert not excluded(ratings)


@pytest.mark.parametrize("seed", range(15))
def test_shuffled_rows_and_respelt_labels_change_nothing(tmp_path, seed):
    pick = random.Random(seed).choice

    def spell(level):
        roman = ["0", "I", "II", "III", "IV"][level]
        return pick([f"{level}", f"{level}.0", f"F{level}", f"Stage {level}", roman, roman.lower()])

    rows = []
    for key, (low, high) in TRUTH.items():
        bridge = spell(low) + pick(["-", "–", " - ", " to ", " or "]) + spell(high)
        rows.append(
            [
                pick(["", " "]) + cell + pick(["", " "])
                for cell in (*key, bridge if high > low else spell(low))
            ]
        )
    random.Random(seed).shuffle(rows)
    order = random.Random(seed).sample(range(5), 5)
    rows = [[row[column] for column in order] for row in [long_rows()[0], *rows]]
    assert_same(read(write(tmp_path / "r.csv", rows, delimiter=pick(",;\t|")), columns=COLUMNS))
