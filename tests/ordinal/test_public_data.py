"""Default fits of real studies."""

import numpy as np
import polars as pl
import pytest
from fitted import analyse, row
from rated import public, study_of, table_of


def test_holmquist(shared_data, executable, tmp_path):
    table = public(shared_data, "holmquist/ratings.csv", range(1, 6))
    tables, _ = analyse(table, study_of(range(1, 6)), executable, tmp_path)
    assert tables["diagnostics"]["converged"].all()
    # R's ordinal::clmm gives 0.7174. New raters' ICC is lower by the prior on seven raters.
    icc = {r: row(tables["reliability"], quantity="icc_inter", raters=r) for r in ("new", "these")}
    assert icc["these"]["median"] == pytest.approx(0.7174, abs=0.02)
    assert icc["new"]["median"] == pytest.approx(0.7174, abs=0.04)
    # The published quadratic kappa is 0.647.
    kappa = row(tables["reliability"], quantity="kappa_quadratic_inter")
    assert kappa["median"] == pytest.approx(0.647, abs=0.02)

    def profile(quantity):
        return tables["raters"].filter(quantity=quantity).sort("rater")["median"].to_numpy()

    raw = table.group_by("rater").agg("low").sort("rater")["low"].to_list()
    assert np.corrcoef(profile("severity"), np.mean(raw, axis=1))[0, 1] > 0.97
    for boundary in (1, 2, 3):
        crossed = np.mean(np.array(raw) >= boundary, axis=1)
        assert np.corrcoef(profile(f"boundary_{boundary}"), crossed)[0, 1] < -0.85
    lenient = row(tables["rater_findings"], rater="F", quantity="severity")
    assert "gives lower stages" in lenient["text"]
    assert row(tables["model_comparison"], model="by_rater")["better"] == "by_rater"

    checks = tables["predictive_checks"].filter(statistic="label")
    inside = pl.col("observed").is_between("lower", "upper").mean()
    covered = dict(checks.group_by("variant").agg(inside).rows())
    assert covered[""] < 0.85 < 0.95 < covered["by_rater"]


def test_wine_covariates_agree_with_clmm(shared_data, executable, tmp_path):
    wine = pl.read_csv(shared_data / "ordinal/wine/ratings.csv", infer_schema=False)
    table = table_of(wine.with_columns(low=pl.col("rating").cast(int) - 1)).join(
        wine.select("item", "rater", pl.col("temp", "contact").name.prefix("covariate:")),
        on=["item", "rater"],
    )
    covariates = {"temp": "categorical", "contact": "categorical"}
    study = study_of(covariates=covariates, rater_profiles=False)
    tables, _ = analyse(table, study, executable, tmp_path)
    # ordinal::clmm(rating ~ temp + contact + (1|item) + (1|rater), link = "probit")
    for level, estimate, se in [("warm", 1.8000, 0.3269), ("yes", 1.0482, 0.2855)]:
        effect = row(tables["covariate_effects"], level=level, varies_by="item")
        assert effect["median"] == pytest.approx(estimate, abs=se / 3)
        assert effect["pd"] > 0.97
    icc = dict(tables["reliability"].filter(raters="these").select("quantity", "median").rows())
    # Without covariates clmm gives 0.39, and with them it leaves the bottles no variance.
    assert icc["icc_inter"] == pytest.approx(0.39, abs=0.08)
    assert icc["icc_inter_adjusted"] < 0.1


NOTTINGHAM = ("nottingham_breast/all_scales.csv", range(1, 4))
STUDIES = {
    "anesthesia": ("anesthesia/ratings.csv", range(1, 5)),
    "lidc": ("lidc/ratings.csv", range(1, 6)),
    "ms": ("ms_landis_koch/ratings.csv", ["Certain", "Probable", "Possible", "Doubtful"]),
    **dict.fromkeys(["grade", "tubules", "pleomorphism", "mitoses"], NOTTINGHAM),
}


@pytest.mark.parametrize("name", STUDIES)
def test_converges(name, shared_data, executable, tmp_path):
    path, levels = STUDIES[name]
    table = public(shared_data, path, levels).filter(pl.col("scale").is_in(["stage", name]))
    study = study_of(levels, rater_profiles=False)
    tables, _ = analyse(table.with_columns(scale=pl.lit("stage")), study, executable, tmp_path)
    diagnostics = row(tables["diagnostics"], method="plain", converged=True, route="integrated")
    assert diagnostics["integration_error"] < 0.1
