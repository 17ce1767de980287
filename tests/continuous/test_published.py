"""Published values, and those of the R packages agRee and psych, on public data."""

import re

import numpy as np
import polars as pl
import pytest
from arviz_stats.base import array_stats
from continuous.measured import (
    TAILS,
    draws_of,
    model_of,
    planned,
    sampled,
    table_of,
    unfitted_tables,
)
from fitted import row

from raterflow.ratings.continuous.fitting.checks import checks

DATA_SETS = ["lesion_burden", "pefr", "pet_vt", "sbp", "shrout_fleiss", "winer_judges"]
RATER, FIRST = pl.col("rater"), pl.col("read") == "1"
MATRICES = {
    "lesionBurden.M": RATER == "manual",
    "lesionBurden.G": RATER == "automated",
    "pefr1": FIRST,
    "sbp1": FIRST,
    "sbp1[,c('J','S')]": FIRST & (RATER != "R"),
    "judgeRatings[,2:3]": RATER.is_in(["J2", "J3"]),
    "judgeRatings": pl.lit(True),
    "sf": pl.lit(True),
    **{f"petVT${own}": pl.col("region") == own for own in ("amygdala", "cerebellum", "brainStem")},
}
"""The rows behind each matrix in agRee's calls."""
CLASSICAL = {
    ("icc1", None): ("icc1", "f"),
    ("wscv", "vst"): ("wscv", "stabilised"),
    ("wscv", "delta"): ("wscv", "delta"),
    ("sdd", None): ("repeatability", "chi_square"),
    ("sddm", None): ("repeatability_relative", "stabilised"),
    ("ccc", "jackknifeZ"): ("ccc", "jackknife_z"),
    ("ccc", "jackknife"): ("ccc", "jackknife"),
}
BAYESIAN = {"mvn.jeffreys": "concordance_jeffreys", "mvn.conjugate": "concordance_centred"}


@pytest.fixture(scope="module")
def public(shared_data):
    def read(name, matrix="sf"):
        frame = pl.read_csv(shared_data / "continuous" / name / "data.csv", infer_schema=False)
        frame = frame.rename({"subject": "item", "replicate": "read"}, strict=False)
        return table_of(frame).filter(MATRICES[matrix])

    return read


def classical(table):
    return unfitted_tables(table, ratio=True)["classical"]


def interval(estimates, **keys):
    found = row(estimates, **({"rater": ""} | keys))
    return [found[name] for name in ("estimate", "lower", "upper")]


@pytest.mark.parametrize("name", DATA_SETS)
def test_every_call_of_agree_is_reproduced(shared_data, public, name):
    calls = pl.read_csv(shared_data / "continuous" / name / "reference_agRee.csv")
    estimates = {}
    for call, *expected, _ in calls.iter_rows():
        parts = re.fullmatch(r"agree\.(\w+)\((.+?)(?:, method='(.+)')?\)", call)
        function, matrix, method = parts.groups()
        if matrix not in estimates:
            estimates[matrix] = classical(public(name, matrix))
        if method in BAYESIAN:
            ccc = draws_of(public(name, matrix), BAYESIAN[method], 25_000)["ccc_these"]
            # agRee took 10,000 draws, and the ends of an HPD interval are slow to settle.
            assert np.median(ccc) == pytest.approx(expected[0], abs=0.05 * ccc.std()), call
            ends = array_stats.hdi(ccc, 0.95)
            assert ends == pytest.approx(expected[1:], abs=0.2 * ccc.std()), call
        elif method == "bootstrap":
            found = interval(estimates[matrix], quantity="ccc", method="bootstrap")
            assert found[0] == pytest.approx(expected[0], rel=1e-6)
            assert np.arctanh(found[1:]) == pytest.approx(np.arctanh(expected[1:]), abs=0.1)
        elif method != "bootstrapBC":  # That row records a CCC of 1.80.
            quantity, ours = CLASSICAL[function, method]
            found = interval(estimates[matrix], quantity=quantity, method=ours)
            assert found == pytest.approx(expected, rel=2e-6), call


