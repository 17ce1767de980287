"""The study's figures, as SVG and PNG."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from raterflow.figures import continuous, intervals, lean, matrices, predictive, profiles, style
from raterflow.figures.record import Figure
from raterflow.report.scale import scales_of
from raterflow.study.schema import Study

__all__ = ["Figure", "draw_figures"]

KINDS = {
    draw.__name__: draw
    for draw in (
        intervals.icc,
        intervals.conditions,
        intervals.visits,
        profiles.profiles,
        predictive.label_use,
        predictive.predicted_agreement,
        lean.lean,
        intervals.variance,
        intervals.random_replicates,
        matrices.pairwise,
        matrices.confusion,
        matrices.against_consensus,
    )
}


def draw_figures(tables: Mapping[str, pl.DataFrame], study: Study, folder: Path) -> list[Figure]:
    """Draw into `folder` every figure that the tables allow, as <scale>_<kind>.svg and .png."""
    folder.mkdir(parents=True, exist_ok=True)
    records = []
    with style.house_style():
        for scale in scales_of(tables, study):
            kinds = continuous.KINDS if scale.settings.type == "continuous" else KINDS
            for kind, draw in kinds.items():
                if figure := draw(scale):
                    svg, png = (folder / f"{scale.slug}_{kind}.{end}" for end in ("svg", "png"))
                    style.save(figure, svg, png)
                    records.append(Figure(kind, scale.name, svg, png))
    return records
