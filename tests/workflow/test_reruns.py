"""Each edit reruns what it affects and nothing else. Edits here keep or lower the file's time."""

import random
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest
from workflow.harness import LOCAL_STEPS, call, contents, replace_in, simulated_rows

import raterflow
from raterflow import files
from raterflow.pipeline.clean import clean


def test_the_first_run_makes_each_fit_once_and_says_what_it_is_doing(finished):
    assert finished.jobs() == LOCAL_STEPS | {"fit": 3}
    for fit in ("fibrosis, down", "fibrosis, up", "steatosis, plain"):
        assert f"{fit}: converged" in finished.said
    assert finished.fit_folder("fibrosis", "up").name not in finished.said
    assert finished.said.endswith(f"The report is {finished.output / 'report.html'}\n")


def test_results_and_fits_carry_their_provenance(finished):
    for folder in (finished.output, finished.fit_folder("fibrosis", "up")):
        provenance = files.read_json(folder / "provenance.json")
        assert provenance["format_version"] == 1
        assert provenance["inputs"] == {
            "ratings.csv": files.sha256(finished.folder / "ratings.csv")
        }
        assert provenance["settings"]["interval"] == 0.95
        assert provenance["versions"]["polars"] == pl.__version__
        assert provenance["files"].items() <= contents(folder).items()
        assert str(finished.folder) not in (folder / "provenance.json").read_text()


def test_moving_the_study_or_deleting_snakemakes_records_runs_nothing(study):
    assert (
        study.run().succeeded()
        == f"Nothing has changed. The report is {study.output}/report.html\n"
    )
    assert study.jobs() == {}
    shutil.rmtree(study.folder / ".snakemake")
    study.run().succeeded()
    assert study.jobs() == {}


def test_another_path_to_python_refits_nothing(study, tmp_path):
    (tmp_path / "moved environment").symlink_to(sys.prefix)
    python = tmp_path / "moved environment" / Path(sys.executable).relative_to(sys.prefix)
    said = call([python, *study.command("--dry-run")[1:]], study.environment).succeeded()
    assert "Nothing to be done" in said


def test_editing_a_scale_refits_only_it_and_undoing_refits_nothing(study, finished):
    rows = simulated_rows()
    for row in rows[:6:2]:
        row["fat"] = "0" if row["fat"] == "2" else "2"
    study.write_rows(rows)
    shutil.rmtree(study.folder / ".snakemake")
    assert "steatosis, plain: converged" in study.run().succeeded()
    assert study.jobs() == LOCAL_STEPS | {"fit": 1}
    old, new = (raterflow.open_results(s.file).table("reliability") for s in (finished, study))
    assert old.filter(scale="fibrosis").equals(new.filter(scale="fibrosis"))
    assert not old.filter(scale="steatosis").equals(new.filter(scale="steatosis"))
    assert 'id="changes"' in (study.output / "report.html").read_text()
    assert 'id="changes"' not in (finished.output / "report.html").read_text()

    study.write_rows(simulated_rows())
    study.run().succeeded()
    assert study.jobs() == LOCAL_STEPS
    assert study.tables() == finished.tables()


def test_turning_a_stage_into_a_bridge_leaves_the_down_fit_alone(study):
    rows = simulated_rows()
    next(row for row in rows if row["stage"] == "2")["stage"] = "2-3"
    study.write_rows(rows)
    assert study.fits_due() == 1
    plan = files.read_json(next(study.output.glob(".raterflow/runs/*/plan.json")))
    assert study.fit_folder("fibrosis", "down").name in {fit["key"] for fit in plan}


def test_shuffling_the_rows_and_saving_as_xlsx_refit_nothing(study):
    rows = simulated_rows()
    random.Random(1).shuffle(rows)
    study.write_rows(rows)
    assert study.fits_due() == 0
    pl.DataFrame(rows).write_excel(study.folder / "ratings.xlsx")
    replace_in(study.file, "ratings.csv", "ratings.xlsx")
    assert study.fits_due() == 0


