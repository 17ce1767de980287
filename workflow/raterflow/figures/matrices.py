"""Classical agreement as pictures: the pairwise heat map and confusion matrices."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from raterflow.figures import style
from raterflow.report import wording
from raterflow.report.agreement_tables import pairs_of
from raterflow.report.scale import ScaleResults

MAX_RATERS = 30
MAX_CATEGORIES = 25
_MAX_NUMBERED = 12
_MAX_COMPARED = 4
_SHADES = colormaps["Blues"].with_extremes(bad="#e4e4e4")


def pairwise(scale: ScaleResults) -> Figure | None:
    between, own = (
        pairs_of(scale, comparison).filter(coefficient="cohen", weights=scale.weights)
        for comparison in wording.COMPARISONS
    )
    if between.is_empty():
        return None
    swapped = between.with_columns(rater="versus", versus="rater")
    cells = pl.concat([between, swapped, own.with_columns(versus="rater")])
    shared = cells.group_by("rater").agg(pl.sum("n")).sort("n", "rater", descending=[True, False])
    raters = wording.naturally(shared["rater"][:MAX_RATERS])
    place = {rater: index for index, rater in enumerate(raters)}
    cells = cells.filter(pl.col("rater").is_in(raters), pl.col("versus").is_in(raters))
    kappas = np.full((len(raters), len(raters)), np.nan)
    for rater, versus, kappa in cells.select("rater", "versus", "estimate").rows():
        kappas[place[rater], place[versus]] = kappa
    height = min(1.9 + 0.28 * len(raters), 6.2)
    figure, (axes,) = style.panels(1, height)
    mesh = _heat_map(axes, kappas, raters, wording.decimal, upright=12 * height)
    _colour_bar(axes, mesh, label=scale.kappa_name, extend="min" if (kappas < 0).any() else None)
    return figure


def confusion(scale: ScaleResults) -> Figure | None:
    pooled = scale.rows("confusion", method=scale.recoding, rater="")
    sides = {"inter": ("One rater", "Another rater"), "intra": ("One read", "The re-read")}
    return _confusions(
        {
            (title, *sides[comparison]): pooled.filter(comparison=comparison)
            for comparison, title in wording.COMPARISONS.items()
        }
    )


def against_consensus(scale: ScaleResults) -> Figure | None:
    compared = scale.rows("consensus_agreement").filter(pl.col("role") != "reader")
    cells = scale.rows("confusion", method=scale.recoding, comparison="consensus")
    return _confusions(
        {
            (rater, "Its rating", "Readers' consensus"): cells.filter(rater=rater)
            for rater in wording.naturally(compared["rater"])[:_MAX_COMPARED]
        }
    )


def _confusions(matrices: Mapping[tuple[str, str, str], pl.DataFrame]) -> Figure | None:
    matrices = {names: cells for names, cells in matrices.items() if cells["count"].sum() > 0}
    size = max((cells["row"].n_unique() for cells in matrices.values()), default=0)
    if not 0 < size <= MAX_CATEGORIES:
        return None
    figure, panels = style.panels(len(matrices), min(2.2 + 0.15 * size, 3.8))
    titles = style.labels([title for title, _, _ in matrices], 24)
    for axes, title, ((_, down, across), cells) in zip(
        panels, titles, matrices.items(), strict=True
    ):
        cells = cells.sort("row", "column")
        labels = cells.unique("row", maintain_order=True)["row_label"].to_list()
        shares = cells.select(pl.col("count") / pl.sum("count").over("row")).to_numpy()
        mesh = _heat_map(axes, shares.reshape(size, size), labels, _whole_percent, upright=30)
        axes.set(title=title, ylabel=down, xlabel=across)
    if size > _MAX_NUMBERED:
        _colour_bar(axes, mesh, label="Share of the row", format=PercentFormatter(1))
    return figure


def _colour_bar(axes: Axes, mesh: QuadMesh, **options: Any) -> None:
    bar = axes.figure.colorbar(mesh, axes.inset_axes((1.05, 0, 0.04, 1)), **options)
    bar.ax.spines[:].set_visible(False)


def _whole_percent(share: float) -> str:
    return f"{share * 100:.0f}" if share >= 0.005 else ""


def _heat_map(
    axes: Axes,
    values: NDArray[np.float64],
    names: Sequence[str],
    show: Callable[[float], str],
    upright: float,
) -> QuadMesh:
    """Shade values from 0 to 1. Column labels lean once a row of them has `upright` letters."""
    size = len(names)
    edges = np.arange(size + 1) - 0.5
    mesh = axes.pcolormesh(
        edges, edges, values, cmap=_SHADES, vmin=0, vmax=1, edgecolor="white", linewidth=0.6
    )
    labels = style.labels(names, 18)
    font = 9 if size <= 7 else 8 if size <= _MAX_NUMBERED else 6.5
    axes.set_yticks(range(size), labels, size=font)
    if max(map(len, labels)) * size <= upright:
        axes.set_xticks(range(size), labels, size=font)
    else:
        turn = 45 if size <= _MAX_NUMBERED else 90
        axes.set_xticks(range(size), labels, size=font, rotation=turn, rotation_mode="xtick")
    axes.set(aspect="equal", ylim=(size - 0.5, -0.5))
    axes.tick_params(length=0, labelcolor=style.INK)
    axes.spines[:].set_visible(False)
    if size <= _MAX_NUMBERED:
        for (row, column), value in np.ndenumerate(values):
            if not np.isnan(value) and (text := show(float(value))):
                ink = "white" if value > 0.7 else "black"
                axes.text(column, row, text, ha="center", va="center", size=font - 0.5, color=ink)
        for text_artist in axes.texts:
            text_artist.set_in_layout(False)
    return mesh
