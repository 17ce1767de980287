"""With no ratings, the program must draw from the documented priors: this checks each Jacobian."""

import numpy as np
import polars as pl
import pytest
from fitted import job_for
from scipy import stats
from scipy.special import expit

from raterflow.ratings.ordinal.fitting.integrated import Integral
from raterflow.ratings.ordinal.fitting.parameters import parameter_data
from raterflow.ratings.ordinal.fitting.patterns import Patterns
from raterflow.ratings.ordinal.fitting.program import Program, vector
from raterflow.ratings.ordinal.fitting.rule import Rule
from raterflow.ratings.ordinal.fitting.sampler import Effort, sample
from raterflow.ratings.simulate import Truth, simulate

N = 100_000


def prior_draws(executable, folder, method, variant="", **settings):
    table = simulate(Truth(patients=3, items=4, raters=3, shares=(1, 1, 1), bridge_rate=0.6), 2)
    table = table.with_columns(pl.col("item").cast(float).alias("covariate:dose"))
    _, job = job_for(table, executable, folder, method, variant, range(3), **settings)
    coarse = Rule(step=5, fineness=1, patient_stride=1, sharpness=0, tolerance=1)
    data = (
        parameter_data(job.model) | Integral.unpruned(job.model, Patterns(job.model), coarse).data
    )
    # Terms of no cells are 1 at any parameter value, and so cannot underflow.
    data |= {"term_cells": 0, "term_cell": [], "term_start": np.ones(data["terms"] + 1, dtype=int)}
    data |= {name: 0 * data[name] for name in ("lone_count", "patient_count", "report_count")}
    program = Program(executable, data, folder, 1)
    return sample(program, Effort(300, 500, 0.9), {}, 1, 2)


def assert_same(draws, expected):
    assert stats.ks_2samp(np.ravel(draws), expected).statistic < 0.075


def half_t(scale, rng):
    return scale * np.abs(rng.standard_t(3, N))


def test_default_priors(executable, tmp_path):
    scales = {"item_sd": 0.5, "rater_sd": 0.4, "item_rater_sd": 0.3, "covariate_sd": 0.5}
    draws = prior_draws(
        executable, tmp_path, "mixture", "by_rater", priors=scales, covariates={"dose": "numeric"}
    )
    rng = np.random.default_rng(0)
    within = draws["var_cases"] * draws["item_share"]
    assert_same(within.sqrt(), half_t(0.5, rng))
    assert_same((draws["var_cases"] - within).sqrt(), half_t(0.5, rng))
    spreads = {"rater": 0.4, "item_rater": 0.3, "drift": 0.25, "log_noise": 0.3, "log_gap": 0.3}
    for name, scale in (spreads | {"rater_boundary": 0.5}).items():
        assert_same(draws[f"var_{name}"].sqrt(), half_t(scale, rng))

    def standardised(name, first, second, variance):
        values = vector(draws, name)
        return (values[:, first] - values[:, second]) / np.sqrt(2 * draws[variance].to_numpy())

    normal = rng.standard_normal(N)
    assert_same(standardised("rater_effect", 0, 1, "var_rater"), normal)
    assert_same(standardised("slot_effect", 0, 1, "var_drift"), normal)
    assert_same(standardised("log_noise", 0, 1, "var_log_noise"), normal)
    assert_same(standardised("log_gap", 0, 1, "var_log_gap"), normal)
    assert_same(standardised("cut", 1, 0, "cut_var"), np.abs(normal))
    assert_same(draws["effect.1"] / draws["var_score"].sqrt(), 0.5 * normal)
    assert_same(expit(draws["logit_lean.1"].to_numpy()), rng.beta(2, 2, N))


def test_published_priors(executable, tmp_path):
    draws = prior_draws(executable, tmp_path, "mixture_published")
    rng = np.random.default_rng(0)
    for name in ("var_rater", "var_item_rater"):
        assert_same(draws[name], half_t(20**0.5, rng))
    assert_same(draws["var_cases"] * draws["item_share"], half_t(20**0.5, rng))
    assert draws["var_drift"].max() == 0
    size, mean = 0.1 * (1 + rng.pareto(1.5, N)), rng.beta(10, 10, N)
    expected = rng.beta(size * mean, size * (1 - mean))
    lean = expit(vector(draws, "logit_lean"))
    for edge in (1e-6, 0.01, 0.2, 0.5, 0.99):
        assert np.mean(lean < edge) == pytest.approx(np.mean(expected < edge), abs=0.03)
    # The cut points, the intercept and the mean rater each add to the variance.
    origin = vector(draws, "cut").mean(axis=1) - vector(draws, "rater_effect").mean(axis=1)
    assert_same(origin / np.sqrt(3 / 2 + 3 + draws["var_rater"] / 3), rng.standard_normal(N))


def test_own_bridge_widths_keep_their_priors_their_middles_and_their_order(executable, tmp_path):
    draws = prior_draws(executable, tmp_path, "expanded", "own_widths", priors={"item_sd": 0.5})
    rng = np.random.default_rng(0)
    assert_same(draws["var_log_width"].sqrt(), half_t(1, rng))
    assert_same(draws["var_log_gap"].sqrt(), half_t(0.3, rng))
    spread = (draws["log_width.1"] - draws["log_width.2"]) / (2 * draws["var_log_width"]).sqrt()
    assert_same(spread, rng.standard_normal(N))
    own = vector(draws, "rater_cut").reshape(draws.height, -1, 4)
    assert (np.diff(own) >= 0).all()
    cut = vector(draws, "cut")
    lowest = np.exp((draws["log_width.1"] + draws["log_gap.1.1"]).to_numpy())
    expected = cut[:, :2].mean(axis=1) - lowest * (cut[:, 1] - cut[:, 0]) / 2
    np.testing.assert_allclose(own[:, 0, 0], expected, rtol=1e-3, atol=1e-3)