def test_a_new_interval_and_fewer_scales_and_methods_reach_every_result_with_no_fit(
    study, finished
):
    replace_in(study.file, "simulated: true", "simulated: true\ninterval: 0.5")
    replace_in(study.file, "    steatosis:", "    # steatosis:")
    replace_in(study.file, "[down, up]", "[down]")
    (study.output / "figures" / "steatosis-by-hand.png").write_text("mine")
    assert len(list(study.output.glob("figures/*steatosis*"))) > 1
    study.run().succeeded()
    assert study.jobs() == LOCAL_STEPS
    old, new = (raterflow.open_results(s.file).table("reliability") for s in (finished, study))
    old = old.filter(scale="fibrosis", method="down")
    assert new["median"].equals(old["median"])
    assert (new["width"] < old["width"]).all()
    assert not any("steatosis" in path.read_text() for path in study.output.glob("tables/*"))
    assert [path.name for path in study.output.glob("figures/*steatosis*")] == [
        "steatosis-by-hand.png"
    ]


def test_a_new_seed_refits_everything(study):
    replace_in(study.file, "simulated: true", "simulated: true\nseed: 2")
    assert study.fits_due() == 3


@pytest.mark.parametrize(
    ("source", "due"),
    [
        ("reports/*.css", {}),
        ("workflow/raterflow/export/tables.py", {}),
        ("workflow/raterflow/ratings/ordinal/fitting/job.py", {"fit": 3}),
        ("stan/functions/likelihood.stan", {"compile": 1}),
    ],
)
def test_a_change_to_the_source_outdates_the_results(study, tmp_path, source, due):
    study.checkout = shutil.copytree(study.checkout, tmp_path / "checkout")
    replace_in(min(study.checkout.glob(source)), "\n", "\n\n")
    if due:
        assert "3 fits, none already made" in study.run("--until", "plan").succeeded()
    jobs = study.jobs_due()
    assert jobs | {"plan": 1} == LOCAL_STEPS | due


def test_a_new_version_of_a_library_outdates_the_results(study, tmp_path):
    metadata = tmp_path / "libraries" / "matplotlib-99.dist-info" / "METADATA"
    files.write_text(metadata, "Name: matplotlib\nVersion: 99\n")
    study.variables["PYTHONPATH"] = str(tmp_path / "libraries")
    assert study.jobs_due() == LOCAL_STEPS


def test_deleting_the_cache_and_the_working_files_costs_no_fit_and_no_compile(study, tmp_path):
    shutil.rmtree(study.output / ".raterflow")
    study.variables["RATERFLOW_CACHE"] = str(tmp_path / "empty")
    study.run("--until", "plan").succeeded()
    assert study.jobs_due() | {"plan": 1} == LOCAL_STEPS


def test_clean_removes_only_unused_fits_and_only_what_raterflow_wrote(study):
    up, plain = study.fit_folder("fibrosis", "up"), study.fit_folder("steatosis", "plain")
    (up / "notes.txt").write_text("mine")
    files.write_text(study.output / "fits" / "0123456789abcdef" / "draws.nc", "mine")
    replace_in(study.file, "    steatosis:", "    # steatosis:")
    replace_in(study.file, "[down, up]", "[down]")
    before = contents(study.folder)
    assert (
        study.raterflow("clean", "--dry-run").succeeded().startswith("Would remove 2 unused fits")
    )
    assert contents(study.folder) == before

    assert study.raterflow("clean").succeeded().startswith("Removed 2 unused fits")
    assert not plain.exists()
    assert [path.name for path in up.iterdir()] == ["notes.txt"]
    gone = before.keys() - contents(study.folder).keys()
    assert all(up.name in name or plain.name in name for name in gone)


def test_clean_spares_the_fits_of_another_study_with_the_same_output(study):
    other = study.folder / "other.yaml"
    other.write_text(study.file.read_text() + "seed: 2\n")
    assert clean(other).startswith("Removed 0 unused fits")
    study.file.unlink()
    assert clean(other).startswith("Removed 3 unused fits")
