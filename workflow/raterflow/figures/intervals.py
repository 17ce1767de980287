"""Figures of estimates with their intervals: ICCs, random replicates, variance components."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from raterflow.figures import style
from raterflow.ratings.recode import PLAIN
from raterflow.report import wording
from raterflow.report.group_tables import groups_of
from raterflow.report.model_tables import components_of, share_of
from raterflow.report.scale import Record, ScaleResults

MAX_GROUPS = 20
_MARKS = {"new": (style.BLUE, "o"), "these": (style.ORANGE, "D")}


def icc(scale: ScaleResults) -> Figure | None:
    methods = scale.methods_in("reliability")
    if not methods:
        return None
    rows = {m: scale.rows("reliability", method=m, rater="").to_dicts() for m in methods}
    return _forest(scale, {"" if m == PLAIN else wording.method_name(m): rows[m] for m in methods})


def random_replicates(scale: ScaleResults) -> Figure | None:
    replicates = scale.rows("random_replicates").sort("replicate").partition_by("replicate")
    if len(replicates) < 2:
        return None
    rows = {f"Replicate {number}": own.to_dicts() for number, own in enumerate(replicates, 1)}
    pooled = scale.rows("reliability", method="random", rater="").to_dicts()
    return _forest(scale, rows | ({"Pooled": pooled} if pooled else {}))


def conditions(scale: ScaleResults) -> Figure | None:
    return _groups(scale, "condition")


def visits(scale: ScaleResults) -> Figure | None:
    return _groups(scale, "visit")


def _groups(scale: ScaleResults, grouping: str) -> Figure | None:
    groups = groups_of(scale, grouping)
    names = style.labels(list(groups)[:MAX_GROUPS], 22)
    return _forest(scale, dict(zip(names, groups.values(), strict=False))) if groups else None


def _forest(scale: ScaleResults, lines: Mapping[str, Sequence[Record]]) -> Figure:
    placed = [(y, row) for y, rows in enumerate(lines.values()) for row in rows]
    quantities = {row["quantity"] for _, row in placed}
    shown = {
        f"icc_{c}": name for c, name in wording.COMPARISONS.items() if f"icc_{c}" in quantities
    }
    placed = [(y, row) for y, row in placed if row["quantity"] in shown]
    kinds = [kind for kind in _MARKS if any(row["raters"] == kind for _, row in placed)]
    height = 1.25 + len(lines) * (0.36 if len(lines) < 12 else 0.17)
    figure, panels = style.panels(len(shown), height, sharey=True)
    start = max(0, min(0.4, (min(row["lower"] for _, row in placed) - 0.02) // 0.1 / 10))
    for axes, (quantity, title) in zip(panels, shown.items(), strict=True):
        for index, kind in enumerate(kinds):
            own = [(y, r) for y, r in placed if (r["quantity"], r["raters"]) == (quantity, kind)]
            ys = [y + 0.3 * (index - (len(kinds) - 1) / 2) for y, _ in own]
            lower, median, upper = (
                [r[key] for _, r in own] for key in ("lower", "median", "upper")
            )
            colour, marker = _MARKS[kind]
            axes.hlines(ys, lower, upper, colour, linewidth=1.6)
            axes.plot(median, ys, marker, color=colour, markersize=4.5, label=wording.RATERS[kind])
        _grade_bands(axes, start)
        axes.set(xlim=(start, 1), ylim=(len(lines) - 0.5, -0.5))
        axes.set_title(title, pad=15)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlabel(f"Latent ICC, median and {scale.interval}")
        axes.set_yticks(range(len(lines)), list(lines))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _grade_bands(axes: Axes, start: float) -> None:
    edges = (start, *wording.GRADE_LIMITS, 1)
    for index, name in enumerate(wording.GRADES):
        left, right = edges[index : index + 2]
        if index % 2:
            axes.axvspan(left, right, color=style.WASH, linewidth=0, zorder=0)
        text = "exc." if name == "excellent" and start < 0.35 else name
        position = axes.get_xaxis_transform()
        axes.text(
            (left + right) / 2, 1.02, text, transform=position, ha="center", size=7, c=style.MUTED
        )


def variance(scale: ScaleResults) -> Figure | None:
    rows = [row for row in components_of(scale) if row["component"] not in ("patient", "item")]
    if not rows:
        return None
    figure, (axes,) = style.panels(1, 0.75 + 0.3 * len(rows))
    ys = range(len(rows))
    share, lower, upper = (
        [r[key] for r in rows] for key in ("share", "share_lower", "share_upper")
    )
    colours = [style.SKY if row["component"] == "cases" else style.RULE for row in rows]
    axes.barh(ys, share, 0.62, color=colours)
    axes.hlines(ys, lower, upper, style.INK, linewidth=1)
    for y, row in enumerate(rows):
        axes.text(1.02, y, share_of(row), va="center")
    axes.set_yticks(ys, [wording.COMPONENTS[row["component"]] for row in rows])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlabel(f"Share of the latent variance, with {scale.interval}")
    return figure
