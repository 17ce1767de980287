"""Which models a design gets, and what is said of those that it cannot have."""

from typing import get_args

import numpy as np
import polars as pl
import pytest
from continuous.measured import (
    from_array,
    model_of,
    normal_readings,
    planned,
    sampled,
    unfitted_tables,
)

from raterflow.ratings.continuous.catalogue import MODELS
from raterflow.ratings.continuous.fitting.model import Model
from raterflow.study.schema import ContinuousModel

PANEL = normal_readings(20, 3)
REREAD = normal_readings(20, 3, 2)


def notes(table, **scale):
    return dict(unfitted_tables(table, **scale)["model_notes"].select("kind", "text").rows())


def test_the_study_file_names_every_model():
    assert list(get_args(ContinuousModel)) == list(MODELS)


@pytest.mark.parametrize(
    ("values", "routes"),
    [
        (normal_readings(20, 1, 2), {"oneway": "exact", "concordance": "exact"}),
        (normal_readings(20, 1, 3, missing=0.2), {"oneway": "stan", "concordance": "stan"}),
        (PANEL, {"twoway": "stan", "concordance": "exact"}),
        (REREAD, {"twoway": "stan", "concordance": "stan"}),
        (normal_readings(20, 12), {"twoway": "stan"}),
    ],
)
def test_the_default_models_suit_the_design_and_each_has_a_robust_twin(values, routes):
    models = planned(from_array(values)).models
    assert list(models) == [name + tails for name in routes for tails in ("", "_t")]
    assert {name: models[name].route for name in routes} == routes
    for model in models.values():
        assert Model.decoded(model.encoded()).encoded() == model.encoded()


@pytest.mark.parametrize(
    ("values", "method", "cause"),
    [
        (PANEL[:, :1], "", "No item has two readings"),
        (PANEL[:2], "", "need at least 3"),
        (np.ones((5, 2)), "", "Every reading is the same"),
        (PANEL[:, [0, 0]], "", "Each item's readings are identical"),
        (PANEL[:, [0, 1, 1]], "concordance", "covariance is singular"),
        (PANEL[:3], "concordance", "needs 4 items that all of them read"),
        (PANEL[:, [0, 0]] + [[0], [1]], "twoway", "Constant differences"),
        (REREAD, "oneway", "Use `twoway`"),
        (REREAD[:, :1], "twoway", "two or more named raters"),
        (REREAD, "skew_t", "one reading by each rater"),
        (PANEL, "concordance_adjusted", "nothing to adjust for"),
        (np.maximum(PANEL, 58), "twoway_t", "Most readings agree exactly"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(values, method, cause):
    plan = planned(from_array(values), models=[method] if method else [])
    assert not plan.models
    assert cause in plan.refused[method]


def test_only_a_ratio_scale_has_a_wscv():
    table = from_array(PANEL)
    assert "true zero" in notes(table)["no_wscv"]
    assert "wscv" not in unfitted_tables(table)["classical"]["quantity"]
    assert "no_wscv" not in notes(table, ratio=True)
    assert "wscv" in unfitted_tables(table, ratio=True)["classical"]["quantity"]


def test_the_readings_decide_whether_they_are_linked_unless_the_study_does():
    in_step = from_array(normal_readings(30, 3, 2, occasion=5))
    assert "linked" in notes(in_step)
    assert "linked" not in notes(in_step, linked=False)
    assert "linked" not in notes(from_array(REREAD))
    assert "linked" in notes(from_array(REREAD), linked=True)
    assert "not_linked" in notes(from_array(PANEL), linked=True)


def test_what_the_models_leave_aside_is_said():
    copied = REREAD.copy()
    copied[:, 1, 1] = copied[:, 1, 0]
    assert "Every re-read by B repeats" in notes(from_array(copied))["copied_rereads"]
    assert "pooled_conditions" in notes(from_array(REREAD).with_columns(condition="read"))
    assert "concordance_t" in notes(from_array(normal_readings(12, 5)))["no_limits"]


def test_a_reference_stays_out_of_the_models_and_is_compared_with_each_reader():
    role = pl.when(rater="C").then(pl.lit("reference")).otherwise("role")
    table = from_array(PANEL).with_columns(role=role)
    assert model_of(table, "twoway").readings.raters == 2
    biases = unfitted_tables(table)["classical"].filter(quantity="bias", versus="C")
    expected = (PANEL[:, :2] - PANEL[:, 2:]).mean(axis=0).ravel()
    assert biases.sort("rater")["estimate"].to_numpy() == pytest.approx(expected)


def test_raters_who_all_but_agree_keep_their_error():
    rng = np.random.default_rng(1)
    values = rng.normal(50, 8, (20, 1, 1)) + rng.normal(0, 1e-4, (20, 2, 2))
    model = model_of(from_array(values), "concordance", linked=False)
    assert (np.linalg.eigvalsh(sampled(model, 50)["cov"]) > 0).all()
