"""The two routes give one posterior, and a fit falls back or fails as it should."""

import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from fitted import analyse, job_for, row
from rated import study_of

from raterflow.ratings.ordinal.fitting import diagnostics, integrator, job
from raterflow.ratings.ordinal.fitting.sampler import Effort
from raterflow.ratings.simulate import Truth, simulate

TINY = Truth(patients=25, items=25, raters=2, reads=1, shares=(1, 1, 1), bridges="none")
SHORT = Effort(80, 200, 0.95)
CASES = {
    "ICC 0.1, 2 raters": Truth(patients=30, items=30, raters=2, patient_sd=0.4, item_sd=0),
    "ICC 0.7, 30 raters": replace(TINY, patients=10, items=10, raters=30),
    "ICC 0.99": replace(TINY, patients=30, items=30, raters=3, patient_sd=11, item_rater_sd=0),
    "15 items a patient": replace(TINY, patients=4, items=60, raters=3, bridges="hedged"),
}


@pytest.mark.parametrize("case", CASES)
def test_routes_agree(case, executable, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "first_effort", lambda _: Effort(60, 300, 0.8))
    monkeypatch.setattr(job, "SAMPLED_EFFORT", Effort(200, 500, 0.85))
    truth = CASES[case]
    _, fit = job_for(simulate(truth, 1), executable, tmp_path, levels=range(len(truth.shares)))
    routes = [next(fit.integrated_attempts()), next(fit.sampled_attempts())]
    assert [attempt.route for attempt in routes] == ["integrated", "sampled"]
    for name in routes[0].reported:
        if name.startswith(("icc", "share")):
            draws = [attempt.reported[name].to_numpy() for attempt in routes]
            ess = [attempt.diagnosis.quantities[name]["ess_bulk"] for attempt in routes]
            error = np.sqrt(sum(d.var() / n for d, n in zip(draws, ess, strict=True)))
            assert draws[0].mean() == pytest.approx(draws[1].mean(), abs=4 * error), name


def tiny_study():
    return simulate(TINY, 1), study_of(range(3), rater_profiles=False)


def test_a_fit_samples_the_effects_when_no_rule_is_accurate(executable, tmp_path, monkeypatch):
    monkeypatch.setattr(integrator, "ERROR_LIMIT", 0)
    tables, _ = analyse(*tiny_study(), executable, tmp_path)
    assert row(tables["diagnostics"], route="sampled")["converged"]
    assert tables["item_stages"]["probability"].sum() == pytest.approx(25)


def test_a_fit_tries_harder_and_then_gives_no_number(executable, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "first_effort", lambda _: Effort(50, 10, 0.8))
    monkeypatch.setitem(job.MOST_ATTEMPTS, "integrated", 3)
    monkeypatch.setattr(diagnostics, "ESS_FLOOR", 1e6)
    tables, fits = analyse(*tiny_study(), executable, tmp_path)
    failed = row(tables["diagnostics"], converged=False)
    assert failed["draws"] > 4 * 10
    assert "effective draws" in failed["problem"]
    assert "priors" in failed["advice"]
    assert [name for name, table in tables.items() if table.height] == ["counts", "diagnostics"]
    assert not json.loads((fits[0][1] / "diagnostics.json").read_text())["converged"]


def test_a_run_that_was_only_too_short_is_kept(executable, tmp_path):
    table = simulate(replace(TINY, patients=100, items=100, raters=4), 1)
    _, fit = job_for(table, executable, tmp_path, "down", "", range(3), SHORT)
    first, second = islice(fit.attempts(), 2)
    assert first.diagnosis.is_sound
    assert second.effort.draws > SHORT.draws
    assert second.reported.isel(draw=slice(SHORT.draws))["var_cases"].equals(
        first.reported["var_cases"]
    )


def test_a_broken_program_is_not_taken_for_a_hard_integral(tmp_path):
    broken = tmp_path / "broken"
    broken.write_text("#!/bin/sh\necho No space left on device; exit 1\n")
    broken.chmod(0o755)
    _, fit = job_for(simulate(TINY, 1), broken, tmp_path, levels=range(3))
    with pytest.raises(RuntimeError, match="No space left"):
        next(fit.attempts())


@pytest.mark.parametrize(
    ("measures", "divergences", "problem"),
    [
        ({"rhat": 1.011}, 0, "chains disagree"),
        ({"ess_bulk": 999}, 0, "effective draws"),
        ({"ess_tail": 399}, 0, "effective draws"),
        ({}, 1, "diverged"),
    ],
)
def test_each_limit_is_enforced(measures, divergences, problem):
    passing = {"rhat": 1.01, "ess_bulk": 1000, "ess_tail": 400}
    assert not diagnostics.Diagnosis({"icc_inter_new": passing}, 0).problems
    (found,) = diagnostics.Diagnosis({"icc_inter_new": passing | measures}, divergences).problems
    assert problem in found
