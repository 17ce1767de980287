"""The posterior densities of each rater's lean: Figure 1 of Levy et al."""

import polars as pl
from matplotlib.figure import Figure

from raterflow.figures import style
from raterflow.report import wording
from raterflow.report.model_tables import lean_method, read_name
from raterflow.report.scale import ScaleResults

MAX_RATERS = 12
_DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))


def lean(scale: ScaleResults) -> Figure | None:
    method = lean_method(scale)
    densities = scale.rows("bridge_density", method=method)
    if densities.is_empty():
        return None
    bridges = (
        scale.rows("bridge_preference", method=method).group_by("rater").agg(pl.sum("bridges"))
    )
    busiest = bridges.sort("bridges", "rater", descending=[True, False])["rater"][:MAX_RATERS]
    raters = wording.naturally(busiest)
    densities = densities.filter(pl.col("rater").is_in(raters))
    reads = wording.naturally(densities["read"].unique())[: len(_DASHES)]
    across = 3 if len(raters) in (5, 6, 9) else 4
    height = 2.3 if len(raters) <= across else 1.7
    figure, panels = style.panels(len(raters), height, across, sharey=True)
    curves = {}
    for axes, rater, name in zip(panels, raters, style.labels(raters), strict=True):
        for read, colour, dash in zip(reads, style.COLOURS, _DASHES, strict=False):
            curve = densities.filter(rater=rater, read=read).sort("p")
            if not curve.is_empty():
                p, density = curve["p"].to_numpy(), curve["density"].to_numpy()
                (curves[read],) = axes.plot(p, density, color=colour, linestyle=dash, linewidth=1.4)
                axes.fill_between(p, density, color=colour, alpha=0.1, linewidth=0)
        axes.axvline(0.5, color=style.RULE, linewidth=0.8, zorder=0)
        axes.set(title=name or "All raters", xlim=(0, 1), yticks=[])
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    panels[0].set_ylim(bottom=0)
    panels[0].set_ylabel("Posterior density")
    figure.supxlabel(
        "Lean p:  0, a bridge means the higher stage;  1, the lower", size=9, color=style.MUTED
    )
    if any(reads):
        shown = [read for read in reads if read in curves]
        names = style.labels([read_name(read) for read in shown], 22)
        figure.legend([curves[read] for read in shown], names, loc="outside upper right", ncols=3)
    return figure
