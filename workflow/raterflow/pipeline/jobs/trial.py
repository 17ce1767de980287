"""A trial's effects, endpoints and DELTA scores, and the plans for the next study."""

from pathlib import Path

from raterflow.pipeline.fitted import fits_of
from raterflow.pipeline.frames import read_frame, read_tables, write_tables
from raterflow.pipeline.layout import RunFolder
from raterflow.pipeline.request import Request
from raterflow.ratings.ordinal.summary.stored import treatments
from raterflow.trial.tables import trial_tables


def main(folder: Path) -> None:
    run = RunFolder(folder)
    study = Request.read(run).study
    assert study.trial
    fitted = treatments(fits_of(run, study))
    tables = trial_tables(
        read_frame(run.ratings), read_tables(run.frames), fitted, study, study.trial
    )
    write_tables(tables, run.tables("trial"))
