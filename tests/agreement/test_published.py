"""The reference values in the public data sets' SOURCE.md files."""

from decimal import Decimal
from math import sqrt

import numpy as np
import polars as pl
import pytest
from rated import one, public, study_of

from raterflow.ratings.agreement import agreement_tables
from raterflow.ratings.agreement.panel import Panel

KRIPPENDORFF = "textbook_artificial/krippendorff_12x4.csv"


def printed(text):
    return pytest.approx(float(text), abs=0.5 * 10.0 ** Decimal(text).as_tuple().exponent)


def agreement(shared_data, path, levels):
    return agreement_tables(public(shared_data, path, levels), study_of(levels))["agreement"]


def divided_by_n(row):
    """The sources' variances divide by n, and ours by n - 1."""
    return row["se"] * sqrt(1 - 1 / row["n"])


@pytest.mark.parametrize(
    ("coefficient", "weights", "value", "se"),
    [
        ("conger", "none", "0.361290", "0.028881"),
        ("conger", "linear", "0.515924", "0.034694"),
        ("conger", "quadratic", "0.646884", "0.039399"),
        ("fleiss", "none", "0.3543351", "0.030018"),
        # Printed as 0.509672: see the next test.
        ("fleiss", "linear", "0.50967", "0.036048"),
        ("fleiss", "quadratic", "0.641728", "0.040832"),
    ],
)
def test_holmquist(shared_data, coefficient, weights, value, se):
    table = agreement(shared_data, "holmquist/ratings.csv", range(1, 6))
    row = one(table, coefficient=coefficient, weights=weights)
    assert row["estimate"] == printed(value)
    assert divided_by_n(row) == printed(se)


def test_holmquist_linear_fleiss_in_whole_numbers(shared_data):
    stages = public(shared_data, "holmquist/ratings.csv", range(1, 6))["low"].to_numpy().astype(int)
    slides = stages.reshape(118, 7)
    observed = np.abs(slides[:, :, None] - slides[:, None, :]).sum() / (118 * 7 * 6)
    exact = 1 - observed / (np.abs(stages[:, None] - stages).sum() / 826**2)
    table = agreement(shared_data, "holmquist/ratings.csv", range(1, 6))
    assert exact == printed("0.5096715")
    assert one(table, coefficient="fleiss", weights="linear")["estimate"] == pytest.approx(exact)
    assert one(table, coefficient="icc2")["estimate"] == printed("0.6488251")


@pytest.mark.parametrize(
    ("city", "weights", "value", "se"),
    [
        ("Winnipeg", "none", "0.2079425", "0.0505"),
        ("Winnipeg", "linear", "0.380", "0.0517"),
        ("New Orleans", "none", "0.2965166", "0.0785"),
        ("New Orleans", "linear", "0.477", "0.0730"),
    ],
)
def test_multiple_sclerosis(shared_data, city, weights, value, se):
    levels = ["Certain", "Probable", "Possible", "Doubtful"]
    ratings = public(shared_data, "ms_landis_koch/ratings.csv", levels, patients="visit")
    table = agreement_tables(ratings, study_of(levels))["agreement"]
    pair = {"rater": "new_orleans_neurologist", "versus": "winnipeg_neurologist"}
    row = one(table, visit=city, coefficient="cohen", weights=weights, **pair)
    assert row["estimate"] == printed(value)
    assert divided_by_n(row) == printed(se)


IRRCAC = [
    ("gwet", "none", "0.77544", "0.14295"),
    ("fleiss", "none", "0.76117", "0.15302"),
    ("krippendorff", "none", "0.74342", "0.14557"),
    ("krippendorff", "quadratic", "0.84911", "0.12913"),
    ("conger", "none", "0.76282", "0.14917"),
    ("brennan_prediger", "none", "0.77273", "0.14472"),
    ("gwet", "quadratic", "0.914", "0.10396"),
    ("fleiss", "quadratic", "0.86494", "0.14603"),
    ("conger", "quadratic", "0.85771", "0.14367"),
    ("brennan_prediger", "quadratic", "0.90152", "0.11089"),
]


@pytest.mark.parametrize(
    ("coefficient", "weights", "value"),
    [
        *(row[:3] for row in IRRCAC),
        ("raw", "none", "0.8181818"),
        ("krippendorff", "ordinal", "0.815"),
        ("krippendorff", "ratio", "0.797"),
    ],
)
def test_krippendorffs_example(shared_data, coefficient, weights, value):
    table = agreement(shared_data, KRIPPENDORFF, range(1, 6))
    assert one(table, coefficient=coefficient, weights=weights)["estimate"] == printed(value)


def test_irrcac_errors_differ_by_how_an_item_with_one_rating_counts(shared_data, monkeypatch):
    """irrCAC gives such an item an agreement of 0, and scales up the others' to make up for it.

    For alpha it moves the small-sample factor, here 39/40, to the term for items' unequal sizes.
    """
    errors, estimate = {}, Panel._estimate

    def also_as_irrcac(panel, coefficient, weights, observed, chance, on_chance=0.0, **more):
        shortfall = observed.value / chance.expected
        influence = (shortfall * on_chance - observed.influence) / chance.expected
        if coefficient == "krippendorff":
            sizes = panel.paired * (panel.raters / 40 - 1 / 11)
            variance = (((influence - shortfall / 40 * sizes) * 40 / 39) ** 2).sum() * 11 / 10
        else:
            singles = (1 - shortfall) * (panel.paired / 11 - 1 / 12)
            variance = ((influence + singles) ** 2).sum() * 12 / 11
        errors.setdefault((coefficient, weights), sqrt(variance))
        return estimate(panel, coefficient, weights, observed, chance, on_chance, **more)

    monkeypatch.setattr(Panel, "_estimate", also_as_irrcac)
    agreement(shared_data, KRIPPENDORFF, range(1, 6))
    for coefficient, weights, _, se in IRRCAC:
        assert errors[coefficient, weights] == printed(se), (coefficient, weights)


@pytest.mark.parametrize(
    ("coefficient", "value"),
    [
        ("krippendorff", "0.618"),
        ("gwet", "0.686"),
        ("conger", "0.614"),
        ("fleiss", "0.601"),
        ("brennan_prediger", "0.663"),
    ],
)
def test_gwets_example(shared_data, coefficient, value):
    table = agreement(shared_data, "textbook_artificial/gwet_20x5.csv", range(4))
    assert one(table, coefficient=coefficient, weights="linear")["estimate"] == printed(value)


def test_shrout_and_fleiss(shared_data):
    table = agreement(shared_data, "textbook_artificial/shrout_fleiss_6x4.csv", range(1, 11))
    iccs = table.filter(pl.col("coefficient").str.starts_with("icc"))
    assert iccs["coefficient"].to_list() == ["icc1", "icc2", "icc3", "icc1k", "icc2k", "icc3k"]
    assert iccs["estimate"].round(2).to_list() == [0.17, 0.29, 0.71, 0.44, 0.62, 0.91]
    assert iccs["lower"].round(2).to_list() == [-0.13, 0.02, 0.34, -0.88, 0.07, 0.68]
    assert iccs["upper"].round(2).to_list() == [0.72, 0.76, 0.95, 0.91, 0.93, 0.99]
