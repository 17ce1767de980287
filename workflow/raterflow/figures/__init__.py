"""The study's figures, as SVG and PNG."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure as Drawing

from raterflow.figures import (
    continuous,
    delta,
    intervals,
    lean,
    matrices,
    outcomes,
    predictive,
    profiles,
    slides,
    style,
    trial,
)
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

OF_CHAPTERS = {
    ("slides", "slides"): (slides.overlays, slides.against_readers, slides.learning),
    ("trial", "treatment_effect"): (trial.effects, trial.responders),
    ("plan", "power"): (trial.power,),
    ("delta", "delta"): (
        delta.heterogeneity,
        delta.before_and_after,
        delta.responder_bars,
        delta.thresholds,
        delta.boxes,
    ),
    ("outcomes", "outcomes"): (outcomes.dendrogram,),
}
"""By the chapter, and the table without which it has no such figures."""


def draw_figures(tables: Mapping[str, pl.DataFrame], study: Study, folder: Path) -> list[Figure]:
    """Draw into `folder` every figure that the tables allow, as <scale>_<kind>.svg and .png."""
    folder.mkdir(parents=True, exist_ok=True)
    records = []
    with style.house_style():
        for owner, kind, name, drawing in _drawings(tables, study):
            svg, png = (folder / f"{name}.{end}" for end in ("svg", "png"))
            style.save(drawing, svg, png)
            records.append(Figure(kind, owner, svg, png))
    return records


def _drawings(
    tables: Mapping[str, pl.DataFrame], study: Study
) -> Iterator[tuple[str, str, str, Drawing]]:
    """Each one's scale or chapter, its kind, and the name of its files."""
    for scale in scales_of(tables, study):
        kinds = continuous.KINDS if scale.settings.type == "continuous" else KINDS
        for kind, draw in kinds.items():
            if drawing := draw(scale):
                yield scale.name, kind, f"{scale.slug}_{kind}", drawing
    for (chapter, table), drawers in OF_CHAPTERS.items():
        for drawer in drawers if table in tables else ():
            for drawing in drawer(tables, study):
                yield chapter, drawer.__name__, f"{chapter}_{drawer.__name__}", drawing
    endpoints = study.outcomes.endpoints if study.outcomes else {}
    for number, (name, endpoint) in enumerate(endpoints.items(), 1):
        kind = f"survival-{number}"
        for place, drawing in enumerate(outcomes.survival(tables, name, endpoint.time), 1):
            yield "outcomes", kind, f"outcomes_{kind}-{place}", drawing
