"""After each fault the next run gives the right tables, or the message says what to do."""

import os
import re
import shutil
import signal
from contextlib import ExitStack, suppress

import psutil
import pytest
from workflow.harness import (
    LOCAL_STEPS,
    PRIVATE_MOUNTS,
    Outcome,
    call,
    can_mount,
    contents,
    simulated_rows,
    started,
    wait_for,
)
from workflow.stand_ins import channel

import raterflow
from raterflow import files
from raterflow.pipeline import fits
from raterflow.pipeline.layout import Output
from raterflow.pipeline.locking import lock

DIE_BEFORE_RENAMING = """\
import os, signal, sys

def hook(event, arguments):
    if event == "os.rename" and os.fspath(arguments[1]).endswith(os.environ["DIE_AT"]):
        os.killpg(0, signal.SIGKILL)

sys.addaudithook(hook)
"""


def is_sampling(process):
    with suppress(psutil.Error):
        children = psutil.Process(process.pid).children(recursive=True)
        return any("method=sample" in child.cmdline() for child in children)
    return False


def test_kills_while_sampling_and_writing_lose_no_finished_fit(study, finished, tmp_path):
    lost = study.fit_folder("steatosis", "plain")
    shutil.rmtree(lost)
    others = contents(study.output / "fits")
    with started(study.command("--cores", "1"), study.environment) as process:
        wait_for(lambda: is_sampling(process))
    assert not fits.is_sound(lost)

    files.write_text(tmp_path / "hook" / "sitecustomize.py", DIE_BEFORE_RENAMING)
    study.variables = {"PYTHONPATH": str(tmp_path / "hook"), "DIE_AT": f"{lost.name}/draws.nc"}
    assert study.run().status == -signal.SIGKILL
    assert (lost / "diagnostics.json").exists()
    assert not fits.is_sound(lost)

    study.variables["DIE_AT"] = "results/tables/agreement.csv"
    assert study.run().status == -signal.SIGKILL
    assert study.jobs()["fit"] == 1
    assert not (study.output / "report.html").exists()

    study.variables = {}
    study.run().succeeded()
    assert study.jobs() == LOCAL_STEPS
    assert study.tables() == finished.tables()
    assert others.items() <= contents(study.output / "fits").items()
    assert not list(study.output.rglob(f"{files.PARTIAL_PREFIX}*"))


def test_ctrl_c_stops_with_one_line(study):
    shutil.rmtree(study.fit_folder("steatosis", "plain"))
    with started(study.command("--cores", "1"), study.environment) as process:
        wait_for(lambda: is_sampling(process))
        os.killpg(process.pid, signal.SIGINT)
        assert "Stopped. Finished fits are kept" in Outcome.of(process).refused()


def test_a_full_disk_says_so_and_keeps_the_finished_fits(study, tmp_path):
    if not can_mount():
        pytest.skip("a small disk needs a private mount namespace")
    shutil.rmtree(study.fit_folder("steatosis", "plain"))
    before = contents(study.output / "fits")
    saved = study.output.rename(tmp_path / "saved")
    study.output.mkdir()
    script = """
        saved=$1 output=$2; shift 2
        mount -t tmpfs -o size=$(($(du -sk "$saved" | cut -f1) + 500))k none "$output"
        cp -a "$saved/." "$output"
        status=0; "$@" || status=$?
        rm -r "$saved"; cp -a "$output" "$saved"; exit $status
    """
    command = [*PRIVATE_MOUNTS, script, "-", saved, study.output, *study.command()]
    said = call(command, study.environment).refused()
    assert said.endswith("and run again: finished fits are kept.\n")
    assert "No space is left" in said
    saved.replace(study.output)
    assert contents(study.output / "fits") == before
    assert study.fits_due() == 1


def test_two_studies_start_at_once_on_an_empty_cache(finished, executable, tmp_path):
    """They share one install and one compile, mend their damaged fits, and agree at any cores."""
    compiles = tmp_path / "compiles"
    pair = {cores: finished.copy_to(tmp_path / f"on {cores}, cores") for cores in ("1", "4")}
    draws = pair["1"].fit_folder("fibrosis", "up") / "draws.nc"
    draws.write_bytes(draws.read_bytes()[:-1] + b"?")
    (pair["4"].fit_folder("fibrosis", "up") / "provenance.json").write_text('{"format_')
    recipe = f"echo >> '{compiles}'; sleep 2; cp '{executable}' $@"
    with channel(recipe) as source, ExitStack() as stack:
        variables = {"RATERFLOW_CACHE": str(tmp_path / "cache"), "RATERFLOW_CHANNEL": source.url}
        processes = [
            stack.enter_context(
                started(
                    study.command("--cores", cores), study.environment | variables | {"CMDSTAN": ""}
                )
            )
            for cores, study in pair.items()
        ]
        for process in processes:
            assert "fibrosis, up: the stored fit is damaged" in Outcome.of(process).succeeded()
    assert source.downloads == 1
    assert compiles.read_text() == "\n"
    for study in pair.values():
        assert study.jobs() == LOCAL_STEPS | {"compile": 1, "fit": 1}
        assert study.tables() == finished.tables()


def test_a_second_run_of_one_study_is_turned_away(study):
    with lock(Output(study.output)):
        assert "Another run is writing to" in study.run().refused()


def test_a_fit_that_did_not_converge_fails_every_run_and_spoils_nothing_else(study, tmp_path):
    folder = study.fit_folder("fibrosis", "up")
    diagnostics = files.read_json(folder / "diagnostics.json")
    failed = diagnostics | {"converged": False, "problems": ["the chains disagree"]}
    files.write_json(tmp_path / "fit" / "diagnostics.json", failed)
    shutil.copy(folder / "draws.nc", tmp_path / "fit")
    fits.store(tmp_path / "fit", folder, files.read_json(fits.seal(folder)))
    shutil.rmtree(study.output / ".raterflow")

    for jobs in (LOCAL_STEPS.keys() - {"verdict"}, set()):
        said = study.run().refused()
        assert study.jobs().keys() == jobs
        assert "1 fit did not converge" in said
        assert re.search("fibrosis, up: .*the chains disagree", said)
        assert said.endswith(f"The report is {study.output / 'report.html'}\n")
    methods = raterflow.open_results(study.file).table("reliability")["method"]
    assert set(methods) == {"down", "plain"}


def test_bad_ratings_stop_the_run_with_only_the_message(new_study, tmp_path):
    rows = simulated_rows()
    rows[3]["stage"], rows[9]["fat"] = "99", "lots"
    new_study.write_rows(rows)
    said = new_study.run().refused()
    assert said == new_study.raterflow("check").refused()
    assert "99" in said
    assert "lots" in said
    assert not (tmp_path / "cache").exists()


def test_a_study_with_nothing_to_fit_installs_and_compiles_nothing(new_study, tmp_path):
    new_study.write_rows([row | {"stage": "1", "fat": "0"} for row in simulated_rows()[:6]])
    new_study.file.write_text(new_study.file.read_text() + "output: .\n")
    files.write_text(new_study.folder / "figures" / "mine.png", "mine")
    before = contents(new_study.folder)
    assert "no model to fit" in new_study.run().succeeded()
    assert new_study.jobs() == LOCAL_STEPS
    assert (new_study.folder / "report.html").exists()
    assert before.items() <= contents(new_study.folder).items()
    assert not (tmp_path / "cache").exists()


def test_a_users_own_report_is_never_replaced(new_study):
    files.write_text(new_study.output / "report.html", "mine")
    assert "did not write" in new_study.run().refused()
    assert (new_study.output / "report.html").read_text() == "mine"
