"""The program's data that do not depend on the route: design, priors and parameters' units."""

import numpy as np
from scipy.special import betaln, roots_jacobi, roots_legendre

from raterflow.ratings.ordinal.fitting.arrays import Floats, StanData, distinct
from raterflow.ratings.ordinal.fitting.bridging import Bridging
from raterflow.ratings.ordinal.fitting.model import Model

TAPER_SCALE = 25.0


def parameter_data(model: Model) -> StanData:
    return _design(model) | Bridging(model).data | _priors(model) | _units(model)


def rough_start(model: Model, var_cases: float) -> StanData:
    """Starting values for the parameters whose unit is far from 1. The others start at random."""
    log_shares = np.log(model.shares)
    n = np.arange(1, model.categories)
    gain = np.log1p(var_cases) / _units(model)["cases_unit"]
    return {
        # The inverse of Stan's sum_to_zero_constrain
        "cut_raw": (np.cumsum(log_shares)[:-1] - n * log_shares[1:]) / np.sqrt(n * (n + 1)),
        "cases_raw": gain + np.log(-np.expm1(-gain)),
        "covariate_raw": np.zeros(model.covariates.count),
    }


def _design(model: Model) -> StanData:
    return {
        "categories": model.categories,
        "raters": model.raters,
        "slots": model.slots,
        "slot_rater": model.slot_rater + 1,
        "rater_slots": np.bincount(model.slot_rater),
        "has_split": int(model.has_split),
        "has_item_rater": int(model.has_item_rater),
        "has_drift": int(model.has_drift),
        "by_rater": int(model.by_rater),
        "own_widths": int(model.own_widths),
        "by_item": int(model.by_item),
        "covariates": model.covariates.count,
        "profiles": len(model.covariates.rows),
        "design": model.covariates.rows,
        "covariate_covariance": model.covariates.covariance,
        "boundary_weight": model.boundary_weight,
    }


def _priors(model: Model) -> StanData:
    priors = model.priors
    beta = (
        _published_lean_prior() if model.published else np.array([[*priors.get("lean", (1, 1)), 1]])
    )
    log_weight = np.log(beta[:, 2]) - betaln(beta[:, 0], beta[:, 1])
    return {
        "item_scale": priors["item_sd"],
        "item_rater_scale": priors.get("item_rater_sd", 1),
        "rater_scale": priors.get("rater_sd", 1),
        "drift_scale": priors.get("drift_sd", 1),
        "covariate_scale": priors.get("covariate_sd", 1),
        "shape_scale": priors.get("rater_shape_sd", 1),
        "cut_scale": priors["cut_sd"],
        "taper_scale": 1e30 if model.published else TAPER_SCALE,
        "published_priors": int(model.published),
        "lean_components": len(beta),
        "lean_prior": np.column_stack([beta[:, :2], log_weight]),
        # A prior that piles up at 0 and 1 gives logit(p) very long tails.
        "lean_stretch": float(beta[:, :2].min() < 0.5),
    }


def _published_lean_prior() -> Floats:
    """Rows of two shapes and a weight, which integrate the paper's hyperpriors out.

    p ~ Beta(lambda phi, lambda (1 - phi)), lambda ~ Pareto(0.1, 1.5) and phi ~ Beta(10, 10).
    """
    # With lambda = 0.1 / u^2, u has the density 3 u^2 on (0, 1) and the integrand is smooth.
    u, u_weight = roots_legendre(10)
    u = (u + 1) / 2
    phi, phi_weight = roots_jacobi(4, 9, 9)
    phi = (phi + 1) / 2
    size = 0.1 / u**2
    weight = np.outer(u_weight * u**2, phi_weight)
    columns = [np.outer(size, phi), np.outer(size, 1 - phi), weight / weight.sum()]
    return np.column_stack([column.ravel() for column in columns])


def _units(model: Model) -> StanData:
    """Rough standard errors, from the counts in the design."""
    (item, rater), _ = distinct(model.item, model.slot_rater[model.slot])
    rater_items = np.bincount(rater)
    alone = np.bincount(item)[item] == 1
    rater_slots = np.bincount(model.slot_rater)
    slots_per_rating = rater_slots / np.bincount(model.slot_rater[model.slot])
    extra_items = len(model.item_size) - len(model.patient_size)
    counts = np.zeros((model.raters, 2 * model.categories - 1))
    np.add.at(counts, model.slot_rater, model.label_counts)
    between_cuts = counts[:, 2:-1:2] + (counts[:, 1:-2:2] + counts[:, 3::2]) / 2
    return {
        "sparsity": 0.5 / model.boundary_density.sum(),
        "noise_error_var": 1 / counts.sum(axis=1),
        "gap_error_var": 1 / (1 + between_cuts[:, :: 1 + model.own_widths]),
        "width_error_var": 1 / (1 + model.label_counts[:, 2::4].sum(axis=1)),
        "cases_unit": _log_variance_error(int(np.sum(model.item_size > 1))),
        "item_rater_unit": _log_variance_error(int(np.sum(model.cell_size > 1))),
        "split_unit": min(1.0, 1 / np.sqrt(1 + extra_items)),
        "rater_items": rater_items,
        "rater_lone_share": np.bincount(rater, alone) / rater_items,
        "drift_error_var": np.repeat(slots_per_rating, (rater_slots - 1) * model.has_drift),
    }


def _log_variance_error(groups: int) -> float:
    return float(2 / np.sqrt(4 + groups))
