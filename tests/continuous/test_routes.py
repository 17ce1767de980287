"""Each way of sampling against another, or against a posterior that is written out here."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from continuous.measured import from_array, model_of, normal_readings, sampled
from scipy import stats

from raterflow.ratings.continuous.fitting import density, quantities
from raterflow.ratings.ordinal.fitting.sampler import CHAINS

AGES = np.linspace(20, 70, 30)
PATIENTS = np.arange(30) // 3


def assert_alike(draws, reference, weights=None):
    """Both put the same share of their mass below three quantiles, within 4 standard errors."""
    for name, own in draws.items():
        if own.ndim > 1:
            continue
        effective = [array_stats.ess(own.reshape(CHAINS, -1))]
        if weights is None:
            effective.append(array_stats.ess(reference[name].reshape(CHAINS, -1)))
        else:
            effective.append(weights.sum() ** 2 / (weights**2).sum())
        assert min(effective) > 200, name
        for share in (0.1, 0.5, 0.9):
            below = np.average(reference[name] < np.quantile(own, share), weights=weights)
            error = np.sqrt(share * (1 - share) * sum(1 / size for size in effective))
            assert below == pytest.approx(share, abs=4 * error), name


def reported(model, draws):
    found = quantities.reported(model, quantities.in_users_units(draws, model.readings))
    return found | {name: draws[name] for name in ("nu", "log_sd") if name in draws}


@pytest.mark.parametrize(
    ("method", "table", "routes"),
    [
        ("oneway", from_array(normal_readings(8, 1, 3)), ("exact", "stan", "gibbs")),
        ("oneway_reference", from_array(normal_readings(8, 1, 3)), ("exact", "stan")),
        ("oneway_conjugate", from_array(normal_readings(8, 1, 3)), ("exact", "stan", "gibbs")),
        ("oneway", from_array(normal_readings(15, 1, 3, missing=0.3)), ("stan", "gibbs")),
        ("twoway_fixed", from_array(normal_readings(15, 4, missing=0.3)), ("stan", "gibbs")),
        (
            "twoway",
            from_array(normal_readings(30, 3, 2, missing=0.1, occasion=4), PATIENTS),
            ("stan", "gibbs"),
        ),
        ("concordance", from_array(normal_readings(10, 3)), ("exact", "stan")),
        ("concordance_jeffreys", from_array(normal_readings(10, 3)), ("exact", "stan")),
        ("concordance_adjusted", from_array(normal_readings(30, 2), age=AGES), ("exact", "stan")),
        ("concordance", from_array(normal_readings(20, 3, missing=0.15)), ("stan", "gibbs")),
        (
            "concordance_adjusted_t",
            from_array(normal_readings(30, 2, missing=0.1), age=AGES),
            ("gibbs", "stan"),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_routes_agree(method, table, routes):
    model = model_of(table, method, ratio=True)
    assert model.route == routes[0]
    first, *others = (reported(model, sampled(model, 400, route)) for route in routes)
    for other in others:
        assert_alike(other, first)


@pytest.mark.parametrize(("method", "a", "b"), [("oneway", 1, 1.5), ("oneway_reference", 1.25, 1)])
@pytest.mark.parametrize("item_sd", [0, 2])
def test_exact_draws_match_a_grid_even_where_the_icc_is_near_zero(method, a, b, item_sd):
    rng = np.random.default_rng(3)
    values = rng.normal(rng.normal(0, item_sd, (7, 1, 1)), 1, (7, 1, 2))
    model = model_of(from_array(values), method)
    y = model.readings.value.reshape(7, 2)
    icc, total = np.meshgrid((np.arange(1_000) + 0.5) / 1_000, np.geomspace(0.05, 100, 300))
    item, error = icc * total, (1 - icc) * total
    of_means = error + 2 * item
    # The mean is integrated out, and total^2 is the Jacobian of the grid.
    posterior = total**2 * error ** (-a - 7 / 2) * of_means ** (-b - 6 / 2)
    posterior *= np.exp(-7 * y.var(axis=1).mean() / error - 7 * y.mean(axis=1).var() / of_means)
    draws = reported(model, sampled(model, 5_000))["icc_intra_these"]
    for limit in np.quantile(draws, [0.025, 0.25, 0.5, 0.75, 0.975]).round(3):
        expected = np.average(icc < limit, weights=posterior)
        assert np.mean(draws < limit) == pytest.approx(expected, abs=0.01)


def half_t(variance):
    """The density of a variance whose root is half-t(3)."""
    return stats.t.logpdf(np.sqrt(variance), 3) - np.log(variance) / 2


def log_prior(model, draws):
    """As docs/continuous.md gives them, over the parameters as they are named."""
    family, table = model.spec.family, model.readings.table
    if family == "oneway":
        return -np.log(draws["var_error"] * (draws["var_error"] + 3 * draws["var_item"]) ** 1.5)
    if family == "skew":
        sample = np.cov(table.T)
        return (
            stats.multivariate_normal.logpdf(draws["mean"], np.median(table, 0), 100 * sample)
            + stats.norm.logpdf(draws["skew"], 0, np.sqrt(np.diag(sample))).sum(axis=1)
            + stats.invwishart.logpdf(draws["cov"].T, 2, 2 * sample)
            - 0.1 * draws.get("nu", 0)
        )
    prior = sum(half_t(own) for name, own in draws.items() if name.startswith("var_"))
    return prior + stats.norm.logpdf(draws.get("log_sd", 0), 0, 1.5)


def unconstrained(name, own, family):
    """Columns that are free, and a function that gives the parameter and its log Jacobian."""
    if name == "cov":

        def matrix(free):
            one, other, correlation = *np.exp(free.T[:2]), np.tanh(free[:, 2])
            shared = correlation * np.sqrt(one * other)
            jacobian = np.log((one * other) ** 1.5 * (1 - correlation**2))
            return np.array([[one, shared], [shared, other]]).T, jacobian

        variances = own.diagonal(axis1=1, axis2=2)
        correlation = own[:, 0, 1] / np.sqrt(variances.prod(axis=1))
        return np.column_stack([np.log(variances), np.arctanh(correlation)]), matrix
    if own.ndim == 2:
        return own, lambda free: (free, 0)
    if name == "nu" and family != "skew":
        law = stats.logistic
        free = law.ppf((own[:, None] - 4) / 21)
        return free, lambda free: (4 + 21 * law.cdf(free[:, 0]), law.logpdf(free[:, 0]))
    floor = 2 * (name == "nu")
    return np.log(own[:, None] - floor), lambda free: (floor + np.exp(free[:, 0]), free[:, 0])


@pytest.mark.parametrize(
    ("method", "shape"),
    [
        ("oneway_t", (10, 1, 3)),
        ("twoway_fixed_t", (10, 2, 2)),
        ("lognormal", (20, 2, 1)),
        ("skew_normal", (12, 2, 1)),
        ("skew_t", (12, 2, 1)),
    ],
)
def test_samplers_match_importance_sampling_of_the_posterior(method, shape):
    rng = np.random.default_rng(2)
    values = rng.lognormal(1, 0.7, (shape[0], 1, 1)) + rng.standard_t(3, shape) / 2
    values += rng.normal(0, 0.7, (*shape[:2], 1)) * (shape[2] == 2)
    model = model_of(from_array(values), method, linked=False)
    draws = sampled(model, 1_000)
    parts = {name: unconstrained(name, own, model.spec.family) for name, own in draws.items()}
    free = np.hstack([columns for columns, _ in parts.values()])
    # The chains only place the proposal. The weights owe them nothing.
    proposal = stats.multivariate_t(free.mean(axis=0), np.cov(free.T), df=6, seed=1)
    points = proposal.rvs(4_000)
    proposed, weights, first = {}, -proposal.logpdf(points), 0
    for name, (columns, constrained) in parts.items():
        proposed[name], jacobian = constrained(points[:, first : first + columns.shape[1]])
        weights, first = weights + jacobian, first + columns.shape[1]
    (block,) = model.readings.blocks(model.readings.patient, True)
    weights += log_prior(model, proposed) + density.log_density(model, proposed, block, rng).sum(1)
    assert_alike(reported(model, draws), reported(model, proposed), np.exp(weights - weights.max()))
