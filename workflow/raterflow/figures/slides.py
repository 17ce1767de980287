"""Figures of the slide models: what they found, against the readers, and how they learnt."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image

from raterflow.figures import style
from raterflow.pipeline.layout import Output
from raterflow.report.chapters.chapter import Tables
from raterflow.slides.allocation import HELD_OUT
from raterflow.slides.orders import OVERVIEW_FILE, overlay_file
from raterflow.slides.palette import colours_of
from raterflow.study.schema import Study
from raterflow.study.slides import TISSUE_CLASSES, ModelType, lowest_stage

LONGEST_SIDE, PANEL = 600, 2.7


def overlays(tables: Tables, study: Study) -> Iterator[Figure]:
    """For each model, a slide beside its overlay. It is the median one, and not the best."""
    section = study.slides
    shown: list[tuple[str, ModelType, tuple[str, ...], dict[str, Any], int]] = []
    assert section
    slides = tables["slides"]
    slides = slides.filter(part=HELD_OUT) if HELD_OUT in slides["part"] else slides
    measuring = section.of_type("classes") | section.of_type("stage")
    tissue = slides.sort("artefact_fraction", "tissue_mm2", "slide")
    shown.append(
        ("Usable tissue", "tissue", TISSUE_CLASSES, tissue.row(tissue.height // 2, named=True), 0)
    )
    for name, model in measuring.items():
        measure = f"{name}_mean" if model.within else f"{model.classes[0]}_fraction"
        values = tables["slide_measures"].filter(measure=measure).drop_nulls("value")
        own = slides.join(values, on="slide").sort("value", "slide")
        if own.height:
            row = own.row(own.height // 2, named=True)
            layer = [n for n in section.models_for(row["stain"]) if n in measuring].index(name) + 1
            classes = study.measures.levels.get(model.scale or "") or ("", *model.classes)
            shown.append((name, model.type, classes, row, layer))
    pairs = [
        _pair(Output(study.output).slide_cache / row["key"], layer) for *_, row, layer in shown
    ]
    heights = [min(max(PANEL * plain.height / plain.width, 1), PANEL) + 0.3 for plain, _ in pairs]
    figure, panels = style.panels(2 * len(shown), sum(heights) / len(shown), height_ratios=heights)
    for number, ((name, kind, classes, row, _), pair) in enumerate(zip(shown, pairs, strict=True)):
        titles = style.labels([row["slide"]], 40) + style.labels([name], 40)
        for axes, image, title in zip(panels[2 * number :], pair, titles, strict=False):
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            axes.imshow(np.asarray(image), interpolation="none")
            axes.set_title(title)
            axes.set_axis_off()
        labels = style.labels(classes, 16)
        key = [
            Patch(facecolor=f"#{bytes(colour).hex()}", edgecolor=style.MUTED, label=labels[code])
            for code, colour in colours_of(kind, len(classes)).items()
        ]
        axes.legend(handles=key, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)
    yield figure


def _pair(folder: Path, layer: int) -> tuple[Image.Image, Image.Image]:
    with (
        Image.open(folder / OVERVIEW_FILE) as plain,
        Image.open(folder / overlay_file(layer)) as own,
    ):
        return plain.copy(), own.crop((0, 0, *plain.size))


def against_readers(tables: Tables, study: Study) -> Iterator[Figure]:
    rated = tables["slide_ratings"].drop_nulls("readers").partition_by("scale")
    if not rated:
        return
    figure, panels = style.panels(len(rated), 2.6, width=style.WIDTH if len(rated) > 1 else 4)
    for axes, own in zip(panels, rated, strict=True):
        scale, measure = own["scale"][0], own["measure"][0]
        for cut in tables["slide_cuts"].filter(scale=scale)["cut"].drop_nulls():
            axes.axhline(cut, color=style.RULE, linewidth=0.8, zorder=0)
        axes.scatter(own["readers"], own["value"], s=14, color=style.BLUE, alpha=0.6, linewidths=0)
        if levels := study.measures.levels[scale]:
            places = lowest_stage(levels) + np.arange(len(levels))
            axes.set_xticks(places, style.labels(levels, 8))
        if measure.endswith("_fraction"):
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(title=style.labels([scale], 36)[0], xlabel="Readers' mean")
        axes.set_ylabel(style.labels([measure], 30)[0])
    yield figure


def learning(tables: Tables, study: Study) -> Iterator[Figure]:
    models = tables["slide_training"].partition_by("model")
    if not models:
        return
    width = style.WIDTH if len(models) > 1 else 4
    figure, panels = style.panels(len(models), 2.1, width=width)
    for axes, own in zip(panels, models, strict=True):
        for part, colour in (("training", style.SKY), ("validation", style.ORANGE)):
            axes.plot(own["epoch"], own[f"{part}_loss"], ".-", color=colour, label=part)
        kept = tables["slide_models"].filter(model=own["model"][0])["kept_epoch"].item()
        axes.axvline(kept, color=style.MUTED, linewidth=0.8, linestyle=":")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(title=style.labels([own["model"][0]], 36)[0], xlabel="Epoch", ylabel="Loss")
        axes.set_ylim(bottom=0)
    panels[0].legend()
    yield figure
