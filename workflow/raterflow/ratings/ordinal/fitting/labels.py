"""List the terms that stan/functions/likelihood.stan needs for a set of labels, each once."""

from dataclasses import dataclass

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, StanData, distinct
from raterflow.ratings.ordinal.fitting.model import Model


@dataclass(frozen=True)
class Scores:
    slot: Ints
    profile: Ints
    rough_z: Floats
    """In SDs. It decides from which side a tail area is taken."""


def label_data(model: Model, scores: Scores, label: Ints, score: Ints, lean: Ints) -> StanData:
    """The data for some labels, each at one of the latent scores and with one of the leans."""
    bridged = label % 2 == 1
    (stage_score, stage), place = distinct(
        np.concatenate([score, score[bridged]]),
        np.concatenate([label // 2, label[bridged] // 2 + 1]),
    )
    column, upper_stage = place[: len(label)], place[len(label) :]
    bridge, bridge_place = distinct(column[bridged], upper_stage, lean[bridged])
    column[bridged] = len(stage) + bridge_place

    # Boundary k lies below stage k; the first and the last are infinitely far away.
    from_above = stage > np.searchsorted(model.rough_cuts, scores.rough_z)[stage_score]
    boundary = np.concatenate([stage + ~from_above, stage + from_above])
    finite = (boundary > 0) & (boundary < model.categories)
    (tail_score, tail_boundary, upper), tail_place = distinct(
        np.tile(stage_score, 2) * finite, boundary, np.tile(from_above, 2).astype(np.int64)
    )
    cutters, boundaries = model.slot_cutter.max() + 1, model.categories - 1
    cutter = model.slot_cutter[scores.slot[tail_score]]
    cut = np.select(
        [tail_boundary == 0, tail_boundary == model.categories],
        [cutters * boundaries + 1, cutters * boundaries + 2],
        cutter * boundaries + tail_boundary,
    )
    return {
        "scores": len(scores.slot),
        "score_slot": scores.slot + 1,
        "score_profile": scores.profile + 1,
        "tails": len(cut),
        "stages": len(stage),
        "bridges": len(bridge[0]),
        "tail_area": np.stack([cut, tail_score + 1, cutter + cutters * upper + 1]),
        "stage": tail_place.reshape(2, -1) + 1,
        "bridge": np.stack(bridge) + 1,
        "cell_label": column + 1,
    }
