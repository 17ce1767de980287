"""Every rater's profile in one figure."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from raterflow.figures import style
from raterflow.report.rater_tables import TRAITS, notable_raters, series
from raterflow.report.scale import ScaleResults

MAX_RATERS = 15
_MAX_BOUNDARIES = 4
_MAX_DRIFTS = 2
_TYPICAL = {"severity": 0, "noise": 1, "lean": 0.5, "boundary": 0, "drift": 0}
_ENDS = {
    "severity": "← lower stages | higher →",
    "noise": "← steadier | noisier →",
    "repeatability": "own intra-rater ICC",
    "bridge_rate": "bridges among ratings",
    "lean": "← means higher | lower →",
    "boundary": "← sooner | later →",
}


def profiles(scale: ScaleResults) -> Figure | None:
    raters = notable_raters(scale, MAX_RATERS)
    if len(raters) < 2:
        return None
    frame = scale.rows("raters").filter(pl.col("rater").is_in(raters))
    frame = frame.with_columns(y=pl.col("rater").replace_strict(raters, range(len(raters))))
    traits = {quantity: name for quantity, name in TRAITS.items() if quantity in frame["quantity"]}
    bridging = {q: traits.pop(q) for q in ("bridge_rate", "lean") if q in traits}
    cuts = series(scale, "boundary", _MAX_BOUNDARIES)
    drifts = series(scale, "drift", _MAX_DRIFTS)
    lines = [
        traits,
        {quantity: _boundary_title(label) for quantity, label in cuts.items()},
        bridging | dict.fromkeys(drifts, "Drift"),
    ]
    lines = [line for line in lines if line]
    if sum(map(len, lines)) <= 4:
        lines = [{quantity: title for line in lines for quantity, title in line.items()}]
    ends = _ENDS | dict(zip(drifts, style.labels([*drifts.values()], 28), strict=True))

    figure = style.blank(len(lines) * (0.95 + 0.15 * len(raters)))
    rows = figure.add_gridspec(len(lines), hspace=0.08)
    for row, line in enumerate(lines):
        grid = rows[row].subgridspec(1, len(line))
        for column, (quantity, title) in enumerate(line.items()):
            axes, kind = figure.add_subplot(grid[column]), quantity.rstrip("_0123456789")
            _draw(axes, frame.filter(quantity=quantity), kind)
            if kind == "boundary":
                every = frame.filter(pl.col("quantity").is_in(list(cuts)))
                reach = (
                    1.08 * every.select(pl.max_horizontal("upper", -pl.col("lower")).max()).item()
                )
                axes.set_xlim(-reach, reach)
            axes.set(title=title, ylim=(len(raters) - 0.4, -0.6), yticks=[])
            axes.set_xlabel(ends.get(quantity) or ends[kind], size=8)
            if column == 0:
                axes.set_yticks(range(len(raters)), style.labels(raters))
    return figure


def _boundary_title(label: str) -> str:
    if len(label) <= len("F0|F1"):
        return f"Boundary {label}"
    return "|\n".join(style.labels([level], 10)[0] for level in label.split("|", 1))


def _draw(axes: Axes, rows: pl.DataFrame, kind: str) -> None:
    axes.hlines(rows["y"], 0, 1, style.WASH, transform=axes.get_yaxis_transform(), zorder=0)
    for stands_out, colour, marker in ((False, style.BLUE, "o"), (True, style.ORANGE, "D")):
        own = rows.filter(stands_out=stands_out)
        axes.hlines(own["y"], own["lower"], own["upper"], colour, linewidth=1.6)
        axes.plot(own["median"], own["y"], marker, color=colour, markersize=4 + stands_out)
    if kind in _TYPICAL:
        axes.axvline(_TYPICAL[kind], color=style.RULE, linewidth=0.8, zorder=1)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(
        PercentFormatter(1, 0)
        if kind == "bridge_rate"
        else lambda x, _: f"{round(x, 9):zg}".replace("-", "−")
    )
    axes.tick_params(axis="x", labelsize=8)
    if kind == "lean":
        axes.set_xlim(0, 1)
