"""The `raterflow` command. Each subcommand imports only what it needs."""

import argparse
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from raterflow import __version__
from raterflow.pipeline.console import INTERRUPTED, explained, say

RUN_HELP = """\
Options after the study file go to Snakemake. The most useful:
  --cores N        how many cores to use (default: all, up to 16)
  --dry-run        say what would run
  --profile NAME   run the fits on a cluster: slurm, generic, or a profile of your own
  --verbose        show all that Snakemake says
"""


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(_study_first(sys.argv[1:] if arguments is None else arguments))
    try:
        with explained():
            options.command(options)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _study_first(arguments: Sequence[str]) -> list[str]:
    """`run --cores 2 study.yaml` as `run study.yaml --cores 2`."""
    arguments = list(arguments)
    if arguments[:1] == ["run"]:
        for position, (before, word) in enumerate(pairwise(arguments), start=1):
            if word.endswith((".yaml", ".yml")) and "--profile" not in (before, word[:9]):
                arguments.insert(1, arguments.pop(position))
                break
    return arguments


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "raterflow", description="How far can raters' scores be trusted?"
    )
    parser.add_argument("--version", action="version", version=f"raterflow {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="write a study file for a table of ratings")
    init.add_argument("file", type=Path, help="the table of ratings")
    init.set_defaults(command=_init)

    check = commands.add_parser("check", help="validate a study and describe it; fits nothing")
    check.set_defaults(command=_check)

    run = commands.add_parser(
        "run",
        help="fit what has changed, and write the tables, figures and report",
        epilog=RUN_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    run.set_defaults(command=_run)

    setup = commands.add_parser("setup", help="install CmdStan and compile, ahead of offline use")
    setup.set_defaults(command=_setup)

    clean = commands.add_parser("clean", help="remove the fits that a study no longer uses")
    clean.add_argument("-n", "--dry-run", action="store_true", help="only say what would go")
    clean.set_defaults(command=_clean)

    for command in (check, run, clean):
        command.add_argument("study", type=Path, help="the study file, such as study.yaml")
    forwarded = run.add_argument("options", nargs=argparse.REMAINDER, help="Snakemake's options")
    forwarded.required = False
    return parser


def _init(options: argparse.Namespace) -> None:
    from raterflow.study.init import init_study

    init_study(options.file)


def _check(options: argparse.Namespace) -> None:
    from raterflow.study.check import check_study

    check_study(options.study)


def _run(options: argparse.Namespace) -> None:
    from raterflow.launcher import run

    run(options.study, options.options)


def _setup(_: argparse.Namespace) -> None:
    from raterflow.toolchain.compile import executable_for, programs, require_working

    for program in programs():
        executable = executable_for(program, say)
        require_working(executable)
        print(f"The {program} model is ready: {executable}")


def _clean(options: argparse.Namespace) -> None:
    from raterflow.pipeline.clean import clean

    print(clean(options.study, options.dry_run))
