"""The distinct patterns of ratings, at each level. Equal patterns share their work."""

from collections import Counter

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import (
    Floats,
    distinct,
    flattened,
    grouped,
    places,
)
from raterflow.ratings.ordinal.fitting.labels import rating_leans
from raterflow.ratings.ordinal.fitting.model import Model


class Patterns:
    """A kind is a label from a slot; a cell holds kinds, an item cells, and a patient items.

    Cells with the most reads come first. So do lone items, which are their patients' only ones.
    """

    def __init__(self, model: Model) -> None:
        # Without drift, a rater's slots all have the effect of the first.
        first_slot = np.searchsorted(model.slot_rater, model.slot_rater)
        slot = model.slot if model.has_drift else first_slot[model.slot]
        kinds, kind = distinct(slot, model.label, rating_leans(model))
        self.kind_slot, self.kind_label, self.kind_lean = kinds

        cells = grouped(kind, model.cell)
        distinct_cells = sorted(set(cells), key=lambda cell: (-len(cell), cell))
        self.cell_kind, self.cell_size = flattened(distinct_cells)

        item_cells = grouped(places(cells, distinct_cells), model.cell_item)
        items = list(zip(model.item_is_linked.tolist(), item_cells, strict=True))
        distinct_items = sorted(set(items))
        item = places(items, distinct_items)
        self.item_cell, self.item_size = flattened([cells for _, cells in distinct_items])
        self.item_is_linked = np.array([linked for linked, _ in distinct_items])
        self.lone_count = np.bincount(item[~model.item_is_linked])

        linked = grouped(item - len(self.lone_count), model.item_patient)
        patients = Counter(patient for patient in linked if len(patient) > 1)
        self.patient_item, self.patient_size = flattened(list(patients))
        self.patient_count = np.array(list(patients.values()))

        self.item_offset: Floats = np.zeros(len(distinct_items))
        """Added to an item's log likelihood, so that hundreds of ratings do not underflow."""
        self.item_offset[item] = _label_entropy(model)


def _label_entropy(model: Model) -> Floats:
    (item, _), place = distinct(model.item, model.label)
    counts = np.bincount(place)
    return np.asarray(np.bincount(item, -counts * np.log(counts / model.item_size[item])))
