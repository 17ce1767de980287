"""The distinct patterns of ratings, at each level. Equal patterns share their work."""

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import (
    Floats,
    Mask,
    StanData,
    distinct,
    flattened,
    grouped,
    places,
    starts,
)
from raterflow.ratings.ordinal.fitting.bridging import Bridging
from raterflow.ratings.ordinal.fitting.model import Model


class Patterns:
    """A kind is a label from a slot; a cell holds kinds, an item cells, and a patient items.

    Cells with the most reads come first. So do lone items, which are their patients' only ones.
    `all_linked` treats them like the others, which is slower but gives each item's posterior.
    """

    def __init__(self, model: Model, all_linked: bool = False) -> None:
        self._model = model
        # Without drift, a rater's slots all have the effect of the first.
        first_slot = np.searchsorted(model.slot_rater, model.slot_rater)
        slot = model.slot if model.has_drift or model.own_widths else first_slot[model.slot]
        lean = Bridging(model).rating_lean
        kinds, kind = distinct(slot, model.covariates.profile, model.label, lean)
        self.kind_slot, self.kind_profile, self.kind_label, self.kind_lean = kinds

        cells = grouped(kind, model.cell)
        distinct_cells = sorted(set(cells), key=lambda cell: (-len(cell), cell))
        self.cell_kind, self.cell_size = flattened(distinct_cells)

        self._is_linked = (model.patient_size > 1) | all_linked
        item_cells = grouped(places(cells, distinct_cells), model.cell_item)
        items = list(zip(self._is_linked[model.item_patient].tolist(), item_cells, strict=True))
        distinct_items = sorted(set(items))
        self.item = places(items, distinct_items)
        """The pattern of each of the model's items."""
        self.item_cell, self.item_size = flattened([cells for _, cells in distinct_items])
        self.item_is_linked = np.array([linked for linked, _ in distinct_items])
        self.lone_items = int(np.sum(~self.item_is_linked))

        members = grouped(self.item - self.lone_items, model.item_patient)
        patients = [members[patient] for patient in np.flatnonzero(self._is_linked)]
        distinct_patients = sorted(set(patients))
        self.patient = places(patients, distinct_patients)
        """The pattern of each of the model's linked patients."""
        self.patient_item, self.patient_size = flattened(distinct_patients)

        self.item_offset: Floats = np.zeros(len(distinct_items))
        """Added to an item's log likelihood, so that hundreds of ratings do not underflow."""
        self.item_offset[self.item] = _label_entropy(model)

    def counts(self, kept_patients: Mask) -> StanData:
        """How many of some patients have each pattern."""
        lone = ~self._is_linked
        lone_item = self.item[starts(self._model.patient_size)[:-1][lone]]
        return {
            "lone_count": np.bincount(lone_item, kept_patients[lone]),
            "patient_count": np.bincount(self.patient, kept_patients[self._is_linked]),
        }


def _label_entropy(model: Model) -> Floats:
    (item, _), place = distinct(model.item, model.label)
    counts = np.bincount(place)
    return np.asarray(np.bincount(item, -counts * np.log(counts / model.item_size[item])))
