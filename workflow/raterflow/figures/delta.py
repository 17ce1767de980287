"""Figures of DELTA: stages within biopsies, their change, groups and responders."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import PercentFormatter

from raterflow.figures import style
from raterflow.figures.trial import arm_colour, arm_legend, rate_bars
from raterflow.ratings.ordinal.order import natural_order
from raterflow.report.chapters.chapter import Tables, p_is
from raterflow.report.chapters.delta import beside_readers, in_trial
from raterflow.study.schema import Study

MOST_ARMS, MOST_PANELS, MOST_RATES = 6, 6, 4
MOST_DOTS = 300


def heterogeneity(tables: Tables, study: Study) -> Iterator[Figure]:
    assert study.trial
    first = tables["slide_stages"].filter(visit=study.trial.visits[0])
    if first.height:
        figure, (axes,) = style.panels(1, 2.3)
        stages = first["stage"].unique().sort()
        fractions = first.sort("mean_stage", "patient", "stage")["fraction"].to_numpy()
        image = _shade(axes, fractions.reshape(-1, len(stages)).T, origin="lower")
        axes.set_yticks(
            range(len(stages))[:: 1 + len(stages) // 12], stages[:: 1 + len(stages) // 12]
        )
        axes.set(
            xticks=[],
            ylabel="Stage",
            xlabel=f"{first['patient'].n_unique():,} patients, by mean stage",
        )
        _colour_bar(figure, image, [axes])
        yield figure


def before_and_after(tables: Tables, study: Study) -> Iterator[Figure]:
    trial = study.trial
    assert trial
    scored = tables["delta"].drop_nulls("delta").select("patient", "delta")
    stages = tables["slide_stages"].join(scored, on="patient").sort("delta", "patient", "stage")
    if arms := _arms(tables)[:MOST_ARMS]:
        figure, panels = style.panels(2 * len(arms), 2.1, width=5.5, sharex=True)
        levels, visits = stages["stage"].unique().sort(), [trial.visits[0], trial.visits[-1]]
        for number, axes in enumerate(panels):
            own = stages.filter(arm=arms[number // 2], visit=visits[number % 2])
            image = _shade(axes, own["fraction"].to_numpy().reshape(-1, len(levels)))
            axes.set_xticks(
                range(len(levels))[:: 1 + len(levels) // 12], levels[:: 1 + len(levels) // 12]
            )
            axes.set(yticks=[], title=style.labels(visits, 24)[number] if number < 2 else "")
            axes.set_xlabel("Stage" if number >= len(panels) - 2 else "")
            if number % 2 == 0:
                name = style.labels(arms, 18)[number // 2] or "All"
                axes.set_ylabel(f"{name} ({own['patient'].n_unique():,})", color=style.INK)
        _colour_bar(figure, image, panels)
        yield figure


def responder_bars(tables: Tables, study: Study) -> Iterator[Figure]:
    assert study.trial
    rates = dict(list(beside_readers(tables, study.trial).items())[:MOST_RATES])
    if rates and "DELTA" in rates:
        figure, (axes,) = style.panels(1, 2.9, width=min(style.WIDTH, 2.4 + 1.8 * len(rates)))
        rate_bars(axes, rates, rates["DELTA"]["arm"], longest=30 if len(rates) < 4 else 22)
        arm_legend(figure, axes)
        yield figure


def thresholds(tables: Tables, study: Study) -> Iterator[Figure]:
    swept = tables["delta_responders"]
    if swept["threshold"].n_unique() < 2:
        return
    has_tests = bool(swept["p"].count())
    figure, panels = style.panels(1 + has_tests, 2.8, sharex=True)
    arms, lines = _arms(tables)[:MOST_ARMS], []
    for number, arm in enumerate(arms):
        own, marker = swept.filter(arm=arm), "osD^vP"[number]
        look: dict[str, Any] = {
            "color": arm_colour(number) if number else style.MUTED,
            "marker": marker,
            "ms": 3,
        }
        lines += panels[0].plot(own["threshold"], own["rate"], **look)
        if number:
            panels[-1].plot(own["threshold"], own["p"].clip(1e-12), **look)
    for axes in panels:
        axes.set_xlabel("Threshold on DELTA")
        for limit in swept.filter("chosen")["threshold"][:1]:
            axes.axvline(limit, color=style.INK, linewidth=0.8, linestyle="--")
    panels[0].set(title="Responders", ylim=(0, None))
    panels[0].yaxis.set_major_formatter(PercentFormatter(1, 0))
    if has_tests:
        panels[1].axhline(0.05, color=style.RULE, linewidth=1)
        panels[1].set(title="Fisher's p against the control", yscale="log", ylim=(None, 1.2))
        panels[1].yaxis.set_major_formatter("{x:g}")
        panels[1].yaxis.set_minor_formatter("")
        figure.legend(lines, style.labels(arms, 22), loc="outside lower center", ncols=4)
    yield figure


def boxes(tables: Tables, study: Study) -> Iterator[Figure]:
    scored, tests = (
        in_trial(tables, study).drop_nulls("delta"),
        tables["delta_groups"].filter(within=""),
    )
    if not (ways := tests["by"].unique(maintain_order=True).to_list()[:MOST_PANELS]):
        return
    figure, panels = style.panels(len(ways), 2.5, across=3 if len(ways) != 4 else 2, sharey=True)
    for axes, by, title in zip(
        panels, ways, style.labels([w.split(": ", 1)[-1] for w in ways], 22), strict=True
    ):
        own = scored.with_columns(group="arm")
        if by != "arm":
            own = scored.join(tables["delta_members"].filter(by=by), on="patient")
        names = _arms(tables) if by == "arm" else sorted(own["group"].unique(), key=natural_order)
        values = [own.filter(group=name)["delta"].sort().to_numpy() for name in names]
        axes.axhline(0, color=style.RULE, linewidth=1)
        for x, each in enumerate(values, 1):
            dots = each[np.linspace(0, len(each) - 1, min(len(each), MOST_DOTS)).astype(int)]
            jitter = np.random.default_rng(x).uniform(-0.18, 0.18, len(dots))
            axes.plot(x + jitter, dots, "o", color=style.SKY, markersize=2, alpha=0.6, mew=0)
        axes.boxplot(
            values, widths=0.55, showfliers=False, medianprops={"color": style.INK, "lw": 1.6}
        )
        labels = style.labels(names, max(4, 28 // len(names)))
        axes.set_xticks(range(1, len(names) + 1), labels, size=8)
        p = tests.filter(by=by)["p"]
        axes.set(title=title, xlabel=p_is(p[0]) if len(p) == 1 else "")
        axes.tick_params(axis="x", length=0)
    panels[0].set_ylabel("DELTA")
    yield figure


def _arms(tables: Tables) -> list[str]:
    """The control first."""
    return tables["delta_responders"]["arm"].unique(maintain_order=True).to_list()


def _shade(
    axes: Axes,
    fractions: np.typing.NDArray[np.float64],
    origin: Literal["upper", "lower"] = "upper",
) -> AxesImage:
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return axes.imshow(
        fractions, "Blues", vmin=0, vmax=1, aspect="auto", origin=origin, interpolation="nearest"
    )


def _colour_bar(figure: Figure, image: AxesImage, panels: list[Axes]) -> None:
    bar = figure.colorbar(image, ax=panels, label="Share of area", format=PercentFormatter(1))
    bar.ax.spines[:].set_visible(False)
