import polars as pl
import pytest
from trial.made import COLUMNS, simulated_rows, tables_of, trial_study

from raterflow.errors import UserError
from raterflow.inputs import read_inputs
from raterflow.study.load import parse_study

ROWS = simulated_rows(6, "A")


def edited(place, column, value):
    rows = [list(own) for own in ROWS]
    rows[place][COLUMNS.index(column)] = value
    return rows


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (edited(1, "arm", "drug"), {}, "rows 2, 3, column 'arm': patient p0 is in two arms"),
        (edited(1, "visit", "aftr"), {}, "visit 'aftr' is not in `trial.visits`.*mean 'after'"),
        ([r for r in ROWS if r[1:3] != ["drug", "after"]], {}, "arm 'drug' has no follow-up"),
        (ROWS, {"control": "plcebo"}, "Did you mean 'placebo'"),
        (ROWS, {"visits": ["before", "mid", "after"]}, "has 'mid', but no rating does"),
        (ROWS, {"arm": "group"}, "no column 'group'.*`trial.patients`"),
        ([[r[0], "" if r[0] == "p2" else r[1], *r[2:]] for r in ROWS], {}, "no arm: 'p2'"),
        ([[r[0], "placebo", *r[2:]] for r in ROWS], {}, "needs 2 to 12 arms"),
        ([[r[0] + r[2], *r[1:]] for r in ROWS], {}, "No patient has both 'before' and a later"),
        (ROWS, {"covariates": {"rater": "categorical"}}, "has 1 distinct values"),
        (ROWS, {"covariates": {"rater": "numeric"}}, "'A' is not a number"),
        (ROWS, {"responses": ["nash_resolution"]}, "needs a scale with `preset: nash_ballooning`"),
        (ROWS, {"responses": ["nash_resolutoin"]}, "Did you mean 'nash_resolution'"),
        (ROWS, {"eligible": {"scale": "stage", "at_least": 7}}, "'7' is not a level of stage"),
        (ROWS, {"eligible": {"scale": "stage", "at_leest": 2}}, "Did you mean 'at_least'"),
        (ROWS, {"eligible": {"scale": "stage", "change_at_most": 0}}, "`visit` after the first"),
        (ROWS, {"eligible": {"scale": "stage", "at_least": 3, "at_most": 2}}, "obody can meet"),
        (ROWS, {"eligible": {"scale": "__import__('os')", "at_least": 1}}, "not an ordinal or"),
    ],
)
def test_mistakes_are_named(tmp_path, rows, settings, message):
    with pytest.raises(UserError, match=message):
        read_inputs(trial_study(tmp_path, rows, **settings))


def test_arms_may_be_typed_loosely_given_once_or_kept_apart(tmp_path):
    expected = tables_of(trial_study(tmp_path, ROWS))["responders"]
    loose = [[r[0], f" {r[1].upper()}" if r[1] == "placebo" else r[1], *r[2:]] for r in ROWS]
    once = [[r[0], r[1] if r[2] == "before" else "", r[2].title(), *r[3:]] for r in ROWS]
    for rows in (loose, once):
        assert tables_of(trial_study(tmp_path, rows))["responders"].equals(expected)
    lines = ["Randomisation list", "", "ID;Arm", *{f"{r[0].upper()} ;{r[1]}" for r in ROWS}]
    (tmp_path / "arms.csv").write_text("\r\n".join(lines), encoding="utf-16")
    blinded = [[r[0], "", *r[2:]] for r in ROWS]
    study = trial_study(tmp_path, blinded, patients={"file": "arms.csv", "patient": "id"})
    assert tables_of(study)["responders"].equals(expected)


def test_a_wide_table_has_a_column_for_each_visit(tmp_path):
    expected = tables_of(trial_study(tmp_path, ROWS))["responders"]
    long = pl.read_csv(tmp_path / "ratings.csv").drop("rater")
    long.pivot("visit", values="stage").write_csv(tmp_path / "wide.csv")
    wide = {visit: {"visit": visit} for visit in ("before", "after")}
    ratings = {"file": "wide.csv", "columns": {"item": "patient"}, "wide": wide}
    ratings["scales"] = {"stage": {"preset": "nash_fibrosis"}}
    trial = {"arm": "arm", "control": "placebo", "visits": ["before", "after"]}
    study = parse_study({"ratings": ratings, "trial": trial}, tmp_path)
    assert tables_of(study)["responders"].equals(expected)


def test_an_arm_that_was_never_rated_is_refused(tmp_path):
    lines = ["patient,arm", "z,high dose", *{f"{r[0]},{r[1]}" for r in ROWS}]
    (tmp_path / "arms.csv").write_text("\n".join(lines))
    with pytest.raises(UserError, match="arm 'high dose' has no follow-up"):
        read_inputs(trial_study(tmp_path, ROWS, patients={"file": "arms.csv"}))
