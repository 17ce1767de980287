"""Tiny studies, and ways to run the workflow on them as a user would."""

import csv
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from raterflow import bundle, files

RATERFLOW = [sys.executable, "-P", "-m", "raterflow"]
SNAKEMAKE = [sys.executable, "-P", "-m", "snakemake"]
LOCAL_STEPS = {"plan": 1, "agreement": 1, "summarise": 1, "report": 1, "verdict": 1}
TIMEOUT_SECONDS = 600
PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount", "bash", "-ec"]

STUDY = """\
simulated: true
ratings:
  file: ratings.csv
  columns: {item: biopsy, rater: reader}
  scales:
    fibrosis: {column: stage, levels: [0, 1, 2, 3]}
    steatosis: {column: fat, levels: [0, 1, 2]}
  methods: [down, up]
  rater_profiles: false
"""
"""Three fits: fibrosis has bridges, and steatosis has none."""


def simulated_rows():
    chance = random.Random(4)
    rows = []
    for biopsy in range(24):
        scarring, fat = chance.gauss(1.5, 1), chance.gauss(1, 0.8)
        for reader in ("Ada", "Ben", "Cy"):
            stage = min(3, max(0, round(chance.gauss(scarring, 0.5))))
            rows.append(
                {
                    "biopsy": f"b{biopsy}",
                    "reader": reader,
                    "stage": f"{stage}-{stage + 1}"
                    if stage < 3 and chance.random() < 0.2
                    else str(stage),
                    "fat": str(min(2, max(0, round(chance.gauss(fat, 0.5))))),
                }
            )
    return rows


def copy_checkout(folder):
    for name in ("workflow", "stan", "reports", "config", "schemas"):
        shutil.copytree(
            bundle.ROOT / name, folder / name, ignore=shutil.ignore_patterns("results", ".*")
        )
    for path in bundle.ROOT.iterdir():
        if path.is_file() and path.name != ".git":
            shutil.copy2(path, folder)
    return folder


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): files.sha256(path)
        for path in folder.rglob("*")
        if path.is_file()
    }


def replace_in(path, old, new):
    """Edit a file and keep its modification time, as a restore from a backup would."""
    before, text = path.stat(), path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS / 5
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


@contextmanager
def started(command, environment, cwd=None):
    """A process that is killed with all its children, by SIGKILL, when the block ends."""
    with subprocess.Popen(
        command,
        env=os.environ | environment,
        cwd=cwd,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        # A shell's background jobs ignore Ctrl-C, and so would their children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@dataclass
class Outcome:
    status: int
    said: str

    @classmethod
    def of(cls, process):
        said, _ = process.communicate(timeout=TIMEOUT_SECONDS)
        return cls(process.returncode, said)

    def succeeded(self):
        assert self.status == 0, self.said
        return self.said

    def refused(self):
        """What was said, which must be no more than a message."""
        assert self.status == 1, self.said
        assert not re.search("Traceback|Error in rule|RuleException|WorkflowError", self.said), (
            self.said
        )
        return self.said


def call(command, environment, cwd=None):
    with started(command, environment, cwd) as process:
        return Outcome.of(process)


@dataclass
class Study:
    folder: Path
    checkout: Path
    variables: dict = field(default_factory=dict)

    @classmethod
    def create(cls, folder, checkout):
        folder.mkdir(parents=True)
        study = cls(folder, checkout)
        study.file.write_text(STUDY)
        study.write_rows(simulated_rows())
        return study

    def copy_to(self, folder):
        shutil.copytree(self.folder, folder)
        return Study(folder, self.checkout)

    @property
    def file(self):
        return self.folder / "study.yaml"

    @property
    def output(self):
        return self.folder / "results"

    @property
    def environment(self):
        path = [self.variables.get("PYTHONPATH"), str(self.checkout / "workflow")]
        return self.variables | {"PYTHONPATH": os.pathsep.join(filter(None, path))}

    def write_rows(self, rows):
        """Always with an old modification time, which must not hide the change."""
        path = self.folder / "ratings.csv"
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        os.utime(path, (1e9, 1e9))

    def command(self, *options):
        return [*RATERFLOW, "run", str(self.file), *options]

    def raterflow(self, command, *options):
        return call([*RATERFLOW, command, str(self.file), *options], self.environment)

    def run(self, *options):
        shutil.rmtree(self.folder / ".snakemake" / "log", ignore_errors=True)
        return self.raterflow("run", *options)

    def jobs(self):
        """How many jobs of each rule the last run finished, by Snakemake's own log."""
        log = max(self.folder.glob(".snakemake/log/*.log")).read_text()
        rules = re.findall(r"^Finished jobid: \d+ \(Rule: (\w+)\)", log, re.MULTILINE)
        return Counter(rule for rule in rules if rule != "all")

    def jobs_due(self):
        """How many jobs of each rule a run would start now."""
        table = self.run("--dry-run").succeeded().rpartition("Job stats:")[2]
        rows = re.findall(r"^(\w+) +(\d+)$", table, re.MULTILINE)
        return {rule: int(count) for rule, count in rows if rule not in ("all", "total")}

    def fits_due(self):
        """Plan, then count: much quicker than making the fits and the report."""
        self.run("--until", "plan").succeeded()
        due = self.jobs_due()
        assert due["report"] == 1
        return due.get("fit", 0)

    def fit_folder(self, scale, method):
        fits = files.read_json(self.output / "provenance.json")["fits"]
        key = next(fit["key"] for fit in fits if (fit["scale"], fit["method"]) == (scale, method))
        return self.output / "fits" / key

    def tables(self):
        return contents(self.output / "tables")


def can_mount():
    probe = [*PRIVATE_MOUNTS, "mount -t tmpfs none /mnt"]
    return bool(shutil.which("unshare")) and call(probe, {}).status == 0
