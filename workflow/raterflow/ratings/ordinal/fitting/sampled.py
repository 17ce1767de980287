"""The program's data for the route that samples patient, item and item x rater effects."""

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import Floats, StanData
from raterflow.ratings.ordinal.fitting.bridging import Bridging
from raterflow.ratings.ordinal.fitting.labels import Scores, label_data
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.fitting.parameters import rough_start

NO_INTEGRAL: StanData = {
    **dict.fromkeys(("terms", "term_cells", "lone_terms", "lone_items", "linked_items"), 0),
    **dict.fromkeys(("points", "patient_points", "patients", "members"), 0),
    **{name: [1] for name in ("term_start", "lone_start", "patient_start")},
}


def sampled_data(model: Model) -> StanData:
    ratings = len(model.label)
    scores = Scores(model.slot, model.covariates.profile, _rough_z(model)[model.item])
    data = label_data(model, scores, model.label, np.arange(ratings), Bridging(model).rating_lean)
    linked = model.patient_size > 1
    patient = np.where(linked, np.cumsum(linked), linked.sum() + 1)
    return NO_INTEGRAL | data | {
        "nodes": 1,
        "node": [0.0],
        "node_weight": [1.0],
        "most_reads": 1,
        "cells_with_read": [ratings],
        "sampled_patients": int(linked.sum()),
        "sampled_items": len(model.item_size),
        "sampled_cells": len(model.cell_size) * model.has_item_rater,
        "item_patient": patient[model.item_patient],
        "score_item": model.item + 1,
        "score_cell": model.cell + 1 if model.has_item_rater else [],
    }  # fmt: skip


def sampled_start(model: Model) -> StanData:
    """A noisy model with each item near its ratings, under which no rating is impossible."""
    return rough_start(model, min(model.rough_var_cases, 2.0)) | {"item_z": _rough_z(model)}


def _rough_z(model: Model) -> Floats:
    """Each item's score in SDs. Odd labels lie on the cut points."""
    cuts = np.concatenate([[model.rough_cuts[0] - 1], model.rough_cuts, [model.rough_cuts[-1] + 1]])
    return np.asarray(np.interp(model.item_mean_label, 2 * np.arange(len(cuts)) - 1, cuts))
