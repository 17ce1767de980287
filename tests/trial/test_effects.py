import numpy as np
import polars as pl
import pytest
from fitted import row
from trial.made import COLUMNS, simulated_rows, tables_of, trial_study

from raterflow.inputs import read_inputs
from raterflow.study.load import parse_study
from raterflow.trial.model import plan_fits

# R's ordinal 2025.12.29, on the ratings after baseline, with 15 quadrature nodes:
# clmm(rating ~ visit + visit:drug + baseline + (1 | patient), link = "probit")
CLMM = {
    "arthritis": {"1": (0.325, 0.173), "3": (0.535, 0.175), "5": (0.650, 0.176)},
    "schizophrenia": {"1": (-0.812, 0.202), "3": (-1.359, 0.215), "6": (-1.891, 0.232)},
}
DESIGNS = {
    "arthritis": ("month", "0135", "12345", "higher"),
    "schizophrenia": ("week", "0123456", "1234", "lower"),
}


@pytest.mark.parametrize("name", CLMM)
def test_public_trials_agree_with_clmm(name, shared_data, executable, tmp_path):
    column, visits, levels, better = DESIGNS[name]
    ratings = {"file": shared_data / "trials" / name / "ratings.csv"}
    ratings |= {"columns": {"patient": "patient", "visit": column}}
    ratings |= {"scales": {"rating": {"levels": [*levels]}}}
    trial = {"arm": "arm", "control": "placebo", "visits": [*visits], "better": better}
    study = parse_study({"ratings": ratings, "trial": trial}, tmp_path)
    tables = tables_of(study, executable, tmp_path)
    effects = tables["treatment_effect"].filter(versus="placebo")
    for visit, (estimate, se) in CLMM[name].items():
        found = row(effects, visit=visit, quantity="latent")
        assert found["median"] == pytest.approx(estimate, abs=0.2 * se)
        assert found["upper"] - found["lower"] == pytest.approx(2 * 1.96 * se, rel=0.1)
    # The published logit models find that both drugs help.
    assert row(effects, visit="", quantity="improving")["lower"] > 0
    modelled = tables["treatment_effect"].filter(visit=visits[-1], versus="")
    for arm, observed in tables["responders"].filter(population="assessed")["arm", "rate"].rows():
        assert row(modelled, arm=arm)["median"] == pytest.approx(observed, abs=0.08)


def test_one_unnamed_rating_a_visit_is_a_plain_probit_regression(executable, tmp_path):
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    rows = [[*own[:3], own[4]] for own in simulated_rows(200, "A")]
    study = trial_study(tmp_path, rows, [name for name in COLUMNS if name != "rater"])
    found = row(tables_of(study, executable, tmp_path)["treatment_effect"], quantity="latent")
    before, after = (np.array([own[3] for own in rows[n::2]]) for n in (0, 1))
    peer = OrderedModel(after, np.c_[np.arange(200) % 2, before]).fit(method="bfgs", disp=False)
    assert found["median"] == pytest.approx(peer.params[0], abs=0.03)
    assert found["upper"] - found["lower"] == pytest.approx(3.92 * peer.bse[0], rel=0.1)


def test_the_chance_of_improving_is_what_readers_see_under_each_method(executable, tmp_path):
    rows = simulated_rows(120, bridges=0.2)
    study = trial_study(tmp_path, rows, ratings={"methods": ["down", "expanded"]})
    effects = tables_of(study, executable, tmp_path)["treatment_effect"]
    frame = pl.DataFrame([[*own[:4], str(own[4])] for own in rows], COLUMNS, orient="row")
    low, high = (pl.col("stage").str.slice(end, 1).cast(int) for end in (0, -1))
    for method, stage in {"down": low, "expanded": (low + high) / 2}.items():
        pairs = frame.with_columns(stage=stage).pivot("visit", values="stage")
        seen = pairs.group_by("arm").agg((pl.col("after") <= pl.col("before") - 1).mean())
        for arm, rate in seen.rows():
            found = row(effects, method=method, arm=arm, versus="")
            assert found["median"] == pytest.approx(rate, abs=0.05)
        assert row(effects, method=method, quantity="latent")["upper"] < 0


def test_renaming_an_arm_or_reordering_rows_refits_nothing(tmp_path):
    def model_input(rows):
        study = trial_study(tmp_path, rows)
        inputs = read_inputs(study)
        (plan,) = plan_fits(inputs.ratings.table, inputs.frames["patients"], study, study.trial)
        return plan.model_input

    rows = simulated_rows(20)
    renamed = [["zeta" if cell == "drug" else cell for cell in own] for own in reversed(rows)]
    assert model_input(rows) == model_input(renamed)
