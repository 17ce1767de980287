"""Classical agreement and the checks of the data, which need no fit."""

from pathlib import Path

from raterflow.pipeline.frames import read_frame, write_tables
from raterflow.pipeline.layout import RunFolder
from raterflow.pipeline.request import Request
from raterflow.ratings.agreement import agreement_tables
from raterflow.ratings.checks import run_checks


def main(folder: Path) -> None:
    run = RunFolder(folder)
    ratings, study = read_frame(run.ratings), Request.read(run).study
    tables = agreement_tables(ratings, study) | {"data_checks": run_checks(ratings, study)}
    write_tables(tables, run.tables("agreement"))
