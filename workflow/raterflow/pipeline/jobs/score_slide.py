"""Score one slide, or a few small ones. Each is stored as soon as it is done."""

import time
from pathlib import Path

from raterflow import files
from raterflow.pipeline import fits
from raterflow.pipeline.console import say
from raterflow.pipeline.layout import RunFolder
from raterflow.pipeline.request import Request
from raterflow.pipeline.slide_work import SCORE
from raterflow.slides.orders import ScoringOrder, require_unchanged
from raterflow.slides.scoring.job import score


def main(folder: Path, key: str, cores: str) -> None:
    run, started = RunFolder(folder), time.monotonic()
    job, provenance = files.read_json(run.slide_jobs)[key], Request.read(run).provenance
    for slide in job["slides"]:
        if not fits.is_sound(place := run.output.slide_cache / slide):
            order = ScoringOrder.model_validate(files.read_json(run.slide_order(slide))["order"])
            with files.scratch_folder(without="") as scratch:
                score(order, Path(scratch), int(cores))
                require_unchanged([order.source])
                fits.store(Path(scratch), place, provenance)
    say(f"{job['label']}: scored ({time.monotonic() - started:.0f} s)")
    files.write_text(run.slide_job_done(SCORE, key), "")
