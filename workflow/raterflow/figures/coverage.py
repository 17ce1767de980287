"""The figures of the coverage study: one for each quantity and measure, a panel for each size."""

from itertools import product
from pathlib import Path

import polars as pl

from raterflow.figures import style

MEASURES = {"coverage": "Coverage", "median_width": "Median width", "bias": "Bias", "mse": "MSE"}
_METHODS = {
    "jeffreys": "Jeffreys",
    "reference": "Reference",
    "conjugate": "Conjugate",
    "stabilised": "Variance-stabilising",
    "delta": "Delta method",
}


def draw_coverage(results: pl.DataFrame, level: float, folder: Path) -> None:
    with style.house_style():
        for quantity, (measure, label) in product(("wscv", "icc"), MEASURES.items()):
            sizes = results.filter(quantity=quantity).partition_by("n")
            figure, panels = style.panels(len(sizes), 3.0, len(sizes), sharey=True)
            for axes, rows in zip(panels, sizes, strict=True):
                for n, own in enumerate(rows.partition_by("method")):
                    look = {"color": style.COLOURS[n], "markersize": 3.5, "linewidth": 0.8}
                    name = _METHODS[own["method"][0]]
                    axes.plot(own["setting"], own[measure], "oDs^v"[n] + "-", label=name, **look)  # type: ignore[arg-type]
                if measure in ("coverage", "bias"):
                    axes.axhline(level * (measure == "coverage"), color=style.MUTED, linewidth=0.8)
                axes.set(title=f"n = {rows['n'][0]}", xlabel="Setting", xticks=own["setting"])
                axes.grid(axis="y")
            panels[0].set_ylabel(f"{label}, {quantity.upper()} (simulated)")
            handles = panels[0].get_legend_handles_labels()
            figure.legend(*handles, loc="outside lower center", ncols=len(_METHODS))
            style.save(figure, *(folder / f"{quantity}_{measure}.{end}" for end in ("svg", "png")))
