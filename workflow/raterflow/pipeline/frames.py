"""Tables on their way from one job to the next, at full precision."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from raterflow import files


def write_tables(tables: Mapping[str, pl.DataFrame], folder: Path) -> None:
    files.remove(folder)
    with files.atomic(folder) as partial:
        partial.mkdir()
        for position, (name, frame) in enumerate(tables.items()):
            frame.write_parquet(partial / f"{position:03}-{name}.parquet")


def read_tables(folder: Path) -> dict[str, pl.DataFrame]:
    paths = sorted(folder.glob("*.parquet"))
    return {path.stem.partition("-")[2]: read_frame(path) for path in paths}


def read_frame(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path.read_bytes())
