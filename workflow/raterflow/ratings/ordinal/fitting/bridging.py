"""The program's data on bridges: who has a p, who has a rate, and how often each label came."""

import numpy as np
from scipy.sparse import coo_array

from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, Mask, StanData, distinct
from raterflow.ratings.ordinal.fitting.model import Model


class Bridging:
    """A report is a distinct label with a distinct p, from a slot that has a rate."""

    def __init__(self, model: Model) -> None:
        self._model = model
        place = np.full(model.slots, -1)
        place[model.lean_slots] = np.arange(len(model.lean_slots))
        self._lean_slot = place[model.slot]
        self._has_lean = self._lean_slot >= 0
        self.leans = int(self._has_lean.sum()) if model.by_item else len(model.lean_slots)
        lean = np.cumsum(self._has_lean) - 1 if model.by_item else self._lean_slot

        self.rating_lean: Ints = np.where(self._has_lean & (model.label % 2 == 1), lean, self.leans)
        """Each bridge's place in the list of p. Without one it is the place after the last."""

        self._rated = self._has_lean & model.has_rates
        self._reports, self._rating_report = distinct(
            lean[self._rated], self._lean_slot[self._rated], model.label[self._rated]
        )

    def report_count(self, kept_patients: Mask) -> Floats:
        return np.asarray(self.patient_reports().T @ kept_patients.astype(float))

    def patient_reports(self) -> coo_array:
        """How often each patient (rows) got each report."""
        model = self._model
        patient = model.item_patient[model.item][self._rated]
        shape = (len(model.patient_size), len(self._reports[0]))
        return coo_array((np.ones(len(patient)), (patient, self._rating_report)), shape=shape)

    @property
    def data(self) -> StanData:
        model = self._model
        rates, boundaries = len(model.lean_slots) * model.has_rates, model.categories - 1
        (bridgers,), bridger = distinct(model.slot_rater[model.lean_slots[:rates]])
        lean, row, label = self._reports

        def rate_at(boundary: Ints) -> Ints:
            inside = (boundary >= 0) & (boundary < boundaries)
            return np.asarray(np.where(inside, boundary * rates + row, boundaries * rates))

        of_ratings = self._has_lean & model.by_item
        return {
            "lean_slots": len(model.lean_slots),
            "leans": self.leans,
            "rates": rates,
            "bridgers": max(len(bridgers), 1),
            "rate_bridger": bridger + 1,
            "rate_error_var": 2
            * max(len(bridgers), 1)
            * boundaries
            / (1 + (model.label % 2).sum()),
            "reports": len(label),
            "report": np.stack([lean, rate_at(label // 2), rate_at(label // 2 - 1)]) + 1,
            "report_bridged": label % 2,
            "report_count": np.bincount(self._rating_report),
            "lean_slot": self._lean_slot[of_ratings] + 1,
            "lean_item": model.item[of_ratings] + 1,
            "lean_covariates": model.lean_covariates.count,
            "lean_profile": model.lean_covariates.values[of_ratings],
        }
