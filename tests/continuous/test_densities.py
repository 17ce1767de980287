"""The densities behind DIC and leave-one-out, against SciPy and brute-force integrals."""

import numpy as np
import pytest
from continuous.measured import from_array, model_of, normal_readings, sampled
from scipy import integrate, stats

from raterflow.ratings.continuous.fitting import density, quantities
from raterflow.ratings.continuous.fitting.checks import checks
from raterflow.ratings.continuous.fitting.replicate import replicate

MEAN, SKEW = np.array([0.1, -0.2]), np.array([0.9, -0.5])
COV = np.array([[0.9, 0.5], [0.5, 0.6]])
PAIRS = from_array(normal_readings(8, 2))


def ours(model, copies=1, **parameters):
    """Each patient's density. Copies average out the noise of a simulated one."""
    draws = {name: np.array([value] * copies, float) for name, value in parameters.items()}
    readings, rng = model.readings, np.random.default_rng(1)
    found = np.zeros(readings.patient[-1] + 1)
    for block in readings.blocks(readings.patient, model.spec.has_components):
        each = np.exp(density.log_density(model, draws, block, rng))
        found[readings.patient[block.index[:, 0]]] = each.mean(axis=0)
    return found


def same(ids):
    return np.equal.outer(ids, ids)


@pytest.mark.parametrize("method", ["twoway", "concordance", "concordance_t"])
def test_nested_linked_and_incomplete_readings(method):
    table = from_array(normal_readings(12, 2, 2, missing=0.15), patient=np.arange(12) // 2)
    model = model_of(table, method, linked=True)
    r = model.readings
    if method == "twoway":
        variances = {"item": 0.5, "item_rater": 0.1, "occasion": 0.05, "error": 0.2}
        parameters = {f"var_{name}": value for name, value in variances.items()}
        cov = same(r.item) * (0.5 + 0.1 * same(r.rater) + 0.05 * same(r.read))
        cov += 0.2 * np.eye(len(cov))
    else:
        parameters = {"cov": COV, "error_cov": COV / 5} | ({"nu": 5} if model.spec.heavy else {})
        cov = same(r.item) * COV[np.ix_(r.rater, r.rater)] * (1 + same(r.read) / 5)
    expected = []
    for own in (r.patient == patient for patient in range(6)):
        shape = MEAN[r.rater[own]], 0.3 + cov[np.ix_(own, own)]
        law = stats.multivariate_t(*shape, df=parameters.get("nu", np.inf))
        expected.append(law.pdf(r.value[own]))
    assert ours(model, mean=MEAN, var_patient=0.3, **parameters) == pytest.approx(expected)


def test_t_errors():
    model = model_of(PAIRS, "twoway_t")
    true = np.linspace(-6, 6, 2_001)[:, None, None]
    errors = stats.t.pdf(model.readings.table - true, 5, MEAN, 0.2).prod(axis=2)
    expected = integrate.trapezoid(errors * stats.norm.pdf(true[:, 0]), true.ravel(), axis=0)
    found = ours(model, 400, mean=MEAN, var_item=1, var_error=0.04, nu=5)
    assert found == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("log_sd", [0.05, 0.5, 1.2])
def test_log_normal_true_values(log_sd):
    model = model_of(PAIRS, "lognormal")
    shape = stats.lognorm(log_sd)
    true = (shape.ppf((np.arange(40_000) + 0.5) / 40_000) - shape.mean()) / shape.std()
    errors = stats.norm.pdf(model.readings.table - true[:, None, None], MEAN, 0.4)
    found = ours(model, mean=MEAN, var_item=1, var_error=0.16, log_sd=log_sd)
    assert found == pytest.approx(errors.prod(axis=2).mean(axis=0), rel=0.005)


@pytest.mark.parametrize("method", ["skew_normal", "skew_t"])
def test_skewed_readings(method):
    model = model_of(PAIRS, method)
    z = np.stack(np.meshgrid(*[(np.arange(200) + 0.5) * 0.05] * 2), axis=-1).reshape(-1, 2)
    # The readings' noise and z are jointly normal, or jointly t.
    tails = {"nu": 6} if model.spec.heavy else {}
    scale = np.block([[COV, np.zeros((2, 2))], [np.zeros((2, 2)), np.eye(2)]])
    law = stats.multivariate_t(shape=scale, df=tails.get("nu", np.inf))
    expected = [
        4 * 0.05**2 * law.pdf(np.hstack([values - MEAN - SKEW * z, z])).sum()
        for values in model.readings.table
    ]
    found = ours(model, 400, mean=MEAN, cov=COV, skew=SKEW, **tails)
    assert found == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        ("concordance_t", {"cov": COV, "nu": 9}),
        ("skew_normal", {"cov": COV, "skew": SKEW}),
        ("skew_t", {"cov": COV, "skew": 2 * abs(SKEW), "nu": 7}),
        ("lognormal", {"var_item": 0.7, "var_error": 0.3, "log_sd": 0.5}),
        ("twoway_fixed_t", {"var_item": 0.7, "var_error": 0.3, "nu": 7}),
    ],
)
def test_the_ccc_is_that_of_readings_drawn_from_the_model(method, parameters):
    model = model_of(from_array(normal_readings(500, 2)), method)
    draw = {name: np.array(own, float) for name, own in (parameters | {"mean": MEAN}).items()}
    rng = np.random.default_rng(1)
    one, other = np.concatenate([replicate(model, draw, rng) for _ in range(600)]).reshape(-1, 2).T
    by_definition = 1 - np.mean((one - other) ** 2) / np.mean((one - rng.permutation(other)) ** 2)
    found = quantities.reported(model, {name: own[None] for name, own in draw.items()})
    assert found["ccc_these"] == pytest.approx(by_definition, abs=0.005)


def test_leave_one_out_and_dic_against_the_closed_form():
    values = normal_readings(40, 2)[..., 0]
    model = model_of(from_array(values), "concordance")
    found = checks(model, sampled(model), np.random.default_rng(1))
    exact = 0
    for left_out in range(40):
        rest = np.delete(values, left_out, axis=0)
        n, df = len(rest), len(rest) - 1
        scale = np.cov(rest.T) * (n - 1) * (n + 1) / (n * df)
        exact += stats.multivariate_t(rest.mean(axis=0), scale, df).logpdf(values[left_out])
    assert float(found["elpd_loo"].sum()) == pytest.approx(exact, abs=0.4)
    best = stats.multivariate_normal(values.mean(axis=0), np.cov(values.T, ddof=0))
    assert float(found["dic"]) == pytest.approx(-2 * best.logpdf(values).sum() + 2 * 5, abs=1)


def test_a_predictive_p_is_the_chance_of_a_maximum_no_greater():
    values = normal_readings(60, 2)[..., 0]
    values[0, 1] = 100
    model = model_of(from_array(values), "concordance")
    draws = sampled(model, 250)
    found = checks(model, draws, np.random.default_rng(1))
    sds = np.sqrt(draws["cov"].diagonal(axis1=1, axis2=2))
    each = stats.norm.cdf(model.readings.table.max(axis=0), draws["mean"], sds) ** 60
    assert found["p_maximum"].to_numpy() == pytest.approx(each.mean(axis=0), abs=0.05)
    assert found["p_maximum"].max() > 0.99
    assert found["p_range"] > 0.99
