"""From a file to the report."""

import numpy as np
import polars as pl
import pytest
from continuous.measured import case_of, from_array, normal_readings
from fitted import row
from report.made_up import HOSTILE, text_of
from workflow.harness import Study, copy_checkout

from raterflow import bundle
from raterflow.api import Results
from raterflow.figures.continuous import KINDS
from raterflow.pipeline.clean import clean
from raterflow.ratings.continuous.catalogue import MODELS
from raterflow.ratings.continuous.plan import plan_scales
from raterflow.ratings.continuous.results import TABLES
from raterflow.reading import read_ratings
from raterflow.study.load import load_study


@pytest.fixture(scope="module")
def slipped(tmp_path_factory):
    """Two oddly named raters, and one reading that is far too high."""
    values = normal_readings(30, 2)
    values[4, 1] += 45
    table = from_array(values).with_columns(pl.col("rater").replace(["A", "B"], HOSTILE[:2]))
    folder, models = tmp_path_factory.mktemp("slipped"), ["concordance", "concordance_t"]
    return case_of(table, folder, models=models, tolerance=10)


def test_an_outlier_is_named_and_the_robust_model_is_preferred(slipped, tmp_path):
    answer = text_of(slipped.report(tmp_path), "answer")
    assert "Outliers change the answer: in the robust fit, the CCC moves from" in answer
    assert slipped.tables["outlying_readings"]["item"].to_list() == ["4"]
    for score, best in (("elpd_loo", -1), ("dic", 0)):
        assert slipped.tables["model_choice"].sort(score)["method"][best] == "concordance_t"


def test_odd_names_stay_text(slipped, tmp_path):
    report = slipped.report(tmp_path, draw=True)
    assert "<script" not in report.read_text(encoding="utf-8")
    assert f"The difference {HOSTILE[1]} − {HOSTILE[0]} is" in text_of(report)


def test_a_failed_headline_model_leaves_no_headline(slipped, tmp_path):
    answer = text_of(slipped.failing("concordance").report(tmp_path), "answer")
    assert "no headline number" in answer
    assert "CCC" not in answer


def test_one_reader_is_compared_with_a_reference(tmp_path):
    values = normal_readings(20, 2)
    role = pl.when(rater="B").then(pl.lit("reference")).otherwise("role")
    case = case_of(from_array(values).with_columns(role=role), tmp_path)
    bias = f"{np.mean(values[:, 0] - values[:, 1]):.2f}"
    assert f"The difference A − B is {bias} (" in text_of(case.report(tmp_path), "answer")


def test_the_robust_icc_stands_beside_the_headline(tmp_path):
    case = case_of(from_array(normal_readings(8, 1, 2)), tmp_path, models=["oneway", "oneway_t"])
    robust = row(case.tables["reliability"], method="oneway_t", quantity="icc_intra")
    answer = text_of(case.report(tmp_path), "answer")
    assert f"Robust ICC {robust['median']:.2f} (" in answer
    assert "Outliers do not change the answer" in answer


def test_a_study_that_needs_no_stan_installs_nothing(tmp_path):
    study = Study(tmp_path, copy_checkout(tmp_path / "checkout"))
    study.variables = {
        "RATERFLOW_CACHE": str(tmp_path / "cache"),
        "RATERFLOW_CHANNEL": (tmp_path / "no-channel").as_uri(),
        "CMDSTAN": "",
    }
    values = normal_readings(15, 1, 2)[:, 0].round(1)
    study.write_rows(
        [
            {"scan": scan, "session": session + 1, "fat": f"{value}%".replace(".", ",")}
            for (scan, session), value in np.ndenumerate(values)
        ]
    )
    study.file.write_text(
        "ratings:\n"
        "  file: ratings.csv\n"
        "  columns: {item: scan, read: session}\n"
        "  unnamed_raters: same\n"
        "  scales: {fat: {type: continuous, ratio: true, models: [oneway]}}\n"
    )
    study.run("--cores", "1").succeeded()
    assert not (tmp_path / "cache").exists()

    results = Results(study.output)
    wscv = row(results.table("reliability"), method="oneway", quantity="wscv")
    by_moments = np.sqrt(values.var(axis=1, ddof=1).mean()) / values.mean()
    assert wscv["median"] == pytest.approx(by_moments, rel=0.05)
    assert results.draws()["posterior"]["icc_intra_these"].shape == (4, 5_000)
    page = text_of(results.report)
    assert "drawn from exactly" in page
    assert "CmdStan" not in page
    assert {path.stem for path in study.output.glob("figures/*.svg")} == {f"fat_{k}" for k in KINDS}
    assert "Removed 0 unused fits" in clean(study.file)


def test_the_example_is_fitted_by_the_default_models():
    study = load_study(bundle.CONFIG / "examples" / "continuous" / "study.yaml")
    (plan,) = plan_scales(read_ratings(study).table, study)
    assert list(plan.models) == ["twoway", "twoway_t", "concordance", "concordance_t"]


def test_the_manual_names_every_model_table_column_and_figure():
    models, results = (
        (bundle.ROOT / "docs" / page).read_text("utf-8") for page in ("continuous.md", "results.md")
    )
    assert [name for name in MODELS if f"`{name}`" not in models] == []
    assert [name for name in (*TABLES, *KINDS) if f"| `{name}` |" not in results] == []
    assert [c for table in TABLES.values() for c in table.columns if c not in results] == []
