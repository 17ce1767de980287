"""Installed copies, Snakemake's own tools, and the Python API."""

import shutil
import sys

import polars as pl
import pytest
from workflow.harness import (
    PRIVATE_MOUNTS,
    SNAKEMAKE,
    call,
    can_mount,
    contents,
    replace_in,
)

import raterflow
from raterflow.errors import UserError

PIP_INSTALL = [
    sys.executable,
    "-m",
    "pip",
    "install",
    "--no-deps",
    "--no-index",
    "--no-build-isolation",
]


@pytest.fixture(scope="module")
def installed(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, checkout], {}
    ).succeeded()
    call([*PIP_INSTALL, "--target", folder / "my packages", *folder.glob("*.whl")], {}).succeeded()
    return folder / "my packages"


def test_a_read_only_wheel_runs_a_study_in_a_folder_with_a_space(installed, study, finished):
    shutil.rmtree(study.fit_folder("steatosis", "plain"))
    before = contents(installed)
    command = [installed / "bin" / "raterflow", "run", "study.yaml"]
    if can_mount():
        command = [*PRIVATE_MOUNTS, 'mount --bind -o ro "$0" "$0"; exec "$@"', installed, *command]
    call(command, {"PYTHONPATH": str(installed)}, study.folder).succeeded()
    assert (
        str(installed / "raterflow" / "_bundle")
        in max(study.folder.glob(".snakemake/log/*")).read_text()
    )
    assert study.jobs()["fit"] == 1
    assert study.tables() == finished.tables()
    assert contents(installed) == before


def test_a_git_url_installs_the_same_files_as_the_wheel(checkout, installed, tmp_path):
    source = shutil.copytree(checkout, tmp_path / "source")
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "commit.gpgsign=false",
    ]
    for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        call([*git, *step], {}, source).succeeded()
    call(
        [*PIP_INSTALL, "--no-compile", "--target", tmp_path / "packages", f"git+{source.as_uri()}"],
        {},
    ).succeeded()
    from_wheel = contents(installed / "raterflow")
    assert contents(tmp_path / "packages" / "raterflow") == {
        name: digest for name, digest in from_wheel.items() if "__pycache__" not in name
    }
    assert "_bundle/workflow/profiles/slurm/config.yaml" in from_wheel


def test_snakemake_itself_draws_the_graph_and_writes_its_report(study, tmp_path):
    snakemake = [
        *SNAKEMAKE,
        "--snakefile",
        study.checkout / "Snakefile",
        "--configfile",
        study.file,
    ]
    graph = call([*snakemake, "--dag"], study.environment, tmp_path).succeeded()
    assert graph.count('label = "fit') == 3
    assert "dashed" in next(line for line in graph.splitlines() if 'label = "report"' in line)
    call([*snakemake, "--report", "workflow.html"], study.environment, tmp_path).succeeded()
    page = (tmp_path / "workflow.html").read_text()
    assert "reliability.csv" in page
    assert "fibrosis_icc.svg" in page


def test_as_a_module_it_brings_a_table_up_to_date_for_another_rule(study, tmp_path):
    replace_in(study.file, "[down, up]", "[up]")
    (tmp_path / "Snakefile").write_text(f"""\
module raterflow:
    snakefile: {str(study.checkout / "Snakefile")!r}
    config: {{"study": "moved study/study.yaml"}}

use rule * from raterflow as raterflow_*

rule mine:
    input: "moved study/results/tables/reliability.csv"
    output: "mine.csv"
    shell: "cp {{input:q}} {{output}}"
""")
    said = call([*SNAKEMAKE, "--cores", "2", "mine.csv"], study.environment, tmp_path).succeeded()
    assert set(pl.read_csv(tmp_path / "mine.csv")["method"]) == {"up", "plain"}
    assert "rule raterflow_fit" not in said


def test_starting_the_workflow_imports_nothing_heavy():
    code = "import sys, raterflow.launcher, raterflow.pipeline.session; print(*sys.modules)"
    modules = call([sys.executable, "-c", code], {}).succeeded().split()
    assert not {"polars", "pandas", "numpy", "matplotlib", "rattler"} & set(modules)


def test_the_api_opens_tables_and_draws(finished):
    results = raterflow.open_results(finished.file)
    assert results.tables == raterflow.open_results(finished.output).tables
    assert {f"{name}.csv" for name in results.tables} == finished.tables().keys()
    assert "1–2" in results.table("counts")["label"]
    assert results.fits["method"].to_list() == ["down", "up", "plain"]
    row = results.table("reliability").filter(
        scale="fibrosis", method="up", quantity="icc_inter", raters="new", visit=""
    )
    draws = results.draws("fibrosis", "up").posterior
    assert float(draws["icc_inter_new"].median()) == pytest.approx(row["median"].item(), rel=1e-5)
    by_name = draws["rater_effect"].sel(rater="Ben").to_numpy()
    assert (
        by_name == draws["slot_effect"].swap_dims(slot="slot_rater").sel(slot_rater="Ben")
    ).all()
    with pytest.raises(UserError, match="fibrosis, down; fibrosis, up"):
        results.draws(method="mixture")
    with pytest.raises(UserError, match="Run the study first"):
        raterflow.open_results(finished.checkout)
