"""From draws to the model's tables."""

from pathlib import Path

from raterflow import files
from raterflow.pipeline.frames import read_frame, write_tables
from raterflow.pipeline.layout import RunFolder
from raterflow.pipeline.request import Request
from raterflow.ratings.families import plan_fits, summarise


def main(folder: Path) -> None:
    run = RunFolder(folder)
    ratings, study = read_frame(run.ratings), Request.read(run).study
    folders = [run.output.fits / fit["key"] for fit in files.read_json(run.plan)]
    fits = list(zip(plan_fits(ratings, study), folders, strict=True))
    write_tables(summarise(ratings, study, fits), run.tables("summarise"))
