"""New readings from one draw of a model, in the same design."""

import numpy as np
from numpy.random import Generator

from raterflow.ratings.continuous.fitting.lognormal import true_value
from raterflow.ratings.continuous.fitting.model import T_TERMS, Draws, Model
from raterflow.ratings.ordinal.fitting.arrays import Floats


def replicate(model: Model, draw: Draws, rng: Generator) -> Floats:
    readings, spec = model.readings, model.spec
    item, rater, count = readings.item, readings.rater, len(readings.value)
    values = draw["mean"][rater]
    if spec.family == "lognormal":
        true = true_value(rng.standard_normal(readings.items), draw["var_item"], draw["log_sd"])
        return values + true[item] + rng.normal(0, np.sqrt(draw["var_error"]), count)
    noise = np.zeros(count)
    for name, level in (readings.components | {"error": np.arange(count)}).items():
        if f"var_{name}" in draw:
            is_t, size = spec.heavy and name in T_TERMS, level.max() + 1
            effects = rng.standard_t(draw["nu"], size) if is_t else rng.standard_normal(size)
            noise += np.sqrt(draw[f"var_{name}"]) * effects[level]
    if spec.has_components:
        return values + noise
    for name, level in (("cov", item), ("error_cov", readings.moment)):
        if name in draw:
            zero, size = np.zeros(readings.raters), level.max() + 1
            drawn = rng.multivariate_normal(zero, draw[name], size, "ignore", method="eigh")
            noise += drawn[level, rater]
    if "skew" in draw:
        noise += draw["skew"][rater] * np.abs(rng.standard_normal(count))
    if spec.heavy:
        weight = rng.chisquare(draw["nu"], readings.patient[-1] + 1) / draw["nu"]
        noise /= np.sqrt(weight)[readings.patient]
    if "slope" in draw:
        values = values + (readings.covariates @ draw["slope"])[item, rater]
    return values + noise
