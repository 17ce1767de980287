"""A run's fits, each with its folder."""

from pathlib import Path

from raterflow import files
from raterflow.pipeline.frames import read_frame, read_tables
from raterflow.pipeline.layout import RunFolder
from raterflow.ratings.families import plan_fits
from raterflow.ratings.ordinal.plan import PlannedFit
from raterflow.study.schema import Study


def fits_of(run: RunFolder, study: Study) -> list[tuple[PlannedFit, Path]]:
    planned = plan_fits(read_frame(run.ratings), study, read_tables(run.frames).get("patients"))
    folders = [run.output.fits / fit["key"] for fit in files.read_json(run.plan)]
    return list(zip(planned, folders, strict=True))
