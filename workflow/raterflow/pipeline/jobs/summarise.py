"""From draws to the model's tables."""

from pathlib import Path

from raterflow.pipeline.fitted import fits_of
from raterflow.pipeline.frames import read_frame, write_tables
from raterflow.pipeline.layout import RunFolder
from raterflow.pipeline.request import Request
from raterflow.ratings.families import summarise


def main(folder: Path) -> None:
    run = RunFolder(folder)
    ratings, study = read_frame(run.ratings), Request.read(run).study
    fits = fits_of(run, study)
    write_tables(summarise(ratings, study, fits), run.tables("summarise"))
