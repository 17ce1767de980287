"""The density of each patient's readings, with all of the patient's own effects integrated out.

Every function takes some draws and one block, and gives a value for each draw and patient.
"""

import numpy as np
from numpy.random import Generator
from scipy import special

from raterflow.ratings.continuous.fitting import lognormal
from raterflow.ratings.continuous.fitting.chains import t_log_density
from raterflow.ratings.continuous.fitting.model import T_TERMS, Block, Draws, Model
from raterflow.ratings.ordinal.fitting.arrays import Floats, distinct

NODES = 64
_FROM_PRIOR = 16
_PROPOSAL_NU = np.array(6.0)


def log_density(model: Model, draws: Draws, block: Block, rng: Generator) -> Floats:
    readings, spec = model.readings, model.spec
    if spec.family == "lognormal":
        return lognormal.log_density(draws, readings.table[readings.item[block.index[:, 0]]])
    residual = residuals(model, draws, block)
    if spec.has_components and spec.heavy:
        return t_errors(model, draws, block, rng)[0]
    cov = covariance(model, draws, block)
    if "skew" in draws:
        skew = draws["skew"][:, block.rater]
        cov = cov + skew[:, None] ** 2 * np.eye(len(block.rater))
    root, size = np.linalg.cholesky(cov), cov.shape[1]
    distance = ((residual @ np.linalg.inv(root).mT) ** 2).sum(axis=2)
    density = -np.log(root.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True)
    if spec.heavy:
        density = density + t_log_density(distance, size, draws["nu"][:, None])
    else:
        density = density - (distance + size * np.log(2 * np.pi)) / 2
    if "skew" in draws:
        pull = np.linalg.inv(cov) * skew[:, None]
        centre = (residual @ pull)[:, :, None]
        if spec.heavy:
            nu = draws["nu"][:, None]
            mixing = rng.chisquare(nu + size, (len(nu), NODES))[:, None]
            centre = centre * np.sqrt(mixing / (nu + distance)[..., None])[..., None]
        spread = np.eye(size) - skew[:, :, None] * pull
        density += size * np.log(2) + _log_all_positive(centre, spread, rng)
    return np.asarray(density)


def residuals(model: Model, draws: Draws, block: Block) -> Floats:
    readings = model.readings
    rater = readings.rater[block.index]
    residual = readings.value[block.index] - draws["mean"][:, rater]
    if "slope" in draws:
        covariates = readings.covariates[readings.item[block.index]]
        residual -= np.einsum("spum,ump->sum", draws["slope"][:, :, rater], covariates)
    return np.asarray(residual)


def covariance(model: Model, draws: Draws, block: Block) -> Floats:
    if model.spec.has_components:
        loading = _loadings(model, draws, block)
        return loading @ loading.mT + draws["var_error"][:, None, None] * np.eye(len(block.item))
    same_item, same_read = (np.equal.outer(ids, ids) for ids in (block.item, block.read))
    rows, columns = np.ix_(block.rater, block.rater)
    cov = draws["cov"][:, rows, columns]
    if "error_cov" in draws:
        cov = cov + same_read * draws["error_cov"][:, rows, columns]
    return np.asarray(same_item * cov + draws.get("var_patient", np.zeros(1))[:, None, None])


def normal_errors(model: Model, draws: Draws, block: Block) -> tuple[Floats, Floats]:
    """The expected log density given the effects, and the expected errors."""
    variance, size = draws["var_error"][:, None], len(block.item)
    share = variance[..., None] * np.linalg.inv(covariance(model, draws, block))
    errors = residuals(model, draws, block) @ share
    doubt = size - np.trace(share, axis1=1, axis2=2)[:, None]
    squares = (errors**2).sum(axis=2) / variance + doubt
    return -(squares + size * np.log(2 * np.pi * variance)) / 2, errors


