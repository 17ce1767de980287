import os
import shutil
from pathlib import Path

import pytest
from workflow.harness import LOCAL_STEPS, Study, call

from raterflow import files

pytestmark = pytest.mark.cluster

FAIL_ONCE = """\
import os, sys

if sys.orig_argv[2:5] == ["-m", "raterflow.pipeline", "fit"]:
    try:
        os.mkdir(os.environ["FAILED"])
        os._exit(137)
    except FileExistsError:
        pass
"""


def test_slurm_gives_the_tables_of_a_local_run(finished, tmp_path):
    """One fit's first job dies, as it would out of memory. The cluster has no network."""
    assert os.geteuid() == 0, "SLURM needs root: run `sudo make test-cluster`"
    study = Study.create(tmp_path / "on the cluster", finished.checkout)
    files.write_text(tmp_path / "hook" / "sitecustomize.py", FAIL_ONCE)
    study.variables = {"PYTHONPATH": str(tmp_path / "hook"), "FAILED": str(tmp_path / "failed")}
    script = Path(__file__).with_name("with_slurm.sh")
    command = ["bash", script, tmp_path, *study.command("--profile", "slurm")]
    assert "fibrosis, up: back from the cluster" in call(command, study.environment).succeeded()

    assert study.tables() == finished.tables()
    assert study.jobs() == LOCAL_STEPS | {"fit": 3}
    jobs = (tmp_path / "jobs.txt").read_text()
    assert (jobs.count("JobState=COMPLETED"), jobs.count("JobState=FAILED")) == (3, 1)
    assert (jobs.count("TimeLimit=31 "), jobs.count("TimeLimit=62 ")) == (3, 1)
    assert (jobs.count("mem=1514M"), jobs.count("mem=3028M")) == (3, 1)


def test_a_generic_submit_command_gives_the_tables_of_a_local_run(study, finished, tmp_path):
    shutil.rmtree(study.fit_folder("fibrosis", "up"))
    submit = tmp_path / "submit"
    submit.write_text(f'#!/bin/sh\necho "$1 $2" >> "{tmp_path}/jobs"\nsh "$3" >&2\necho 1\n')
    submit.chmod(0o755)
    study.run(
        *("--profile", "generic", "--seconds-between-status-checks", "1"),
        *("--cluster-generic-submit-cmd", f"{submit} {{threads}} {{resources.mem_mb}}"),
    ).succeeded()
    assert (tmp_path / "jobs").read_text() == "1 1514\n"
    assert study.tables() == finished.tables()
