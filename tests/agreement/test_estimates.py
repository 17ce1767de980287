"""Values and intervals against independent calculations."""

import numpy as np
import polars as pl
import pytest
from rated import noisy, one, study_of, table_of, table_of_columns
from scipy import stats

from raterflow.ratings.agreement import agreement_tables, consensus

WITH_AREA = study_of(more_scales={"area": {"type": "continuous"}})


def clustered(seed, patients, missing=0.25):
    """Three items a patient, on all of which each rater errs in the same way."""
    rng = np.random.default_rng(seed)
    patient, item, rater = np.indices((patients, 3, 4)).reshape(3, -1)
    truth = rng.uniform(0, 4, (patients, 1)) + rng.normal(0, 0.5, (patients, 4))
    low = noisy(rng, truth[patient, rater] + 0.2 * rater, 0.2)
    frame = pl.DataFrame({"patient": patient, "item": item, "rater": rater, "low": low})
    return table_of(frame.filter(rng.random(len(low)) >= missing))


def with_area(table, seed=0):
    area = table.filter(rater="0").with_columns(
        scale=pl.lit("area"), rater=pl.lit("AI"), role=pl.lit("model"), low=None, high=None
    )
    values = table.filter(rater="0")["low"] + np.random.default_rng(seed).normal(size=area.height)
    return pl.concat([table, area.with_columns(value=values.round(1))], how="vertical_relaxed")


def test_standard_errors_match_the_jackknife_over_patients():
    table = with_area(clustered(0, 70))

    def estimates(ratings):
        tables = agreement_tables(ratings, WITH_AREA)
        names = ("agreement", "category_agreement", "spearman")
        return pl.concat(tables[name].select("estimate", "se", "n") for name in names).drop_nulls()

    left_out = np.array(
        [estimates(table.filter(pl.col("patient") != str(each)))["estimate"] for each in range(70)]
    )
    jackknife = left_out.std(axis=0) * np.sqrt(69)
    rows = estimates(table)
    # The two agree only to first order, so the gap is wider for a category that few items have.
    gap = np.abs(rows["se"].to_numpy() / jackknife - 1)
    assert (gap < np.where(rows["n"].to_numpy() < 50, 0.1, 0.04)).all()


def test_intervals_cover_with_missing_ratings_and_several_items_a_patient():
    def estimates(seed, patients, missing):
        rows = agreement_tables(clustered(seed, patients, missing), study_of())["agreement"]
        return rows.filter(~pl.col("coefficient").str.contains(r"icc\dk"))

    truth = estimates(0, 20_000, 0)["estimate"].to_numpy()
    studies = [estimates(seed, 40, 0.25) for seed in range(1, 151)]
    covered = np.array([(each["lower"] <= truth) & (each["upper"] >= truth) for each in studies])
    assert 0.94 < covered.mean() < 0.985
    assert covered.mean(axis=0).min() > 0.89


def test_perfect_agreement_leaves_room_for_doubt():
    stages = [0, 1, 2, 3, 4] * 6
    rows = agreement_tables(table_of_columns(A=stages, B=stages), study_of())["agreement"]
    assert rows["estimate"].to_list() == rows["upper"].to_list() == [1] * rows.height
    assert rows["lower"].is_between(0.8, 0.99).all()


def test_perfect_agreement_on_two_rare_cases_proves_little():
    finding = [1, 1] + [0] * 98
    rows = agreement_tables(table_of_columns(A=finding, B=finding), study_of("ny"))["agreement"]
    assert one(rows, coefficient="fleiss")["lower"] < 0.6
    assert one(rows, coefficient="icc2")["lower"] < 0.6


def test_raw_agreement_has_nearly_jeffreys_interval_at_the_studys_level():
    table = table_of_columns(A=[0, 1] * 100, B=[0, 1] * 80 + [1, 0] * 20)
    rows = agreement_tables(table, study_of("ny", interval=0.9))["agreement"]
    row = one(rows, coefficient="raw")
    jeffreys = stats.beta(160.5, 40.5).interval(0.9)
    assert (row["lower"], row["upper"]) == pytest.approx(jeffreys, abs=0.002)


