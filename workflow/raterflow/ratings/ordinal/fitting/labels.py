"""List the terms that stan/functions/likelihood.stan needs for a set of labels, each once."""

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, StanData, distinct
from raterflow.ratings.ordinal.fitting.model import Model


def rating_leans(model: Model) -> Ints:
    """Each rating's place in the list of p. Without one it is the place after the last."""
    place = np.full(model.slots, len(model.lean_slots))
    place[model.lean_slots] = np.arange(len(model.lean_slots))
    return np.where(model.label % 2 == 1, place[model.slot], len(model.lean_slots))


def label_data(
    model: Model, label: Ints, score: Ints, lean: Ints, rough_score: Floats
) -> tuple[StanData, Ints]:
    """The data for labels at latent scores, and each label's column in the result, from 1.

    `rough_score` holds each score in SDs. It decides from which side a tail area is taken.
    """
    bridged = label % 2 == 1
    (stage_score, stage), place = distinct(
        np.concatenate([score, score[bridged]]),
        np.concatenate([label // 2, label[bridged] // 2 + 1]),
    )
    column, upper_stage = place[: len(label)], place[len(label) :]
    bridge, bridge_place = distinct(column[bridged], upper_stage, lean[bridged])
    column[bridged] = len(stage) + bridge_place

    # Boundary k lies below stage k; the first and the last are infinitely far away.
    from_above = stage > np.searchsorted(model.rough_cuts, rough_score)[stage_score]
    boundary = np.concatenate([stage + ~from_above, stage + from_above])
    finite = (boundary > 0) & (boundary < model.categories)
    (tail_score, tail_boundary, upper), tail_place = distinct(
        np.tile(stage_score, 2) * finite, boundary, np.tile(from_above, 2).astype(np.int64)
    )
    cut = np.select(
        [tail_boundary == 0, tail_boundary == model.categories],
        [model.categories, model.categories + 1],
        tail_boundary,
    )
    data = {
        "scores": len(rough_score),
        "tails": len(cut),
        "stages": len(stage),
        "bridges": len(bridge[0]),
        "side": 1 - 2 * upper,
        "tail": np.stack([cut, tail_score + 1]),
        "stage": tail_place.reshape(2, -1) + 1,
        "bridge": np.stack(bridge) + 1,
    }
    return data, column + 1
