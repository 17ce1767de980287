"""From the study file to the report."""

import re
import shutil

import polars as pl
import pytest
from report.made_up import HOSTILE, text_of
from trial.made import simulated_rows, tables_of, trial_study
from workflow.harness import Study

from raterflow import bundle
from raterflow.api import Results
from raterflow.catalogue import TABLES
from raterflow.figures import OF_CHAPTERS
from raterflow.inputs import read_inputs
from raterflow.outcomes.results import TABLES as OF_OUTCOMES
from raterflow.pipeline.clean import clean
from raterflow.study.load import load_study
from raterflow.trial.results import TABLES as OF_TRIALS


def test_the_example_of_outcomes_runs_and_follows_an_edit(tmp_path, executable):
    folder = shutil.copytree(bundle.CONFIG / "examples" / "outcomes", tmp_path / "my study")
    study = Study(folder, bundle.ROOT)
    study.run("--cores", "2").succeeded()
    answer = text_of(study.output / "report.html", "answer")
    assert "On fibrosis, drug is better than placebo." in answer
    assert "By DELTA, 35% of patients respond on drug, against 10% on placebo" in answer
    assert "2 of 4 clusters of features predict liver event" in answer
    assert clean(study.file).startswith("Removed 0 unused fits")
    slides = pl.read_csv(folder / "slides.csv")
    slides.filter((pl.col("patient") != "P001") | (pl.col("visit") == "baseline")).write_csv(
        folder / "slides.csv"
    )
    study.run("--cores", "2").succeeded()
    assert "fit" not in study.jobs()
    assert Results(study.file).table("delta")["reason"][0] == "no slide at week 48"
    assert "Files that changed: slides.csv." in text_of(study.output / "report.html", "changes")


@pytest.mark.parametrize(
    "text",
    [
        "{file: mayo_pbc/pbc.csv, patient: id,"
        " endpoints: {death: {time: time, event: status, events: 2}}}",
        "{file: hepatocellular/hepatoCellular.csv, patient: Number, endpoints:"
        " {death: {time: OS, event: Death}, recurrence: {time: RFS, event: Recurrence}}}",
    ],
    ids=["mayo_pbc", "hepatocellular"],
)
def test_public_outcomes_reach_a_report_without_stan(tmp_path, shared_data, text):
    study = Study(tmp_path, bundle.ROOT, {"RATERFLOW_CACHE": str(tmp_path / "cache")})
    study.file.write_text("outcomes: " + text.replace("file: ", f"file: {shared_data}/outcomes/"))
    study.run().succeeded()
    assert not (tmp_path / "cache").exists()
    assert "reliability" not in Results(study.file).tables
    assert re.search("predicts? death", text_of(study.output / "report.html", "answer"))


def test_the_example_trial_is_valid_and_its_readers_disagree():
    study = load_study(bundle.CONFIG / "examples" / "trial" / "study.yaml")
    assert read_inputs(study).frames["patients"].height == 171
    eligible = tables_of(study)["eligibility"].filter(population="randomised", bridges="up")
    # Reader A's scores decided who entered.
    assert eligible["rater", "eligible"].rows() == [("", 147), ("A", 171), ("B", 108), ("C", 110)]


def test_users_names_stay_text_in_a_trials_chapter_and_figures(tmp_path, executable):
    names = {"drug": HOSTILE[0], "placebo": "_$x^{$", "A": HOSTILE[2], "B": HOSTILE[-1]}
    rows = [[names.get(cell, cell) for cell in own] for own in simulated_rows(50)]
    plan = {"icc": 0.7, "shares": [1, 2], "control_response": 0.1, "treated_response": 0.5}
    plan["icc_width"] = 0.2
    settings = trial_study(
        tmp_path,
        rows,
        ratings={"by_visit": False, "rater_profiles": False},
        control=names["placebo"],
        plan=plan,
    )
    study = Study(tmp_path, bundle.ROOT)
    study.file.write_text(settings.model_dump_json(exclude_unset=True))
    study.run("--cores", "2").succeeded()
    page = study.output / "report.html"
    assert "<script" not in page.read_text()
    answer = text_of(page, "answer")
    assert f"{HOSTILE[0]} is better than _$x^{{$" in answer
    assert "biopsy sampling error" in answer
    assert "For an interval 0.2 wide" in answer
    assert {"trial_effects", "plan_power"} <= {path.stem for path in study.output.glob("figures/*")}


@pytest.mark.parametrize("name", OF_TRIALS | OF_OUTCOMES)
def test_the_manual_has_every_table_and_figure(name):
    manual = "".join(
        (bundle.ROOT / "docs" / f"{p}.md").read_text("utf-8")
        for p in ("trials", "planning", "delta", "outcomes", "slides")
    )
    assert f"| `{name}` |" in manual
    assert [column for column in TABLES[name].columns if column not in manual] == []
    drawn = [
        f"{chapter}_{draw.__name__}" for (chapter, _), own in OF_CHAPTERS.items() for draw in own
    ]
    assert [figure for figure in drawn if figure not in manual] == []
