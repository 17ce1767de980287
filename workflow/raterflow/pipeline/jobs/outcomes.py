"""Features against times to events."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from raterflow.outcomes.tables import outcome_tables
from raterflow.pipeline.frames import read_tables, write_tables
from raterflow.pipeline.layout import RunFolder
from raterflow.pipeline.request import Request

WORTH_A_POOL = 50_000


def main(folder: Path, cores: str) -> None:
    run = RunFolder(folder)
    study, frames = Request.read(run).study, read_tables(run.frames)
    assert study.outcomes
    is_large = (
        int(cores) > 1 and frames["features"].height * frames["features"].width > WORTH_A_POOL
    )
    with ProcessPoolExecutor(int(cores), get_context("spawn")) as pool:
        each = partial(pool.map, chunksize=4) if is_large else map
        tables = outcome_tables(frames, study.outcomes, study.interval, each)
    write_tables(tables, run.tables("outcomes"))
