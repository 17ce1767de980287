"""Figures of outcomes: the features' dendrogram, and survival by tertile."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from raterflow.figures import style
from raterflow.report.chapters.chapter import Tables, p_is
from raterflow.study.schema import Study

MOST_NAMED = 50
_LOOKS = ((style.SKY, ":"), (style.BLUE, "--"), (style.INK, "-"))


def dendrogram(tables: Tables, study: Study) -> Iterator[Figure]:
    pairs, tree = tables["feature_correlations"], tables["feature_tree"]
    names = pairs["feature"].unique(maintain_order=True).to_list()
    if len(names) < 2:
        return
    correlation = np.zeros((len(names), len(names)))
    correlation[np.triu_indices(len(names))] = pairs["spearman"]
    correlation += np.triu(correlation, 1).T
    figure = style.blank(min(7.2, 3.4 + 0.11 * len(names)))
    (above, corner), (axes, bar) = figure.subplots(
        2, 2, sharex="col", height_ratios=[1, 5], width_ratios=[30, 1]
    )
    corner.set_axis_off()
    tips, links = [(float(x), 0.0) for x in range(len(names))], []
    for left, right, height in tree.select("left", "right", "height").rows():
        links.append([tips[left], (tips[left][0], height), (tips[right][0], height), tips[right]])
        tips.append(((tips[left][0] + tips[right][0]) / 2, height))
    above.add_collection(LineCollection(links, colors=style.MUTED, linewidths=0.8))
    above.set_ylim(0, 1.05 * tips[-1][1] or 1)
    above.set_axis_off()
    image = axes.imshow(
        correlation, "RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest"
    )
    cluster_of = dict(tables["outcomes"].select("feature", "cluster").rows())
    _, starts, sizes = np.unique(
        [cluster_of[n] for n in names], return_index=True, return_counts=True
    )
    for start, size in zip(starts - 0.5, sizes, strict=True):
        axes.add_patch(Rectangle((start, start), size, size, fill=False, color=style.INK, lw=1))
    labels = [
        f"{label} ({cluster_of[n]})"
        for n, label in zip(names, style.labels(names, 24), strict=True)
    ]
    is_named = len(names) <= MOST_NAMED
    axes.set_yticks(
        range(len(names) * is_named), labels * is_named, size=8 if len(names) < 30 else 6.5
    )
    axes.set(xticks=[], xlabel=f"{len(names):,} features, in the same order on both axes")
    figure.colorbar(image, cax=bar, label="Spearman's correlation")
    yield figure


def survival(tables: Tables, endpoint: str, unit: str) -> Iterator[Figure]:
    for groups in tables["survival_groups"].filter(endpoint=endpoint).partition_by("feature"):
        feature, thirds = groups["feature"][0], groups.partition_by("tertile")
        curves = tables["survival_curves"].filter(endpoint=endpoint, feature=feature)
        figure = style.blank(3.7, 6)
        axes, below = figure.subplots(2, sharex=True, height_ratios=[4, 1])
        names = ["Lowest", "Middle", "Highest"] if len(thirds) == 3 else ["Lower", "Higher"]
        for y, (own, (colour, line)) in enumerate(
            zip(thirds, _LOOKS[:: 4 - len(thirds)], strict=True)
        ):
            curve, about = curves.filter(tertile=y + 1), own.row(0, named=True)
            ends = " to ".join(dict.fromkeys(f"{about[end]:.4g}" for end in ("lowest", "highest")))
            look = {"color": colour, "linestyle": line, "label": f"{names[y]}: {ends}"}
            axes.step(curve["time"], curve["survival"], where="post", **look)
            for time, at_risk in own.select("time", "at_risk").rows():
                below.text(time, y, f"{at_risk:,}", ha="center", va="center", size=8)
        test = f": log-rank {p_is(about['p'])}" if about["p"] is not None else ""
        title, event, time = (style.labels([name], 30)[0] for name in (feature, endpoint, unit))
        axes.set(title=title + test, ylabel=f"Free of {event}", ylim=(0, 1.02), xlabel=time)
        last = curves.select(pl.max("time")).item() or 1
        axes.set(xlim=(-0.04 * last, 1.04 * last), xticks=own["time"])
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params(labelbottom=True)
        axes.legend(loc="best", fontsize=8)
        below.set_yticks(range(len(thirds)), names, size=8)
        below.set_ylim(len(thirds) - 0.5, -0.5)
        below.set_title("At risk", size=8)
        below.tick_params(bottom=False, labelbottom=False)
        below.spines[:].set_visible(False)
        yield figure
