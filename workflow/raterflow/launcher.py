"""`raterflow run`: Snakemake on the bundled workflow, in the study's folder."""

import argparse
import importlib.util
import logging
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from raterflow import bundle
from raterflow.errors import UserError
from raterflow.pipeline.console import snakemake_filter
from raterflow.study.load import load_study

MOST_DEFAULT_CORES = 16
PROFILES = {"slurm": "slurm", "generic": "cluster_generic"}
"""Each bundled profile, and the executor plugin that it needs."""


def run(study_file: Path, options: Sequence[str]) -> None:
    """Exits as Snakemake does."""
    study = load_study(study_file)  # Snakemake would stumble on bad YAML first, and say less.
    directory = study_file.absolute().parent
    if not os.access(directory, os.W_OK):
        directory = study.output
        directory.mkdir(parents=True, exist_ok=True)

    from snakemake.cli import main

    snakemake_filter.terse = not {"-p", "--printshellcmds"} & set(options)
    logging.getLogger("snakemake.logging").addFilter(
        lambda record: not str(record.msg).startswith("Assuming unrestricted shared")
    )
    main(["--directory", str(directory), *snakemake_arguments(study_file, options)])


def snakemake_arguments(study_file: Path, options: Sequence[str]) -> list[str]:
    parser = argparse.ArgumentParser("raterflow run", add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", action="append", default=[])
    parser.add_argument("--report", nargs="?", const="snakemake-report.html")
    ours, forwarded = parser.parse_known_args(options)
    return [
        *("--snakefile", str(bundle.SNAKEFILE)),
        *("--configfile", str(study_file.absolute())),
        *(part for name in ours.profile for part in ("--profile", _profile(name))),
        *(("--slurm-status-command", "squeue") if _lacks_accounting(ours.profile) else ()),
        *(("--report", str(Path(ours.report).absolute())) if ours.report else ()),
        *(() if ours.profile or _has_parallelism(forwarded) else ("--cores", str(_cores()))),
        # The workflow has a lock that a crash cannot leave behind, and never leaves half a file.
        "--nolock",
        *(() if {"--rerun-incomplete", "--ri"} & set(forwarded) else ("--ignore-incomplete",)),
        *forwarded,
    ]


def _profile(name: str) -> str:
    """One of ours by name, unless the user has a profile of that name."""
    from snakemake.cli import get_profile_dir

    if name not in PROFILES or get_profile_dir(name):
        return name
    if not importlib.util.find_spec(f"snakemake_executor_plugin_{PROFILES[name]}"):
        raise UserError(
            f"The {name} profile needs raterflow's `cluster` extra. "
            'In raterflow\'s source folder, run: pip install ".[cluster]"'
        )
    if name == "slurm" and not shutil.which("sbatch"):
        raise UserError("The slurm profile needs sbatch, and it is not on this machine's PATH.")
    return str(bundle.PROFILES / name)


def _lacks_accounting(profiles: Sequence[str]) -> bool:
    """Snakemake asks sacct after its jobs, and would wait for ever where that is turned off."""
    if "slurm" not in profiles or not shutil.which("sacct"):
        return False
    query = ["sacct", "--noheader", "--allocations", "--starttime=now"]
    return subprocess.run(query, capture_output=True, check=False).returncode != 0


def _has_parallelism(options: Sequence[str]) -> bool:
    flags = ("--cores", "-c", "--jobs", "-j", "--executor", "-e")
    return "SNAKEMAKE_PROFILE" in os.environ or any(option.startswith(flags) for option in options)


def _cores() -> int:
    from snakemake.utils import available_cpu_count

    return min(int(available_cpu_count()), MOST_DEFAULT_CORES)
