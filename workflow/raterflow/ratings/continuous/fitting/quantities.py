"""From parameters to what is reported. The draws given here are in the user's units."""

import numpy as np
from scipy import special

from raterflow.ratings.continuous.fitting.model import Draws, Model, Readings
from raterflow.ratings.ordinal.fitting.arrays import Floats

Z = float(special.ndtri(0.975))
"""Limits of agreement and repeatability coefficients hold 95%, whatever the study's interval."""
BY_RATER = "_by_rater"


def in_users_units(draws: Draws, readings: Readings) -> Draws:
    powers = {"mean": 1, "slope": 1, "skew": 1, "nu": 0, "log_sd": 0}
    scaled = {name: own * readings.spread ** powers.get(name, 2) for name, own in draws.items()}
    return scaled | {"mean": scaled["mean"] + readings.centre}


def reported(model: Model, draws: Draws) -> Draws:
    """A name ends in `_new` or `_these` for the raters it speaks of, or in BY_RATER."""
    found = _of_covariance(model, draws) if "cov" in draws else _of_components(model, draws)
    for name in [name for name in found if name.startswith("sem")]:
        coefficient = "repeatability" if "intra" in name else "reproducibility"
        found[coefficient + name[len("sem_intra") :]] = np.sqrt(2) * Z * found[name]
    if model.ratio:
        mean = draws["mean"].mean(axis=1)
        sems = [found[name] for name in ("sem_intra_these", "sem_inter_these") if name in found]
        for name, sem in zip(("wscv_these", "wscv_inter_these"), sems, strict=False):
            found[name] = sem / mean
        if (own := found.get(f"sem_intra{BY_RATER}")) is not None:
            found[f"wscv{BY_RATER}"] = own / draws["mean"][:, model.readings.replicated]
    if model.spec.family == "oneway" and model.comparison == "inter":
        return {name.replace("_these", "_new"): own for name, own in found.items()}
    return found


def widening(draws: Draws) -> Floats:
    """A t distribution's variance over its squared scale; 1 for a normal."""
    return draws["nu"] / (draws["nu"] - 2) if "nu" in draws else np.ones(len(draws["mean"]))


def concordance(cov: Floats, squared_gaps: Floats) -> Floats:
    """The CCC, given the sum over pairs of raters of their squared mean differences."""
    trace = np.trace(cov, axis1=-2, axis2=-1)
    return np.asarray(
        (cov.sum(axis=(-2, -1)) - trace) / ((cov.shape[-1] - 1) * trace + squared_gaps)
    )


def gaps(mean: Floats) -> Floats:
    """The sum of squared differences over all pairs along the last axis."""
    return np.asarray(mean.shape[-1] ** 2 * mean.var(axis=-1))


def moments(draws: Draws) -> tuple[Floats, Floats, Floats]:
    """The raters' means, and the covariances of their error-free and their actual readings."""
    mean, factor = draws["mean"], widening(draws)[:, None, None]
    stable = draws["cov"] + draws.get("var_patient", np.zeros(1))[:, None, None]
    if "skew" in draws:
        skew, half_normal = draws["skew"], np.sqrt(2 / np.pi)
        shift = half_normal * skew
        stable = stable + (1 - half_normal**2) * skew[:, :, None] ** 2 * np.eye(skew.shape[1])
        if "nu" in draws:
            half = draws["nu"][:, None] / 2
            stretch = np.sqrt(half) / special.poch(half - 0.5, 0.5)
            # The weight stretches every rater's |z| at once, which correlates them.
            stable += (1 - stretch[..., None] ** 2 / factor) * shift[:, :, None] * shift[:, None]
            shift = stretch * shift
        mean = mean + shift
    return mean, factor * stable, factor * (stable + draws.get("error_cov", 0))


def _of_covariance(model: Model, draws: Draws) -> Draws:
    mean, stable, total = moments(draws)
    k, replicated = mean.shape[1], model.readings.replicated
    # Covariates are uncorrelated and of variance 1, so this averages the gaps over the items.
    apart = gaps(mean) + (gaps(draws["slope"]).sum(axis=1) if "slope" in draws else 0)
    found = {"ccc_these": concordance(total, apart)}
    if len(replicated) == k:
        found["ccc_inter_these"] = concordance(stable, apart)
    if len(replicated):
        own, whole = (cov[:, replicated, replicated] for cov in (stable, total))
        found["ccc_intra_these"] = own.sum(axis=1) / whole.sum(axis=1)
        found[f"ccc_intra{BY_RATER}"] = own / whole
        found[f"sem_intra{BY_RATER}"] = np.sqrt(whole - own)
    return found


def _of_components(model: Model, draws: Draws) -> Draws:
    readings = model.readings
    patient, item, own_view, occasion = (
        draws.get(f"var_{name}", 0) for name in ("patient", "item", "item_rater", "occasion")
    )
    cases, error = patient + item, draws["var_error"] * widening(draws)
    own_view = own_view * widening(draws)
    if model.spec.family == "oneway":
        return {
            f"icc_{model.comparison}_these": cases / (cases + error),
            f"sem_{model.comparison}_these": np.sqrt(error),
        }
    severity = {"these": draws["mean"].var(axis=1, ddof=1)}
    if model.random_raters:
        severity["new"] = draws["var_rater"]
    rest, found = cases + own_view + occasion + error, {}
    for raters, variance in severity.items():
        if readings.has_inter:
            found[f"icc_inter_{raters}"] = (cases + occasion) / (rest + variance)
        if readings.has_intra:
            found[f"icc_intra_{raters}"] = (cases + own_view + variance) / (rest + variance)
    if readings.has_intra:
        found["icc_intra_within"] = (cases + own_view) / rest
        found["sem_intra_these"] = np.sqrt(occasion + error)
    if readings.has_inter:
        found["ccc_these"] = found["icc_inter_these"]
        found["sem_inter_these"] = np.sqrt(severity["these"] + own_view + error)
    return found
