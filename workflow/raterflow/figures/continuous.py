"""Figures of a continuous scale: a forest across models, scatter plots and Bland-Altman plots."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from raterflow.figures import style
from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.report import wording
from raterflow.report.continuous_answer import LIMITS, Continuous, estimate, point, title
from raterflow.report.continuous_tables import QUANTITIES
from raterflow.report.scale import Record, ScaleResults


def forest(scale: ScaleResults) -> Figure | None:
    groups = {q: _lines(scale, q) for q in ("icc_inter", "icc_intra", "ccc", "wscv")}
    if not (groups := {quantity: lines for quantity, lines in groups.items() if lines}):
        return None
    sizes = [len(lines) for lines in groups.values()]
    height = 0.62 + 0.22 * sum(sizes) / len(sizes)
    figure, panels = style.panels(len(groups), height, 1, height_ratios=sizes)
    ends = [row["lower"] for q, lines in groups.items() if q != "wscv" for _, row in lines]
    start = max(-1, min(0.8, (min(ends, default=0) - 0.01) // 0.1 / 10))
    for axes, (quantity, lines) in zip(panels, groups.items(), strict=True):
        for y, (_, row) in enumerate(lines):
            colour, marker = (style.BLUE, "o") if "median" in row else (style.MUTED, "s")
            axes.hlines(y, row["lower"], row["upper"], colour, linewidth=1.6)
            axes.plot(wording.point_of(row), y, marker, color=colour, markersize=4.5)
            axes.text(1.02, y, estimate(row), va="center", transform=axes.get_yaxis_transform())
        axes.set_yticks(range(len(lines)), [name for name, _ in lines])
        axes.set(ylim=(len(lines) - 0.5, -0.5), title=QUANTITIES[quantity])
        axes.grid(axis="x")
        if quantity == "wscv":
            axes.set_xlim(left=0)
            axes.xaxis.set_major_locator(MaxNLocator(5))
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        else:
            axes.set_xlim(start, 1)
    panels[-1].set_xlabel(f"Estimate and {scale.interval}")
    return figure


def _lines(scale: ScaleResults, quantity: str) -> list[tuple[str, Record]]:
    rows = scale.rows("reliability", quantity=quantity, rater="").to_dicts()
    methods = [row["method"] for row in rows]
    lines = [
        (
            title(row["method"]) + f", {row['raters']} raters" * (methods.count(row["method"]) > 1),
            row,
        )
        for row in rows
    ]
    one_way = all(method.startswith("oneway") for method in methods)
    name, classical, method = {
        "icc_inter": ("ICC(1,1)", "icc1", "f") if one_way else ("ICC(2,1)", "icc2", "f"),
        "icc_intra": ("ICC(1,1)", "icc1" * one_way, "f"),
        "ccc": ("Lin's, jackknife", "ccc", "jackknife_z"),
        "wscv": ("one-way", "wscv", "stabilised"),
    }[quantity]
    row = scale.row("classical", quantity=classical, method=method, rater="")
    if lines and row and None not in (row["lower"], row["upper"]):
        lines.append((f"Classical: {name}", row))
    return lines


def scatter(scale: ScaleResults) -> Figure | None:
    if not (pairs := _pairs(scale)):
        return None
    across = min(len(pairs), 3)
    side = min(3.4, style.WIDTH / across)
    figure, panels = style.panels(len(pairs), side, across, width=side * across)
    values = scale.rows("paired_readings").select("value", "versus_value").to_numpy()
    margin = 0.05 * (values.max() - values.min()) or 1
    span = values.min() - margin, values.max() + margin
    for axes, (names, (one, other)) in zip(panels, pairs.items(), strict=True):
        axes.plot(span, span, color=style.MUTED, linewidth=0.9)
        _points(axes, other, one)
        label, versus = _labels(names)
        axes.set(xlim=span, ylim=span, xlabel=versus, ylabel=label, aspect="equal")
    return figure


def bland_altman(scale: ScaleResults) -> Figure | None:
    if not (pairs := _pairs(scale)):
        return None
    height = 3.2 if len(pairs) == 1 else 2.5
    figure, panels = style.panels(len(pairs), height, min(len(pairs), 3), sharey=True)
    for axes, (names, (one, other)) in zip(panels, pairs.items(), strict=True):
        axes.axhline(0, color=style.RULE, linewidth=0.9)
        _points(axes, (one + other) / 2, one - other)
        found = Continuous(scale).differences(*names)
        for row in (found[quantity] for quantity in LIMITS if quantity in found):
            is_bias, y = row["quantity"] == "bias", wording.point_of(row)
            colour = style.INK if is_bias else style.ORANGE
            axes.axhline(y, color=colour, linewidth=1, linestyle="-" if is_bias else "--")
            if None not in (row["lower"], row["upper"]):
                axes.axhspan(row["lower"], row["upper"], color=colour, alpha=0.1, linewidth=0)
            # Above, on and below their lines, the labels stay apart however close those are.
            side = {"bias": "center", "lower_limit": "top", "upper_limit": "bottom"}
            shift = {"bias": 0, "lower_limit": -3, "upper_limit": 3}[row["quantity"]]
            axes.annotate(
                point(row),
                (1, y),
                (3, shift),
                axes.get_yaxis_transform(),
                "offset points",
                va=side[row["quantity"]],
                color=colour,
                size=8,
            )
        axes.use_sticky_edges = False
        axes.set(title=" − ".join(_labels(names)), xlabel="Mean of the two")
    for axes in panels[::3]:
        axes.set_ylabel("Difference")
    return figure


def _pairs(scale: ScaleResults) -> dict[tuple[str, str], Floats]:
    parts = scale.rows("paired_readings").partition_by("rater", "versus")
    return {
        part.select("rater", "versus").row(0): part.select(pl.col("^.*value$")).to_numpy().T
        for part in parts
    }


def _labels(names: tuple[str, str]) -> list[str]:
    return style.labels(names, 12) if names[0] else ["One reading", "Another"]


def _points(axes: Axes, x: Floats, y: Floats) -> None:
    size, alpha = (4.5, 0.8) if len(x) < 60 else (3, 0.45)
    axes.plot(x, y, "o", color=style.BLUE, markersize=size, alpha=alpha, markeredgewidth=0)
    axes.spines["left"].set_visible(True)
    axes.tick_params(axis="y", labelcolor=style.MUTED)
    axes.locator_params(nbins=5)


KINDS = {draw.__name__: draw for draw in (forest, scatter, bland_altman)}
