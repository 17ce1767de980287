"""What the draws say of each patient and each item: predictions, influence and stages."""

from dataclasses import replace

import numpy as np
import polars as pl
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, Mask, ranges, starts
from raterflow.ratings.ordinal.fitting.bridging import Bridging
from raterflow.ratings.ordinal.fitting.integrator import Integrator
from raterflow.ratings.ordinal.fitting.patterns import Patterns
from raterflow.ratings.ordinal.fitting.program import parameter_names
from raterflow.ratings.ordinal.fitting.rule import Rule

LOO_DRAWS = 1_000
STAGE_DRAWS = 100
PARETO_K_LIMIT = 0.67
"""Above this, importance sampling from LOO_DRAWS draws cannot be trusted."""
FOLDS = 5


class Evaluator:
    def __init__(self, integrator: Integrator, rule: Rule) -> None:
        self._integrator, self._rule, self._model = integrator, rule, integrator.model
        self._patterns = Patterns(self._model, all_linked=True)
        self._patient_program = integrator.program_for(self._patterns, rule, show_patients=1)

    def log_likelihood(self, draws: pl.DataFrame) -> Floats:
        """A row for each draw, a column for each patient."""
        model, patterns = self._model, self._patterns
        log_patient, log_report = self._patient_program.generate(
            draws.select(parameter_names(draws)), "log_patient", "log_report"
        )
        offset = np.bincount(model.item_patient, patterns.item_offset[patterns.item])
        values = log_patient[:, patterns.patient] - offset
        if model.has_rates:
            values += log_report @ Bridging(model).patient_reports().T
        return values

    def patients(self, draws: pl.DataFrame, reported: xr.Dataset) -> xr.Dataset:
        """Leave-one-patient-out predictions, and each patient's pull on each ICC."""
        some = _spaced(draws.height, LOO_DRAWS)
        log_likelihood = self.log_likelihood(draws[some])
        rows, place = np.unique(log_likelihood.T, axis=0, return_inverse=True)
        with np.errstate(all="ignore"):
            log_weight, pareto_k = array_stats.psislw(rows, axis=-1)
        columns = {
            "elpd": logsumexp(log_weight + rows, axis=1)[place.ravel()],
            "pareto_k": np.nan_to_num(pareto_k, nan=np.inf)[place.ravel()],
        }
        # The posterior covariance is the rate at which the mean moves with the patient's weight.
        for name in map(str, reported):
            if name.startswith("icc"):
                icc = reported[name].to_numpy().ravel()[some]
                columns[f"influence_{name}"] = (icc - icc.mean()) @ log_likelihood / len(some)
        return xr.Dataset({name: ("patient", values) for name, values in columns.items()})

    def item_stages(self, draws: pl.DataFrame) -> xr.DataArray:
        model, patterns, rule = self._model, self._patterns, self._rule
        if rule.fineness == 1:
            rule = replace(rule, fineness=3, patient_stride=3 * rule.patient_stride)
        program = self._integrator.program_for(patterns, rule, show_stages=1)
        some = draws.select(parameter_names(draws))[_spaced(draws.height, STAGE_DRAWS)]
        (stages,) = program.generate(some, "item_stage")
        stages = stages.mean(axis=0).reshape(-1, model.categories)
        # A patient's pattern lists its items in the order of their own patterns.
        member = np.empty(len(patterns.item), dtype=np.int64)
        member[np.lexsort((patterns.item, model.item_patient))] = ranges(
            starts(patterns.patient_size)[patterns.patient], model.patient_size
        )
        return xr.DataArray(stages[member].clip(0, 1), dims=["item", "category"])


def folds(pareto_k: Floats) -> list[Mask]:
    """The patients to leave out of each refit: all those whom importance sampling failed."""
    failed = np.flatnonzero(pareto_k > PARETO_K_LIMIT)
    return [
        np.isin(np.arange(len(pareto_k)), failed[n::FOLDS]) for n in range(min(FOLDS, len(failed)))
    ]


def _spaced(total: int, wanted: int) -> Ints:
    return np.arange(wanted) * total // wanted
