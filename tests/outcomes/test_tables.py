import numpy as np
import polars as pl
import pytest
from fitted import row

from raterflow.errors import UserError
from raterflow.inputs import read_inputs
from raterflow.outcomes.tables import outcome_tables
from raterflow.study.load import parse_study

# R's survival 3.8-12: patients, coxph's coefficient, SE and likelihood ratio p, concordance with
# its SE, and cox.zph's p.
COLUMNS = ["patients", "coefficient", "se", "p", "c_index", "c_se", "p_proportional"]
PBC = {
    "bili": (418, 0.1418533, 0.01156852, 5.71051e-23, 0.7830098, 0.0182631, 0.0382937),
    "albumin": (418, -1.54472, 0.1825907, 9.67371e-16, 0.6980130, 0.0226242, 0.0152721),
    "chol": (284, 0.001131375, 0.0003076397, 0.00146039, 0.5454232, 0.0351270, 0.00986264),
    "stage": (412, 0.7954111, 0.108385, 2.42189e-15, 0.6933921, 0.0203589, 0.00427464),
    "ascites": (312, 2.052858, 0.2374351, 1.87426e-12, 0.6001320, 0.0199213, 0.100971),
}
HEPATOCELLULAR = {
    "CXCL17T": (227, 0.001169325, 0.0004115163, 0.0121606, 0.6085495, 0.0307404, 0.204877),
    "CD4N": (101, -0.00206789, 0.002494574, 0.391279, 0.5490459, 0.0469092, 0.156434),
    "Age": (227, 0.0003542642, 0.008218153, 0.965611, 0.4898839, 0.0289968, 0.393209),
    "TNM": (227, 0.7206556, 0.2053796, 0.000419153, 0.6093740, 0.0247602, 0.00371057),
    "CD8TR": (101, -4.285603, 1.768795, 0.00692342, 0.6135957, 0.0421512, 0.965892),
}
DEATH = {"death": {"time": "time", "event": "status"}}


def analysed(file, **section):
    study = parse_study({"outcomes": {"file": file, "endpoints": DEATH} | section}, file.parent)
    return outcome_tables(read_inputs(study).frames, study.outcomes, 0.95)


def assert_as_in_r(tables, reference):
    for feature, expected in reference.items():
        found = row(tables["outcomes"], feature=feature)
        assert [found[name] for name in COLUMNS] == pytest.approx(expected, rel=2e-5, abs=0)


def test_mayo_pbc_agrees_with_r(shared_data):
    tables = analysed(
        shared_data / "outcomes" / "mayo_pbc" / "pbc.csv",
        patient="id",
        endpoints={"death": DEATH["death"] | {"events": 2}},
        contests={"severity": {"model": "bili", "readers": "stage"}},
        curves="stage",
    )
    assert_as_in_r(tables, PBC)
    contest = row(tables["outcome_contests"], patients=412)
    assert contest["difference"] == pytest.approx(0.0878676, abs=1e-6)
    assert contest["upper"] - contest["difference"] == pytest.approx(1.959964 * 0.0265471, abs=1e-6)
    groups = tables["survival_groups"].filter(time=2000)
    assert groups["at_risk"].to_list() == [74, 65, 35]
    assert groups["p"][0] == pytest.approx(1.08191694e-15, rel=1e-5, abs=0)
    reached = tables["survival_curves"].filter(pl.col("time") <= 2000).group_by("tertile")
    survival = reached.agg(pl.min("survival")).sort("tertile")["survival"].to_list()
    assert survival == pytest.approx([0.8744626, 0.7790976, 0.4456614])
    assert "Columns of words, which are no features: sex." in tables["outcome_notes"]["text"]


def test_hepatocellular_agrees_with_r(shared_data):
    file = shared_data / "outcomes" / "hepatocellular" / "hepatoCellular.csv"
    endpoints = {"death": {"time": "OS", "event": "Death"}}
    tables = analysed(file, patient="Number", endpoints=endpoints, ignore=["RFS", "Recurrence"])
    assert_as_in_r(tables, HEPATOCELLULAR)


def made_up(seed=1, patients=40):
    rng = np.random.default_rng(seed)
    columns = {"patient": range(patients), "time": rng.exponential(10, patients).round(3)}
    columns |= {"status": np.arange(patients) % 2, "x": rng.normal(size=patients).round(3)}
    return pl.DataFrame(columns)


def test_what_cannot_be_modelled_is_counted_and_explained(tmp_path):
    place, x = pl.col("patient"), pl.col("x")
    made_up().with_columns(
        time=pl.when(place > 0).then("time"),
        constant=1,
        sparse=pl.when(place < 8).then(x),
        perfect=-pl.col("time"),
        zeros=place % 4,
    ).write_csv(tmp_path / "a.csv")
    tables = analysed(tmp_path / "a.csv", ratios={"ratio": ["x", "zeros"]})
    reasons = dict(tables["outcomes"]["feature", "reason"].rows())
    assert reasons["constant"] == "the feature is constant"
    assert reasons["sparse"] == "fewer than 5 events"
    assert "does not converge" in reasons["perfect"]
    assert row(tables["outcomes"], feature="ratio", reason="")["missing"] == 9
    notes = " ".join(tables["outcome_notes"]["text"])
    assert "no time or no status: 1." in notes
    assert "no ratio, because zeros is 0: 10." in notes