@pytest.mark.parametrize(
    ("name", "matrix", "ccc"),
    [
        ("pefr", "pefr1", 0.9427424),
        ("pet_vt", "petVT$amygdala", 0.9436049),
        ("pet_vt", "petVT$cerebellum", 0.7992406),
        ("pet_vt", "petVT$brainStem", 0.3146784),
        ("sbp", "sbp1", 0.8037369),
        ("sbp", "sbp1[,c('J','S')]", 0.7258929),
        ("shrout_fleiss", "sf", 0.2537231),
        ("winer_judges", "judgeRatings[,2:3]", 0.8326180),
    ],
)
def test_lins_ccc(public, name, matrix, ccc):
    found = interval(classical(public(name, matrix)), quantity="ccc", method="bootstrap")
    assert found[0] == pytest.approx(ccc, abs=1e-7)


def test_shrout_and_fleiss(public):
    estimates = classical(public("shrout_fleiss"))
    for quantity, expected in {
        "icc1": (0.1657418, -0.1329323, 0.7225601),
        "icc2": (0.2897638, 0.0187865, 0.7610844),
        "icc3": (0.7148407, 0.3424648, 0.9458583),
        "icc1k": (0.4427971, -0.8844422, 0.9124154),
        "icc2k": (0.6200505, 0.0711368, 0.9272320),
        "icc3k": (0.9093155, 0.6756747, 0.9858917),
    }.items():
        assert interval(estimates, quantity=quantity) == pytest.approx(expected, abs=1e-7)
    assert interval(estimates, quantity="sem")[0] ** 2 == pytest.approx(6.26, abs=0.005)


def test_winers_singular_covariance_costs_only_the_multivariate_models(public):
    table = public("winer_judges")
    plan, estimates = planned(table), classical(table)
    assert list(plan.models) == ["twoway", "twoway_t"]
    assert "singular" in plan.refused["concordance"]
    found = [interval(estimates, quantity=f"icc{form}")[0] for form in "123"]
    assert found == pytest.approx([0.7377049, 0.7441365, 0.8250591], abs=1e-7)


def limits(estimates, rater, versus, method):
    keys = {"rater": rater, "versus": versus, "method": method}
    names = ("bias", "sd", "lower_limit", "upper_limit")
    return [interval(estimates, quantity=name, **keys)[0] for name in names]


def by_rater(estimates, quantity, *raters):
    return np.array([interval(estimates, quantity=quantity, rater=own)[0] for own in raters])


def replicate_cccs(estimates, *raters):
    together = (interval(estimates, quantity=f"ccc_{kind}")[0] for kind in ("total", "inter"))
    return [*together, *by_rater(estimates, "ccc_intra", *raters)]


def test_bland_and_altman_1986(public):
    estimates = classical(public("pefr"))
    bias, sd, *_ = limits(estimates, "Mini", "Wright", "first_read")
    assert (-bias, sd) == pytest.approx((-2.117647, 38.76513), abs=1e-5)
    # The paper takes 2 SDs where we take 1.96.
    assert (-bias - 2 * sd, -bias + 2 * sd) == pytest.approx((-79.7, 75.5), abs=0.1)
    repeatability = 2 * np.sqrt(2) * by_rater(estimates, "sem", "Wright", "Mini")
    assert repeatability == pytest.approx([43.2938, 56.3163], abs=1e-4)
    expected = [0.94520, 0.96821, 0.98317, 0.96850]
    assert replicate_cccs(estimates, "Wright", "Mini") == pytest.approx(expected, abs=1e-5)


