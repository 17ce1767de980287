"""Fits of simulated studies, against their truth."""

import importlib.util
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from fitted import analyse, job_for, row
from rated import study_of

from raterflow import bundle
from raterflow.ratings.ordinal.fitting import evaluation
from raterflow.ratings.ordinal.summary.notes import NEAR_PERFECT
from raterflow.ratings.simulate import Truth, simulate, true_stages
from raterflow.ratings.table import IS_BRIDGE, ITEM
from raterflow.reading import read_ratings
from raterflow.study.load import load_study

CONFIG = bundle.ROOT / "config"


@pytest.fixture(scope="module")
def demo(executable, tmp_path_factory):
    table = read_ratings(load_study(CONFIG / "study.yaml")).table
    study = study_of(methods=["mixture"], rater_profiles=False)
    table = table.with_columns(scale=pl.lit("stage"))
    return table, analyse(table, study, executable, tmp_path_factory.mktemp("demo")).tables


@pytest.fixture(scope="module")
def demo_script():
    spec = importlib.util.spec_from_file_location("simulate_demo", CONFIG / "simulate_demo.py")
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))
    return script


def test_the_demo_has_the_papers_design_and_is_what_its_script_writes(demo, demo_script):
    table, _ = demo
    assert table.select(pl.col("patient", "item", "rater", "read").n_unique()).row(0) == (
        273,
        287,
        4,
        2,
    )
    assert table.select(IS_BRIDGE.mean()).item() == pytest.approx(0.21, abs=0.01)
    assert demo_script.ratings().write_csv() == (CONFIG / "ratings.csv").read_text()
    assert demo_script.true_values().write_csv() == (CONFIG / "true_values.csv").read_text()


def test_the_demos_intervals_hold_its_true_values(demo):
    _, tables = demo
    for true in pl.read_csv(CONFIG / "true_values.csv").iter_rows(named=True):
        if true["raters"]:
            found = row(tables["reliability"], quantity=true["quantity"], raters=true["raters"])
        elif true["rater"]:
            found = row(tables["bridge_preference"], rater=true["rater"], read=str(true["read"]))
        else:
            found = row(tables["variance_components"], component=true["quantity"][4:])
        assert found["lower"] < true["value"] < found["upper"], true


def test_contrasts_are_differences_of_the_leans(demo):
    _, tables = demo
    lean = {
        (r, t): p for r, t, p in tables["bridge_preference"].select("rater", "read", "mean").rows()
    }
    assert tables["bridge_contrasts"].height == 4 + 2 * 6
    for c in tables["bridge_contrasts"].iter_rows(named=True):
        difference = lean[c["rater"], c["read"]] - lean[c["versus_rater"], c["versus_read"]]
        assert c["mean"] == pytest.approx(difference)


def test_items_stages_beat_the_majority_and_are_as_sure_as_they_are_right(demo, demo_script):
    table, tables = demo
    truth = true_stages(demo_script.TRUTH, demo_script.SEED)
    probability = (
        tables["item_stages"].sort("item", "level")["probability"].to_numpy().reshape(-1, 5)
    )
    votes = np.zeros((287, 5))
    for end in ("low", "high"):
        np.add.at(votes, (table["item"].rank("dense") - 1, table[end]), 1)
    right = np.mean(probability.argmax(axis=1) == truth)
    assert right > np.mean(votes.argmax(axis=1) == truth)
    assert probability.max(axis=1).mean() == pytest.approx(right, abs=0.06)
    assert tables["adjudication"]["doubt"].round(6).is_sorted(descending=True)
    assert tables["adjudication_blind"].columns == ["scale", "rank", *ITEM]


def test_a_planted_rater_is_named_and_conditions_are_paired(executable, tmp_path):
    truth = Truth(patients=120, items=120, reads=1, rater_sd=0, severity=(0, 0, 1.2, 0))
    truth = replace(truth, bridges="none", shares=(1, 1, 1), drift_sd=0)
    table = pl.concat(
        simulate(replace(truth, noise=noise), 1, occasion=n).with_columns(
            condition=pl.lit(name), rater=pl.col("rater") + name
        )
        for n, (name, noise) in enumerate({"glass": 1.0, "screen": 1.8}.items())
    )
    scales = {"stage": {"levels": [0, 1, 2], "decision_level": 2}}
    study = study_of(
        more_scales=scales,
        columns={"item": "item", "condition": "condition"},
        compare={"reference": "glass", "margin": 0.05},
    )
    tables, _ = analyse(table, study, executable, tmp_path)
    severe = tables["rater_findings"].filter(quantity="severity")["rater"]
    assert set(severe) == {"3glass", "3screen"}
    loss = row(tables["group_comparison"], group="screen", versus="glass", raters="these")
    true_icc = [truth.var_cases / (truth.var_cases + 0.36 + 0.45**2 + sd**2) for sd in (1.8, 1)]
    assert loss["lower"] < true_icc[0] - true_icc[1] < loss["upper"] < 0
    assert (loss["shared_patients"], loss["non_inferior"]) == (120, False)
    assert loss["correlation"] > 0.1
    top = tables["adjudication"].row(0, named=True)
    reaches = row(tables["item_stages"], item=top["item"], level="2")["probability"]
    assert top["doubt"] == pytest.approx(min(reaches, 1 - reaches))


def test_perfect_agreement_converges_and_says_so(executable, tmp_path):
    truth = Truth(patients=20, items=20, raters=2, reads=1, patient_sd=1e4, bridges="none")
    study = study_of(range(6), rater_profiles=False)
    tables, _ = analyse(simulate(truth, 1), study, executable, tmp_path)
    icc = row(tables["reliability"], quantity="icc_inter", raters="these")
    assert icc["median"] > NEAR_PERFECT
    assert set(tables["model_notes"]["kind"]) == {"near_perfect", "unused_level"}


def test_refits_give_the_predictions_that_importance_sampling_does(
    executable, tmp_path, monkeypatch
):
    truth = Truth(patients=30, items=36, raters=2, reads=1, shares=(1, 1, 1))
    _, job = job_for(simulate(truth, 1), executable, tmp_path, levels=range(3))
    attempt = next(job.attempts())
    weighted = job.evaluate(attempt)
    monkeypatch.setattr(evaluation, "PARETO_K_LIMIT", np.sort(weighted["pareto_k"])[-4])
    refitted = job.evaluate(attempt)
    chosen = refitted["refitted"].to_numpy()
    assert chosen.sum() == 3
    assert (refitted["elpd"] != weighted["elpd"])[chosen].any()
    np.testing.assert_allclose(refitted["elpd"], weighted["elpd"], atol=0.25)


def test_raters_who_bridge_unequally_do_not_make_grades_look_like_hedges(executable, tmp_path):
    truth = Truth(patients=150, items=150, reads=1, shares=(1, 1, 1), bridges="between")
    table = simulate(replace(truth, bridge_rate=0.4, bridge_use=(0, 1, 1.5, 1.5)), 1)
    study = study_of(range(3), methods=["mixture", "expanded"], rater_profiles=False)
    tables, _ = analyse(table, study, executable, tmp_path)
    assert row(tables["model_comparison"], model="mixture")["elpd_difference"] < 0
