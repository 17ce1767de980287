"""Posterior predictive checks: what raters did, beside what the model says they would do."""

import polars as pl
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from raterflow.figures import style
from raterflow.report import wording
from raterflow.report.check_tables import predictions_of
from raterflow.report.scale import ScaleResults

MAX_PANELS = 8
MAX_RATERS = 20
_MAX_TICKS = 13
_MARKS = {"": (style.BLUE, "o"), "by_rater": (style.ORANGE, "D")}
_AGREEMENTS = {
    "agreement_with_others": "With other raters",
    "agreement_with_self": "With their own re-read",
}


def label_use(scale: ScaleResults) -> Figure | None:
    frame = predictions_of(scale).filter(statistic="label")
    if frame.is_empty():
        return None
    raters = _worst_fitted(frame, MAX_PANELS)
    labels = frame["label"].unique(maintain_order=True).to_list()
    frame = frame.with_columns(x=pl.col("label").replace_strict(labels, range(len(labels))))
    variants = frame["variant"].unique().sort()
    step = -(-len(labels) // _MAX_TICKS)
    ticks = style.labels(labels[::step], 15)
    turn = 90 if max(map(len, ticks)) * len(ticks) > 40 else 0
    across = 4 if len(raters) > 4 and sum(map(len, ticks)) <= 7 else 2
    height = (1.55 if len(raters) > across else 2.1) + 0.5 * bool(turn)
    figure, panels = style.panels(len(raters), height, across, sharey=True)
    keys: dict[str, Artist] = {}
    for axes, rater, name in zip(panels, raters, style.labels(raters, 30), strict=True):
        own = frame.filter(rater=rater)
        seen = own.unique("x", maintain_order=True)
        keys["Observed"] = axes.bar(seen["x"], seen["observed"], 0.8, color=style.RULE)[0]
        for index, variant in enumerate(variants):
            rows, (colour, marker) = own.filter(variant=variant), _MARKS[variant]
            xs = rows["x"] + 0.3 * (index - (len(variants) - 1) / 2)
            axes.vlines(xs, rows["lower"], rows["upper"], colour, linewidth=1.4)
            (keys[wording.VARIANTS[variant]],) = axes.plot(
                xs, rows["median"], marker, color=colour, markersize=3
            )
        axes.set_title(name or "All raters")
        axes.set_xticks(range(0, len(labels), step), ticks, size=8, rotation=turn)
    panels[0].yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    panels[0].yaxis.set_major_formatter(PercentFormatter(1, 0))
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=3)
    return figure


def predicted_agreement(scale: ScaleResults) -> Figure | None:
    frame = predictions_of(scale).filter(pl.col("statistic") != "label")
    if frame.is_empty():
        return None
    raters = _worst_fitted(frame, MAX_RATERS)
    frame = frame.filter(pl.col("rater").is_in(raters))
    frame = frame.with_columns(y=pl.col("rater").replace_strict(raters, range(len(raters))))
    variants = frame["variant"].unique().sort()
    shown = {key: title for key, title in _AGREEMENTS.items() if key in frame["statistic"]}
    figure, panels = style.panels(len(shown), 1.25 + 0.24 * len(raters), sharey=True)
    keys: dict[str, Artist] = {}
    for axes, (statistic, title) in zip(panels, shown.items(), strict=True):
        own = frame.filter(statistic=statistic)
        (keys["Observed"],) = axes.plot(
            own["observed"],
            own["y"],
            "|",
            color=style.INK,
            markersize=13,
            markeredgewidth=1.6,
            zorder=3,
        )
        for index, variant in enumerate(variants):
            rows, (colour, marker) = own.filter(variant=variant), _MARKS[variant]
            ys = rows["y"] + 0.32 * (index - (len(variants) - 1) / 2)
            axes.hlines(ys, rows["lower"], rows["upper"], colour, linewidth=1.4)
            (keys[wording.VARIANTS[variant]],) = axes.plot(
                rows["median"], ys, marker, color=colour, markersize=3
            )
        axes.set(title=title, xlabel="Same rating", ylim=(len(raters) - 0.5, -0.5))
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(lambda share, _: f"{share * 100:g}%")
    panels[0].set_yticks(
        range(len(raters)), [name or "All raters" for name in style.labels(raters)]
    )
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=3)
    return figure


def _worst_fitted(frame: pl.DataFrame, most: int) -> list[str]:
    miss = (pl.col("observed") - pl.col("median")).abs() / (
        pl.col("upper") - pl.col("lower") + 0.01
    )
    worst = frame.group_by("rater").agg(miss=miss.max()).sort("miss", "rater", descending=True)
    return wording.naturally(worst["rater"][:most])