def test_how_the_table_was_saved_changes_nothing(tmp_path):
    frame = made_up()
    frame.write_csv(tmp_path / "a.csv")
    other = frame.reverse().with_columns(pl.col("status").replace_strict({0: "No", 1: "YES"}))
    text = "Outcomes\n\n" + other.write_csv(separator=";", decimal_comma=True)
    (tmp_path / "b.csv").write_text(text.replace("time", " Time"), encoding="utf-16")
    assert analysed(tmp_path / "a.csv")["outcomes"].equals(analysed(tmp_path / "b.csv")["outcomes"])


@pytest.mark.parametrize(
    ("column", "value", "settings", "message"),
    [
        ("status", "2", {}, "Say which values of the column 'status' .'0', '1', '2'. mean the"),
        ("time", "-1", {}, "row 2, column 'time': a time cannot be negative"),
        ("x", "<5", {}, "row 2, column 'x': '<5' is not a number"),
        ("patient", "1", {}, "rows 2, 3, column 'patient': patient 1 has several rows"),
        ("x", "1", {"curves": "y"}, "'y' is no column, ratio or scale"),
        ("x", "1", {"features": "z"}, "has no column 'z'"),
    ],
)
def test_mistakes_are_named(tmp_path, column, value, settings, message):
    frame = made_up().cast(pl.String)
    frame[0, column] = value
    frame.write_csv(tmp_path / "a.csv")
    with pytest.raises(UserError, match=message):
        analysed(tmp_path / "a.csv", **settings)


def test_an_outlier_and_a_separating_score_keep_their_results(tmp_path):
    frame = made_up(patients=200).with_columns(x=pl.col("x") + pl.col("time") / 10)
    frame.write_csv(tmp_path / "a.csv")
    expected = row(analysed(tmp_path / "a.csv", exclude={"patient": 0})["outcomes"])
    frame[0, "x"] = 1e4
    frame.with_columns(stage=3 + pl.max_horizontal("status", pl.col("patient") % 4 == 0)).write_csv(
        tmp_path / "a.csv"
    )
    contests = {"both": {"model": "x", "readers": "stage"}}
    tables = analysed(tmp_path / "a.csv", features="x", contests=contests)
    assert row(tables["outcomes"], feature="x")["coefficient"] == pytest.approx(
        expected["coefficient"], rel=1e-3
    )
    stage = row(tables["outcomes"], feature="stage")
    assert (stage["hazard_ratio"], stage["cluster"]) == (None, None)
    assert stage["p"] < 0.001
    assert row(tables["outcome_contests"])["readers"] == stage["c_index"] > 0.6


def test_constant_features_have_no_clusters(tmp_path):
    made_up().with_columns(x=1, y=2).write_csv(tmp_path / "a.csv")
    tables = analysed(tmp_path / "a.csv")
    assert set(tables["outcomes"]["reason"]) == {"the feature is constant"}
    assert tables["feature_correlations"].is_empty()


def test_a_second_outcome_is_no_feature(tmp_path):
    made_up().with_columns(relapse=pl.col("time").clip(0, 8)).write_csv(tmp_path / "a.csv")
    with pytest.raises(UserError, match="'relapse' often equals the time"):
        analysed(tmp_path / "a.csv")
    lines = (tmp_path / "a.csv").read_text().splitlines()
    (tmp_path / "a.csv").write_text(
        "\n".join(["patient,Outcome,,Slide,Later", lines[0][7:], *lines[1:]])
    )
    assert analysed(tmp_path / "a.csv", ignore="relapse")["outcomes"]["feature"].to_list() == [
        "Slide / x"
    ]


@pytest.mark.parametrize(
    "visits", [("baseline", "48 weeks"), ("week 9", "week 10"), ("one", "two")]
)
def test_a_scale_of_ratings_is_taken_at_its_baseline(tmp_path, visits):
    made_up().write_csv(tmp_path / "a.csv")
    rows = [
        (patient, visit, stage)
        for patient in range(40)
        for visit, stage in zip(visits, ("1-2", "0"), strict=True)
    ]
    pl.DataFrame(rows, ["patient", "visit", "stage"], orient="row").write_csv(tmp_path / "r.csv")
    ratings = {"file": "r.csv", "columns": {"patient": "patient", "visit": "visit"}}
    ratings["scales"] = {"stage": {"levels": [0, 1, 2]}}
    outcomes = {"file": "a.csv", "endpoints": DEATH, "curves": "stage"}
    study = parse_study({"ratings": ratings, "outcomes": outcomes}, tmp_path)
    if visits[0] == "one":
        with pytest.raises(UserError, match="no clear baseline"):
            read_inputs(study)
    else:
        assert set(read_inputs(study).frames["features"]["stage"]) == {1.5}


def test_a_models_ratings_are_no_part_of_a_references_score(tmp_path):
    made_up().write_csv(tmp_path / "a.csv")
    rows = [(patient, *rating) for patient in range(40) for rating in (("Lead", 2), ("AI", 0))]
    pl.DataFrame(rows, ["patient", "by", "stage"], orient="row").write_csv(tmp_path / "r.csv")
    ratings = {"file": "r.csv", "columns": {"patient": "patient", "rater": "by"}}
    ratings |= {
        "scales": {"stage": {"levels": [0, 1, 2]}},
        "roles": {"Lead": "reference", "AI": "model"},
    }
    outcomes = {"file": "a.csv", "endpoints": DEATH, "curves": "stage"}
    study = parse_study({"ratings": ratings, "outcomes": outcomes}, tmp_path)
    assert set(read_inputs(study).frames["features"]["stage"]) == {2}
