import datetime
import io
import random
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from reading.files import HEADER, one_rater, write

from raterflow.errors import UserError
from raterflow.reading import read_ratings
from raterflow.study.check import check_study
from raterflow.study.init import init_study
from raterflow.study.load import load_study

DEMO = Path(__file__).parents[2] / "config"


def started(path):
    init_study(path)
    return load_study(path.with_name("study.yaml"))


def asked(path):
    """The refusal of a study with questions, and the study once their lines are deleted."""
    with pytest.raises(UserError) as caught:
        started(path)
    assert "is unsettled" in str(caught.value)
    study = path.with_name("study.yaml")
    lines = study.read_text("utf-8").splitlines()
    study.write_text("\n".join(line for line in lines if "unsettled:" not in line), "utf-8")
    return str(caught.value), load_study(study)


def scores(columns, items=12):
    pick = random.Random(0).choice
    return [[f"s{item}", *(pick([0, 1, 2, 3]) for _ in range(columns))] for item in range(items)]


def designed(study):
    return sorted(set(read_ratings(study).table["scale", "rater", "read", "role"].rows()))


@pytest.mark.parametrize("joint", [None, " read ", "_"])
def test_the_demo_long_and_wide(tmp_path, joint):
    table = pl.read_csv(DEMO / "ratings.csv", infer_schema=False)
    if joint:
        table = table.with_columns(column=pl.col("pathologist") + joint + pl.col("test"))
        table = table.pivot("column", index=["patient", "biopsy"], values="stage")
    table.write_csv(tmp_path / "ratings.csv")
    found = read_ratings(started(tmp_path / "ratings.csv")).table
    expected = read_ratings(load_study(DEMO / "study.yaml")).table
    assert_frame_equal(found.drop("scale"), expected.drop("scale"))


@pytest.mark.parametrize(
    ("name", "ratings", "raters"),
    [
        ("holmquist/wide.csv", 826, 7),
        ("pvqd_grbas/wide.csv", 1874, 4),
        ("nottingham_breast/all_scales.csv", 3600, 9),
        ("nottingham_breast/mitosis_headerless.csv", 900, 9),
        ("textbook_artificial/krippendorff_12x4_wide.csv", 41, 4),
    ],
)
def test_public_data_need_no_edit(tmp_path, shared_data, name, ratings, raters):
    path = Path(shutil.copy(shared_data / "ordinal" / name, tmp_path))
    table = read_ratings(started(path)).table
    assert (table.height, table["rater"].n_unique()) == (ratings, raters)


@pytest.mark.parametrize(
    "top",
    [
        [["Liver study"], [], [None, "Dr A", None, "Dr B", None], ["Slide", 1, 2, 1, 2]],
        [["Slide", "Dr A", "Dr A", "Dr B", "Dr B"], [None, *["Read 1", "Read 2"] * 2]],
        [["Slide", "Read 1", None, "Read 2", None], [None, *["Dr A", "Dr B"] * 2]],
        [["Exported", "today"], ["Slide", "Dr A (read 1)", "Dr A T2", "Dr B_read1", "Dr B_read2"]],
    ],
)
def test_raters_and_reads_in_the_header(tmp_path, top):
    study = started(write(tmp_path / "r.xlsx", [*top, *scores(4)]))
    assert designed(study) == [("rating", r, t, "reader") for r in ("Dr A", "Dr B") for t in "12"]


def test_scales_and_raters_in_the_header(tmp_path):
    header = ["id", "fibrosis_A", "fibrosis_B", "steatosis_A", "steatosis_B", "sex"]
    study = started(write(tmp_path / "r.csv", [header, *scores(5)]))
    assert designed(study) == [
        (s, r, "", "reader") for s in ("fibrosis", "steatosis") for r in "AB"
    ]


def test_a_sheet_for_each_rater_and_read(tmp_path):
    sheets = {f"{r} read {t}": [["case", "stage"], *scores(1)] for r in "AB" for t in "12"}
    study = started(write(tmp_path / "r.xlsx", sheets | {"Notes": [["a", "b"], ["c", "d"]]}))
    assert designed(study) == [("stage", r, t, "reader") for r in "AB" for t in "12"]


def test_a_redcap_export(tmp_path):
    header = ["record_id", "redcap_repeat_instrument", "redcap_repeat_instance", "age", "reader"]
    rows = [[*header, "fibrosis", "fibrosis_complete"]]
    for item, first, second in scores(2):
        rows += [[item, None, None, 50, None, None, None]]
        rows += [[item, "reads", 1, None, "A", first, 2], [item, "reads", 2, None, "B", second, 2]]
    study = started(write(tmp_path / "r.csv", rows))
    assert designed(study) == [("fibrosis", rater, "", "reader") for rater in "AB"]


def test_a_consensus_and_a_total_are_kept_apart(tmp_path):
    rows = [["slide", "A", "B", "Consensus"], *scores(3), ["Total", 20, 21, 19]]
    study = started(write(tmp_path / "r.csv", rows))
    assert [role for *_, role in designed(study)] == ["reader", "reader", "reference"]
    assert study.ratings.scales["rating"].levels == ("0", "1", "2", "3")


def test_a_consensus_column_in_a_long_table(tmp_path):
    rows = [[item, r, s, panel] for item, a, b, panel in scores(3) for r, s in (("A", a), ("B", b))]
    study = started(write(tmp_path / "r.csv", [[*HEADER, "consensus"], *rows]))
    assert designed(study)[2] == ("stage", "consensus", "", "reference")