def t_errors(
    model: Model, draws: Draws, block: Block, rng: Generator
) -> tuple[Floats, Floats, Floats]:
    """The log density, by importance sampling of the effects; then as `normal_errors`."""
    sd, nu = np.sqrt(draws["var_error"])[:, None, None], draws["nu"][:, None, None]
    residual, loading = residuals(model, draws, block) / sd, _loadings(model, draws, block) / sd
    count, size, effects = loading.shape
    is_t = np.concatenate(
        [np.full(own.shape[1], name in T_TERMS) for name, own in _incidence(model, block).items()]
    )
    weight, own_weight, loading = np.ones_like(residual), np.ones((effects, 1)), loading[:, None]
    for _ in range(5):
        weighted = loading.mT * weight[:, :, None]
        precision = weighted @ loading + own_weight * np.eye(effects)
        mode = np.linalg.solve(precision, weighted @ residual[..., None])
        weight = 1 / (1 + (residual - (loading @ mode)[..., 0]) ** 2 / (nu + 1))
        own_weight = 1 / (1 + is_t[:, None] * mode**2 / (nu[..., None] + 1))
    root = np.linalg.cholesky(precision)
    # Most nodes lie around the mode. Those from the prior find any other mode.
    noise = rng.standard_normal((count, 1, effects, NODES))
    mixing = np.sqrt(rng.chisquare(_PROPOSAL_NU, (count, 1, 1, NODES)) / _PROPOSAL_NU)
    nodes = mode + np.linalg.inv(root).mT @ (noise / mixing)
    nodes[..., :_FROM_PRIOR] = noise[..., :_FROM_PRIOR]
    normal = -(nodes**2 + np.log(2 * np.pi)) / 2
    prior = normal[:, :, ~is_t].sum(axis=2)
    prior += t_log_density(nodes[:, :, is_t] ** 2, 1, nu[..., None]).sum(axis=2)
    near = t_log_density(((root.mT @ (nodes - mode)) ** 2).sum(axis=2), effects, _PROPOSAL_NU)
    near += np.log(root.diagonal(axis1=2, axis2=3)).sum(axis=2, keepdims=True)
    proposal = np.logaddexp(
        normal.sum(axis=2) + np.log(_FROM_PRIOR), near + np.log(NODES - _FROM_PRIOR)
    )
    errors = residual[..., None] - loading @ nodes
    given = t_log_density(errors**2, 1, nu[..., None]).sum(axis=2) - size * np.log(sd)
    density = special.logsumexp(given + prior - proposal, axis=2)
    share = np.exp(given + prior - proposal - density[..., None])
    return density, (share * given).sum(axis=2), sd * (errors @ share[..., None])[..., 0]


def _loadings(model: Model, draws: Draws, block: Block) -> Floats:
    """How standardised effects add to the readings: by draw, reading and effect."""
    parts = _incidence(model, block).items()
    return np.concatenate([np.sqrt(draws[f"var_{n}"])[:, None, None] * own for n, own in parts], 2)


def _incidence(model: Model, block: Block) -> dict[str, Floats]:
    levels = {n: distinct(own[block.index[0]])[1] for n, own in model.readings.components.items()}
    return {name: np.eye(own.max() + 1)[own] for name, own in levels.items()}


def _log_all_positive(centre: Floats, cov: Floats, rng: Generator) -> Floats:
    """The chance that a normal vector is positive throughout, by the GHK simulator."""
    root, size = np.linalg.cholesky(cov), cov.shape[1]
    strata = rng.permuted(np.tile(np.arange(NODES), (size, len(cov), 1, 1)), axis=3)
    uniform = (strata + 1 - rng.random(strata.shape)) / NODES
    total, drawn = np.zeros(NODES), list[Floats]()
    for j in range(size):
        row = root[:, j, :, None, None]
        shift = sum(row[:, earlier] * z for earlier, z in enumerate(drawn))
        chance = special.log_ndtr((centre[..., j] + shift) / row[:, j])
        total = total + chance
        if j < size - 1:
            drawn.append(-special.ndtri_exp(chance + np.log(uniform[j])))
    return np.asarray(special.logsumexp(total, axis=2) - np.log(NODES))
