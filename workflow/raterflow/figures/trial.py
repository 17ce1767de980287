"""Figures of a trial: treatment effects, responders, and the power of the next one."""

from collections.abc import Iterator, Mapping
from typing import cast

import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from raterflow.figures import style
from raterflow.report import wording
from raterflow.report.chapters import plan
from raterflow.report.chapters.chapter import Tables, p_is
from raterflow.report.chapters.trial import who
from raterflow.study.schema import Study

MOST_LINES = 30
MOST_RULES, MOST_RATERS = 4, 6
_LINES = {
    "perfect": (style.MUTED, ":", ""),
    "single": (style.ORANGE, "-", "o"),
    "adjudicated": (style.COLOURS[2], "--", "s"),
    "median": (style.BLUE, "-.", "D"),
}


def effects(tables: Tables, study: Study) -> Iterator[Figure]:
    trial = study.trial
    assert trial
    contrasts = tables["treatment_effect"].filter(pl.col("versus") != "", visit=trial.visits[-1])
    keys = ["scale", "arm", "method"]
    if contrasts.n_unique(keys) > MOST_LINES:
        contrasts = contrasts.filter(pl.col("method").is_in([study.ratings.methods[0], "plain"]))
    lines = contrasts.select(keys).unique(maintain_order=True).head(MOST_LINES).with_row_index("y")
    if lines.is_empty():
        return
    said = [key for key in keys if lines[key].n_unique() > 1] or ["arm"]
    names = [", ".join(n for n in row if n != "plain") for row in lines.select(said).rows()]
    figure, panels = style.panels(2, 1.1 + 0.27 * lines.height, sharey=True)
    titles = {"latent": "Latent effect", "improving": "Chance of improving"}
    for axes, (quantity, title) in zip(panels, titles.items(), strict=True):
        own = contrasts.filter(quantity=quantity).join(lines, on=keys)
        factor = 100 if quantity == "improving" else 1
        axes.axvline(0, color=style.RULE, linewidth=1)
        axes.hlines(
            own["y"], factor * own["lower"], factor * own["upper"], style.BLUE, linewidth=1.6
        )
        axes.plot(factor * own["median"], own["y"], "o", color=style.BLUE, markersize=4.5)
        unit = "percentage points" if quantity == "improving" else "SDs of noise"
        axes.set(title=title, xlabel=f"Difference, in {unit}", ylim=(lines.height - 0.5, -0.5))
        axes.set_yticks(lines["y"], style.labels(names, 28))
    yield figure


def responders(tables: Tables, study: Study) -> Iterator[Figure]:
    trial = study.trial
    assert trial
    rates = tables["responders"].filter(bridges=trial.bridges, population="assessed")
    if rules := rates.partition_by("rule")[:MOST_RULES]:
        figure, panels = style.panels(len(rules), 2.9, sharey=True)
        for axes, own in zip(panels, rules, strict=True):
            parts = own.partition_by("role", "rater")[:MOST_RATERS]
            rate_bars(axes, {who(part.row(0, named=True)): part for part in parts}, rates["arm"])
            axes.set_title(style.labels([own["rule"][0]], 34)[0])
            axes.margins(x=0.05 if len(parts) > 2 else 0.8)
        arm_legend(figure, panels[0])
        yield figure


def rate_bars(
    axes: Axes, rates: Mapping[str, pl.DataFrame], arms: pl.Series, longest: int = 10
) -> None:
    """A bar for each arm, in a group for each of `rates`."""
    names = arms.unique(maintain_order=True).to_list()
    width = 0.8 / len(names)
    for number, (arm, label) in enumerate(zip(names, style.labels(names, 22), strict=True)):
        rows = [
            (x, row)
            for x, own in enumerate(rates.values())
            for row in own.filter(arm=arm).to_dicts()
        ]
        xs = np.array([x for x, _ in rows]) + width * (number - (len(names) - 1) / 2)
        rate, lower, upper = ([row[key] for _, row in rows] for key in ("rate", "lower", "upper"))
        hatch = "///" if number > len(style.COLOURS) - 1 else None
        axes.bar(xs, rate, 0.9 * width, color=arm_colour(number), hatch=hatch, label=label or "All")
        axes.vlines(xs, lower, upper, style.INK, linewidth=0.8)
    labels = style.labels(list(rates), longest)
    for x, own in enumerate(rates.values()):
        if len(names) == 2 and len(rates) < 5 and own["p"].count():
            labels[x] += f"\n{p_is(own['p'].drop_nulls()[0])}"
    axes.set_xticks(range(len(rates)), labels, size=8)
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.tick_params(axis="x", length=0)
    axes.grid(axis="y")


def arm_colour(number: int) -> str:
    return (style.RULE, *style.COLOURS[:4], style.SKY)[number % len(style.COLOURS)]


def arm_legend(figure: Figure, axes: Axes) -> None:
    # Given outright, since matplotlib would drop a label that starts with an underscore.
    bars = [cast(Artist, bar) for bar in axes.containers]
    figure.legend(bars, [str(bar.get_label()) for bar in bars], loc="outside lower center", ncols=4)
    axes.set_ylabel("Responders")


def power(tables: Tables, study: Study) -> Iterator[Figure]:
    trial = study.trial
    assert trial
    assert trial.plan
    curves = plan.leading(tables["power"], trial)
    if curves.is_empty():
        return
    figure, panels = style.panels(2, 3.3, sharey=True)
    for axes, (baseline, title) in zip(panels, plan.BASELINES.items(), strict=True):
        axes.axhline(trial.plan.power, color=style.RULE, linewidth=1)
        for own in curves.filter(pl.col("baseline").is_in(["", baseline])).partition_by("panel"):
            (colour, line, marker), sizes = _LINES[own["panel"][0]], own["patients_per_arm"]
            name = plan.PANELS[own["panel"][0]]
            axes.plot(sizes, own["power"], line + marker, color=colour, markersize=3, label=name)
            if marker:
                axes.fill_between(sizes, own["lower"], own["upper"], color=colour, alpha=0.09, lw=0)
        axes.set(title=title, xlabel="Patients in each arm", xlim=(0, None), ylim=(0, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_ylabel(f"Power, at a two-sided {wording.level(trial.plan.alpha)}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    yield figure
