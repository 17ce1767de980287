"""The study's figures, as SVG and PNG."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib.figure
import polars as pl

from raterflow.figures.record import Figure
from raterflow.study.schema import Study

__all__ = ["Figure", "draw_figures"]


def draw_figures(tables: Mapping[str, pl.DataFrame], study: Study, folder: Path) -> list[Figure]:
    """Draw into `folder` every figure that the tables allow."""
    folder.mkdir(parents=True, exist_ok=True)
    records = []
    for number, scale in enumerate(study.ratings.scales):
        rows = tables["reliability"].filter(scale=scale, quantity="icc_inter", raters="new")
        if rows.is_empty():
            continue
        figure = matplotlib.figure.Figure()
        axes = figure.subplots()
        axes.hlines(rows["method"], rows["lower"], rows["upper"])
        record = Figure("icc", scale, folder / f"icc-{number}.svg", folder / f"icc-{number}.png")
        figure.savefig(record.svg)
        figure.savefig(record.png)
        records.append(record)
    return records
