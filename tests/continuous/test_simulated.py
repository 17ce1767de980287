"""Simulated truths. benchmarks/continuous_recovery.py repeats these on many small studies."""

import numpy as np
import polars as pl
import pytest
from continuous.measured import TAILS, draws_of, from_array, normal_readings, unfitted_tables
from continuous.truths import SCENARIOS
from fitted import row
from scipy import stats

from raterflow.figures.coverage import draw_coverage
from raterflow.ratings.continuous.coverage import coverage_study
from raterflow.ratings.continuous.summary.differences import of_difference
from raterflow.study.schema import Scale


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_large_study_recovers_the_truth(name):
    scenario = SCENARIOS[name]
    draws = scenario.fitted(items=400, seed=2, draws=250)
    assert draws[scenario.quantity].std() < 0.04
    for quantity, truth in ({scenario.quantity: scenario.truth} | scenario.parameters).items():
        assert 0.001 < np.mean(draws[quantity] < truth) < 0.999, quantity


def test_further_raters_leave_a_pairs_posterior_as_bland_and_altman_have_it():
    values = normal_readings(14, 8)[..., 0]
    cov = draws_of(from_array(values), "concordance", 5_000)["cov"]
    one, other = values[:, np.argsort(values.min(axis=0))[:2]].T
    expected = 13 * np.var(one - other, ddof=1) / stats.chi2.isf(TAILS, 13)
    found = np.quantile(cov[:, :2, :2] @ [1, -1] @ [1, -1], TAILS)
    assert found == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("nu", [None, 5])
def test_limits_tdi_and_coverage_describe_the_differences(nu):
    law = stats.t(nu, 3, 2) if nu else stats.norm(3, 2)
    differences = law.ppf((np.arange(20_000) + 0.5) / 20_000)
    scale = Scale(type="continuous", tolerance=4, tdi=0.8)
    found = of_difference(np.array([3.0]), np.array([law.std()]), nu and np.array([nu]), scale)
    expected = {
        "lower_limit": law.ppf(0.025),
        "upper_limit": law.ppf(0.975),
        "tdi": np.quantile(abs(differences), 0.8),
        "coverage": np.mean(abs(differences) < 4),
    }
    assert {name: found[name].item() for name in expected} == pytest.approx(expected, abs=1e-3)


def test_the_classical_limits_intervals_have_their_stated_coverage():
    values = normal_readings(30, 2)[..., 0]
    difference = values[:, 0] - values[:, 1]
    found = row(unfitted_tables(from_array(values))["classical"], quantity="upper_limit")
    ends = (np.array([found["lower"], found["upper"]]) - difference.mean()) / difference.std(ddof=1)
    # The ends are fixed multiples of the SD, so the noncentral t gives their exact coverage.
    below = stats.nct.cdf(ends * 30**0.5, 29, stats.norm.ppf(0.975) * 30**0.5)
    assert below[1] - below[0] == pytest.approx(0.95, abs=0.005)


def test_the_coverage_study(tmp_path):
    results = coverage_study(seed=1, level=0.95, data_sets=25)
    assert results.n_unique(["n", "setting"]) == 27
    sds = results.filter(n=5, quantity="wscv", method="delta").select("sd_item", "sd_error")
    assert sds.rows()[:4] == [(1, 1), (2, 1), (3, 1), (1, 2)]
    wscv = results.filter(quantity="wscv").group_by("method").agg(pl.mean("coverage"))
    coverage = dict(wscv.rows())
    for prior in ("jeffreys", "reference", "conjugate"):
        assert coverage[prior] == pytest.approx(0.95, abs=0.025)
    assert coverage["delta"] < coverage["stabilised"]
    draw_coverage(results.filter(n=5), 0.95, tmp_path)
    assert len(list(tmp_path.glob("*.svg"))) == 8
