"""Scoring one slide: counts of pixels, pictures and outlines."""

import math
from pathlib import Path

import numpy as np

from raterflow import files
from raterflow.slides.grid import Window, tally
from raterflow.slides.networks import network
from raterflow.slides.orders import BACKGROUND, COUNTS_FILE, OUTLINES_FILE, ScoringOrder
from raterflow.slides.reading.images import opened
from raterflow.slides.reading.labels import Labels
from raterflow.slides.scoring.layers import layers_of
from raterflow.slides.scoring.outlines import write_outlines
from raterflow.slides.scoring.pictures import write_pictures
from raterflow.slides.scoring.segmenting import TILE, Segmenter


@network.explaining_memory()
def score(order: ScoringOrder, folder: Path, workers: int) -> None:
    """`counts.json` has an entry for each layer, tissue first."""
    network.make_repeatable(threads=1)
    with opened(order.source.image, order.source.scanned_at) as slide:
        segmenter = Segmenter(slide, order.pixel_size, order.steps)
        layers = layers_of(segmenter)
        truths = {
            place: Labels.of(slide, order.source.annotations, step.labelling)
            for place, step in enumerate(segmenter.steps)
            if step and step.labelling
        }
        counts = [np.zeros(len(layer.classes), np.int64) for layer in layers]
        confusions = {place: np.zeros([len(counts[place])] * 2, np.int64) for place in truths}
        for window, found in segmenter.run(workers):
            for own, labels in zip(counts, found, strict=True):
                own += tally(labels, len(own))
            for place, truth in truths.items():
                labels = truth.read(window, order.pixel_size)
                for code, row in enumerate(confusions[place]):
                    row += tally(found[place][labels == code], len(row))
        # What was skipped, or is not usable, was in effect called background or other.
        for place, truth in truths.items():
            windows, confusion = Window(0, 0, *segmenter.size).pieces(TILE), confusions[place]
            annotated = sum(tally(truth.read(w, order.pixel_size), len(confusion)) for w in windows)
            confusion[:, 0] = annotated - confusion[:, 1:].sum(axis=1)
        counts[0][BACKGROUND] = math.prod(segmenter.size) - counts[0][1:].sum()
        write_pictures(slide, segmenter, layers, order.pixel_size, folder)
        scale = segmenter.map_factor * order.pixel_size / slide.scanned_at
        write_outlines(layers, scale, folder / OUTLINES_FILE)
    record = {
        "pixels": [own.tolist() for own in counts],
        "confusions": [confusions[n].tolist() if n in truths else None for n in range(len(counts))],
        "device": network.device().type,
        "precision": str(network.precision()),
    }
    files.write_json(folder / COUNTS_FILE, record)