@pytest.mark.parametrize("stray", [99, 9, -1, 22, 5, 6, "x"])
def test_a_stray_is_never_adopted_as_a_level(tmp_path, stray):
    message, study = asked(one_rater(tmp_path / "r.csv", [*[0, 1, 2, 3, 4] * 48, stray]))
    assert f"Does '{stray}' mean that there is no rating" in message
    assert study.ratings.scales["stage"].levels == tuple("01234")


def test_a_code_among_measurements(tmp_path):
    path = one_rater(tmp_path / "r.csv", [*(n / 70 for n in range(700)), 999])
    scale = asked(path)[1].ratings.scales["stage"]
    assert (scale.type, scale.missing) == ("continuous", ("999",))


def test_the_draft_offers_the_settings_that_suit_its_scales(tmp_path):
    for name, cells in {"measured": [n / 7 for n in range(70)], "scored": [*range(10)] * 5}.items():
        (tmp_path / name).mkdir()
        started(one_rater(tmp_path / name / "r.csv", cells))
    measured, scored = ((tmp_path / n / "study.yaml").read_text() for n in ("measured", "scored"))
    assert "# ratio: true" in measured
    assert "bridges" not in measured
    assert "# type: continuous" in scored


def test_levels_come_from_bridges_and_fill_gaps(tmp_path):
    path = one_rater(tmp_path / "r.xlsx", ["F0", "F0", datetime.date(2024, 2, 3), "F3-4", "NA"])
    assert started(path).ratings.scales["stage"].levels == ("F0", "F1", "F2", "F3", "F4")


def test_halves_are_asked_about(tmp_path):
    message, study = asked(one_rater(tmp_path / "r.csv", [1, 2, 2.5, 3]))
    assert "'2.5' the bridge 2-3" in message
    assert study.ratings.scales["stage"].aliases == {"2.5": "2-3"}


def test_value_labels_give_the_order_and_unused_levels(tmp_path):
    labels = {"stage": {1: "F0", 2: "F1", 3: "F2"}}
    path = one_rater(tmp_path / "r.sav", [1, 2, 2], variable_value_labels=labels)
    assert started(path).ratings.scales["stage"].levels == ("F0", "F1", "F2")


def test_unfamiliar_headers_are_asked_about(tmp_path):
    rows = [[item, r, s] for item, a, b in scores(2, 30) for r, s in (("Lee", a), ("Kim", b))]
    message, study = asked(write(tmp_path / "r.csv", [["Fall", "Befunder", "Stadium"], *rows]))
    assert "Does 'Befunder' name the rater?" in message
    assert designed(study) == [("Stadium", rater, "", "reader") for rater in ("Kim", "Lee")]


def test_a_column_called_expert_may_hold_ratings(tmp_path):
    rows = [["slide", "Expert", "Site reader", "Algorithm"], *scores(3)]
    assert [row[1::2] for row in designed(started(write(tmp_path / "r.csv", rows)))] == [
        ("Algorithm", "model"),
        ("Expert", "reader"),
        ("Site reader", "reader"),
    ]


def test_repeats_are_asked_about(tmp_path):
    path = write(tmp_path / "r.csv", [HEADER, [1, "A", 1], [1, "A", 2], [1, "B", 2]])
    assert "Are they repeat reads?" in asked(path)[0]


WORDED = ["severe", "None", "mild", "mild-severe"]


def test_without_a_terminal_the_order_of_words_is_left_unsettled(tmp_path, capsys):
    message, study = asked(one_rater(tmp_path / "r.csv", WORDED))
    assert "None < mild < severe" in message
    assert "will not run until" in capsys.readouterr().out
    assert read_ratings(study).table["high"].to_list() == [2, 0, 1, 2]


@pytest.mark.parametrize(
    ("typed", "levels"),
    [("y\n", ("None", "mild", "severe")), ("n\n3 2\n3, 2, 1\n", ("severe", "mild", "None"))],
)
def test_on_a_terminal_the_order_is_asked(tmp_path, monkeypatch, typed, levels):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    monkeypatch.setattr("sys.stdout", io.StringIO())
    for stream in ("stdin", "stdout"):
        monkeypatch.setattr(f"sys.{stream}.isatty", lambda: True)
    study = started(one_rater(tmp_path / "r.csv", WORDED[:3]))
    assert study.ratings.scales["stage"].levels == levels


def test_awkward_names_stay_text(tmp_path):
    names = ["no", "a: b # c", "{x}, [y]", 'say "hi"', "010", "=1+1", "^a.*$"]
    _, study = asked(write(tmp_path / "it's #1.csv", [["slide", *names], *scores(7)]))
    assert [rater for _, rater, *_ in designed(study)] == sorted(names)


def test_a_study_is_never_overwritten(tmp_path):
    (tmp_path / "study.yaml").write_text("mine")
    with pytest.raises(UserError, match="already exists"):
        init_study(one_rater(tmp_path / "r.csv", [1, 2]))
    assert (tmp_path / "study.yaml").read_text() == "mine"


def test_check_tells_the_design_the_ledger_and_the_repairs(tmp_path, capsys):
    started(one_rater(tmp_path / "r.csv", [1, 2, "3-Feb", "NA"]))
    capsys.readouterr()
    check_study(tmp_path / "study.yaml")
    said = capsys.readouterr().out
    assert "3 ratings of 3 items, 1 reader, 1 bridge (33%)" in said
    assert "agreement cannot be estimated" in said
    assert "Rating cells: 4, of which 3 used\n  1 missing (NA): A 1" in said
    assert "r.csv, row 4, column 'stage': '3-Feb' is '2-3'" in said