def test_bland_and_altman_1999(public):
    estimates = classical(public("sbp"))
    for method, expected in {
        "first_read": [-16.29412, 19.61099, -54.73166, 22.14343],
        "replicates": [-15.61961, 20.94895, -56.67955, 25.44033],
    }.items():
        assert limits(estimates, "J", "S", method) == pytest.approx(expected, abs=1e-3)
    assert by_rater(estimates, "sem", *"JS") ** 2 == pytest.approx([37.40784, 83.14118], abs=1e-5)
    expected = [0.78151, 0.82173, 0.96154, 0.96023, 0.92203]
    assert replicate_cccs(estimates, *"JRS") == pytest.approx(expected, abs=1e-5)
    assert {"78", "80"} <= set(unfitted_tables(public("sbp"))["outlying_readings"]["item"])


def test_blood_pressures_are_found_to_be_linked_and_peak_flows_not(public):
    assert planned(public("sbp")).arranged.readings.linked
    assert not planned(public("pefr")).arranged.readings.linked


def test_the_linked_model_gives_the_published_limits_and_repeatability(public):
    draws = draws_of(public("sbp"), "concordance", 300)
    order = [planned(public("sbp")).arranged.raters.index(rater) for rater in "JRS"]
    j, r, s = np.eye(3)[order]
    total = draws["cov"] + draws["error_cov"]
    assert np.median(draws["mean"] @ (j - s)) == pytest.approx(-15.62, abs=0.3)
    # Bland and Altman take the replicates as independent, which adds a little.
    assert np.median(total @ (j - s) @ (j - s)) ** 0.5 == pytest.approx(20.95, rel=0.04)
    sems = np.median(draws["sem_intra_by_rater"], axis=0)
    assert [sems @ j, sems @ s] == pytest.approx(np.sqrt([37.408, 83.141]), rel=0.03)
    values = public("sbp").pivot("rater", index=["item", "read"], values="value")
    observed = (values["J"] - values["R"]).std()
    assert np.median(total @ (j - r) @ (j - r)) ** 0.5 == pytest.approx(observed, rel=0.05)


@pytest.mark.parametrize(
    ("method", "icc", "wscv"),
    [
        ("oneway", (0.796, 0.26, 0.961), (0.0512, 0.031, 0.102)),
        ("oneway_reference", (0.843, 0.37, 0.975), (0.0491, 0.030, 0.097)),
        ("oneway_conjugate", (0.796, 0.04, 0.970), None),
    ],
)
def test_the_cerebellum_under_each_prior(public, method, icc, wscv):
    draws = draws_of(public("pet_vt", "petVT$cerebellum"), method, 50_000, ratio=True)
    median, lower, upper = np.quantile(draws["icc_intra_these"], TAILS)
    assert (median, upper) == pytest.approx(icc[::2], abs=0.002)
    assert lower == pytest.approx(icc[1], abs=0.01)
    if wscv:
        assert np.quantile(draws["wscv_these"], TAILS) == pytest.approx(wscv, abs=0.001)


def test_the_cerebellums_conditional_dic(public):
    model = model_of(public("pet_vt", "petVT$cerebellum"), "oneway_conjugate")
    found = checks(model, sampled(model), np.random.default_rng(1))
    assert float(found["dic_conditional"]) == pytest.approx(32.6, abs=0.5)


@pytest.mark.parametrize(
    ("name", "matrix", "method", "quantity", "factor", "expected"),
    [
        ("pefr", "pefr1", "concordance_conjugate", "ccc", 1, 0.997),
        ("pefr", "pefr1", "concordance_conjugate", "ccc", 1e-3, 0.15),
        ("pet_vt", "petVT$cerebellum", "oneway_conjugate", "icc_intra", 1e-2, 0.66),
    ],
)
def test_the_talks_priors_depend_on_the_unit(
    public, name, matrix, method, quantity, factor, expected
):
    table = public(name, matrix).with_columns(pl.col("value") * factor)
    found = np.median(draws_of(table, method, 2_000)[f"{quantity}_these"])
    assert found == pytest.approx(expected, abs=0.02 * (1 - expected) + 0.001)
    assert "units" in unfitted_tables(table, models=[method])["model_notes"]["kind"]
