from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from rated import study_of
from scipy import stats

from raterflow.ratings.ordinal.fitting.implied import implied_agreement
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.fitting.variances import Variances
from raterflow.ratings.ordinal.order import occasion_order
from raterflow.ratings.ordinal.plan import plan_fits
from raterflow.ratings.ordinal.summary.findings import (
    _median_of_others,
    finding_rows,
    findings_among,
)
from raterflow.ratings.ordinal.summary.groups import coupled_difference
from raterflow.ratings.ordinal.summary.posterior import (
    described,
    probability_greater,
    probability_of_direction,
    reweighted,
)
from raterflow.ratings.ordinal.summary.profiles import Trait
from raterflow.ratings.simulate import Truth, simulate


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_probability_greater_is_over_all_pairs_with_ties_a_half(rng):
    one, other = rng.integers(0, 9, 200), rng.integers(1, 8, 150)
    expected = stats.mannwhitneyu(one, other).statistic / (200 * 150)
    assert probability_greater(one, other) == pytest.approx(expected)


def test_probability_of_direction():
    assert probability_of_direction(np.array([-1, -2, -3, 4])) == 0.75


def test_reweighting(rng):
    draws = rng.standard_normal(100_000)
    same = reweighted(draws, np.zeros_like(draws), 0.9)
    for name in ("median", "lower", "upper"):
        assert same[name] == pytest.approx(described(draws, 0.9)[name])
    # These weights move a standard normal up by 0.5.
    assert reweighted(draws, 0.5 * draws, 0.9)["upper"] == pytest.approx(0.5 + 1.645, abs=0.03)


@pytest.mark.parametrize("correlation", [0, 0.6])
def test_a_coupled_difference_has_the_textbook_spread(correlation, rng):
    difference = coupled_difference(rng.normal(1, 1, 8000), rng.normal(0, 2, 8000), correlation, 1)
    assert difference.mean() == pytest.approx(1, abs=0.08)
    assert difference.var() == pytest.approx(5 - 4 * correlation, rel=0.05)


@pytest.mark.parametrize("raters", [2, 5, 40])
@pytest.mark.parametrize("same_rater", [False, True])
def test_implied_agreement_matches_a_simulation(raters, same_rater, rng):
    cut, effect, n = np.array([-1.5, 0.2, 2.0]), rng.normal(0, 0.7, raters), 200_000
    first = rng.integers(raters, size=n)
    second = first if same_rater else (first + rng.integers(1, raters, n)) % raters
    case = rng.normal(0, 3**0.5, n)
    a, b = (np.digitize(case + effect[r] + rng.normal(0, 1.2, n), cut) for r in (first, second))
    a_again = np.digitize(rng.permutation(case) + effect[first] + rng.normal(0, 1.2, n), cut)
    kappa = 1 - np.mean((a - b) ** 2) / np.mean((a_again - b) ** 2)
    found = implied_agreement(
        cut[None], effect[None], np.array([3.0]), np.array([1.44]), same_rater
    )
    np.testing.assert_allclose(np.ravel(found), [np.mean(a == b), kappa], atol=0.006)


@pytest.mark.parametrize("raters", [2, 3, 4, 7])
def test_median_of_others(raters, rng):
    panel = rng.standard_normal((5, raters))
    expected = [np.median(np.delete(panel, n, axis=1), axis=1) for n in range(raters)]
    np.testing.assert_allclose(_median_of_others(panel), np.transpose(expected))


def severities(rng, means, sd):
    return [Trait(f"R{n}", "severity", rng.normal(mean, sd, 4000)) for n, mean in enumerate(means)]


def said(traits):
    return [row["text"] for row in finding_rows("s", traits, findings_among(traits))]


def test_findings_allow_for_the_number_of_raters(rng):
    named = [bool(findings_among(severities(rng, rng.normal(0, 1, 20), 1))) for _ in range(60)]
    assert np.mean(named) <= 0.1


def test_one_outlier_does_not_make_the_others_stand_out(rng):
    assert said(severities(rng, [0, 0, 0, 3], 0.05)) == [
        "Rater R3 gives higher stages than the others, by 3.0 SDs of reading noise."
    ]


def test_a_sure_but_tiny_difference_is_no_finding(rng):
    assert said(severities(rng, [0, 0, 0, 0.1], 0.001))[0].startswith("Nobody stands out")


def test_two_raters_are_compared_with_each_other(rng):
    (text,) = said(severities(rng, [1, 0], 0.05))
    assert text.startswith("Rater R0 gives higher stages than rater R1")


def test_of_three_raters_only_the_odd_one_is_named(rng):
    (text,) = said(severities(rng, [1, 0, 0], 0.05))
    assert text.startswith("Rater R0 gives higher stages than the others, by 1.0")


def test_panels_that_share_no_item_are_not_compared(rng):
    traits = severities(rng, [-1, -1, 1, 1], 0.05)
    assert len(said(traits)) == 4
    apart = [replace(trait, panel=n // 2) for n, trait in enumerate(traits)]
    (text,) = said(apart)
    assert text.endswith("no rater clearly differs from the others.")


def test_nothing_is_said_where_nothing_was_compared(rng):
    assert said([Trait("A", "bridge_rate", rng.beta(5, 20, 4000))]) == []


@pytest.mark.parametrize(
    "names",
    [("test", "retest"), ("Pre", "Post"), ("before", "after"), ("glass", "digital"), ("2", "10")],
)
def test_occasions_come_in_their_usual_order(names):
    assert tuple(sorted(names[1:] + names[:1], key=occasion_order)) == names


def explained(values, truth):
    """The shares of a covariate's variance: between items, between raters, between re-reads."""
    table = simulate(truth, 1).with_columns(values.alias("covariate:x"))
    plan = plan_fits(table, study_of(methods=["down"], covariates={"x": "numeric"}))[0]
    draws = pl.DataFrame({"var_cases": 1, "var_item_rater": 0, "var_drift": 0, "effect.1": 1.0})
    parts = np.ravel(Variances(Model(plan.model_input), draws).explained)
    return parts / parts.sum()


ITEM, RATER, READ = (pl.col(name).cast(float) for name in ("item", "rater", "read"))


@pytest.mark.parametrize(
    ("values", "missing", "shares"),
    [
        (ITEM.sin(), 0, (1, 0, 0)),
        (ITEM.sin() + 0.01 * (pl.int_range(pl.len()) == 0), 0, (1, 0, 0)),
        (RATER, 0, (0, 1, 0)),
        (RATER, 0.7, (0, 1, 0)),
        (READ, 0, (0, 0, 1)),
        (ITEM.sin() + (2 * ITEM + 977 * RATER).pow(2).sin(), 0, (0.5, 0.5, 0)),
    ],
)
def test_a_covariates_variance_goes_where_its_values_differ(values, missing, shares):
    np.testing.assert_allclose(explained(values, Truth(missing=missing)), shares, atol=0.04)