def test_iccs_of_incomplete_data_match_fitting_constants_by_least_squares():
    table = clustered(3, 10, missing=0.4)
    score = table["low"].to_numpy()
    items = table.select(pl.concat_str("patient", "item")).to_dummies().to_numpy()
    raters = table.select("rater").to_dummies().to_numpy()

    def unexplained(design):
        return ((score - design @ np.linalg.lstsq(design, score)[0]) ** 2).sum()

    n, k, residual = items.shape[1], 4, unexplained(np.hstack([items, raters]))
    error = residual / (len(score) - n - k + 1)
    item = (unexplained(raters) - residual - (n - 1) * error) / (len(score) - k)
    rater = (unexplained(items) - residual - (k - 1) * error) / (len(score) - n)
    rows = agreement_tables(table, study_of())["agreement"]
    assert one(rows, coefficient="icc3")["estimate"] == pytest.approx(item / (item + error))
    assert one(rows, coefficient="icc2")["estimate"] == pytest.approx(item / (item + rater + error))


def test_agreement_on_a_category_is_that_of_the_category_against_the_rest():
    table = clustered(1, 30)
    is_two = (pl.col("low") == 2).cast(pl.Int16)
    binary = agreement_tables(table.with_columns(low=is_two, high=is_two), study_of("ny"))
    by_category = agreement_tables(table, study_of())["category_agreement"]
    kappa, expected = (
        one(by_category, position=2, coefficient="fleiss"),
        one(binary["agreement"], coefficient="fleiss"),
    )
    for value in ("estimate", "lower", "upper"):
        assert kappa[value] == pytest.approx(expected[value])


def test_specific_agreement_and_confusion_by_hand():
    tables = agreement_tables(table_of_columns(A=[1, 1, 1, 0], B=[1, 0, 0, 0]), study_of("ny"))
    specific = one(tables["category_agreement"], label="y", coefficient="specific")
    assert (specific["estimate"], specific["n"], specific["share"]) == (0.5, 3, 0.5)
    confusion = tables["confusion"].filter(comparison="inter")
    assert confusion.filter(rater="A")["count"].to_list() == [1, 0, 2, 1]
    assert confusion.filter(rater="")["count"].to_list() == [1, 1, 1, 1]


@pytest.mark.parametrize("block", [10**6, 35])
def test_each_reader_meets_the_median_of_the_others(monkeypatch, block):
    monkeypatch.setattr(consensus, "_BLOCK", block)
    table = clustered(2, 20, missing=0)
    stages = table["low"].to_numpy().reshape(-1, 4)
    direct = table_of_columns(A=stages[:, 0], B=np.median(stages[:, 1:], axis=1))
    keys = {"coefficient": "cohen", "weights": "linear"}
    expected = one(agreement_tables(direct, study_of())["agreement"], rater="A", versus="B", **keys)
    for role in ("reader", "reference"):
        first = pl.when(pl.col("rater") == "0").then(pl.lit(role)).otherwise("role")
        rows = agreement_tables(table.with_columns(role=first), study_of())["consensus_agreement"]
        row = one(rows, rater="0", role=role, **keys)
        assert row["estimate"] == pytest.approx(expected["estimate"])


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("ordinal", {(0, 1): 0.5, (0, 2): 0.5, (4, 2): 1}),
        ("nominal", {(0, 1): 0.5, (0, 2): 0.5, (4, 1): 0.5, (4, 3): 0.5}),
    ],
)
def test_a_tied_consensus_is_shared(kind, expected):
    table = table_of_columns(A=[0, 4], B=[1, 1], C=[2, 3])
    confusion = agreement_tables(table, study_of(kind=kind))["confusion"]
    counts = confusion.filter(pl.col("count") > 0, comparison="consensus", rater="A")
    assert {(a, b): n for a, b, n in counts.select("row", "column", "count").rows()} == expected


@pytest.mark.parametrize("sign", [1, -1])
def test_spearman_matches_scipy(sign):
    table = with_area(clustered(4, 30, missing=0)).with_columns(pl.col("value") * sign)
    medians = np.median(table.filter(scale="stage")["low"].to_numpy().reshape(-1, 4), axis=1)
    expected = stats.spearmanr(table.filter(scale="area")["value"], medians).statistic
    row = one(agreement_tables(table, WITH_AREA)["spearman"], rater="AI", versus_scale="stage")
    assert row["lower"] < row["estimate"] == pytest.approx(expected)
    assert row["estimate"] < row["upper"]
    assert (row["scale"], row["n"], row["patients"]) == ("area", 90, 30)
