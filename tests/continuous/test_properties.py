"""What must hold of any design."""

import numpy as np
import polars as pl
import pytest
from continuous.measured import (
    draws_of,
    from_array,
    normal_readings,
    planned,
    study_of,
    unfitted_tables,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from raterflow.ratings.continuous.plan import plan_fits

seeded = settings(max_examples=20, derandomize=True, deadline=None, database=None)


@st.composite
def tables(draw):
    """Small, and perhaps incomplete, nested, linked, coarsely rounded or with a covariate."""
    items, raters, reads = (draw(st.integers(1, most)) for most in (14, 4, 3))
    values = normal_readings(
        items,
        raters,
        reads,
        missing=draw(st.sampled_from([0, 0.2, 0.6])),
        occasion=draw(st.sampled_from([0, 6])),
        seed=draw(st.integers(0, 1_000)),
    ).round(draw(st.sampled_from([2, -1])))
    values[0, 0, 0] = 50
    patient = np.arange(items) // draw(st.integers(1, 2))
    covariates = {"age": np.sqrt(np.arange(items))} if draw(st.booleans()) else {}
    return from_array(values, patient, **covariates)


def scaled(table, factor):
    return table.with_columns(pl.col("value") * factor)


def model_inputs(table):
    return {fit.method: fit.model_input for fit in plan_fits(table, study_of(table))}


@seeded
@given(tables(), st.sampled_from([1_000, 1e-3, 7]))
def test_the_default_models_see_the_same_numbers_in_any_unit(table, factor):
    before, after = planned(table), planned(scaled(table, factor))
    assert (before.refused, list(before.models)) == (after.refused, list(after.models))
    for one, other in zip(before.models.values(), after.models.values(), strict=True):
        assert one.route == other.route
        assert one.readings.value.tolist() == other.readings.value.tolist()
        assert one.readings.linked == other.readings.linked


@pytest.mark.parametrize("shape", [(12, 1, 2), (12, 2, 2)])
def test_multiplying_by_1000_changes_no_default_icc_ccc_or_wscv(shape):
    table = from_array(normal_readings(*shape).round(1))
    for method in planned(table).models:
        before, after = (
            draws_of(own, method, 20, ratio=True) for own in (table, scaled(table, 1e3))
        )
        names = [name for name in before if name.startswith(("icc", "ccc", "wscv"))]
        assert names
        for name in names:
            assert after[name] == pytest.approx(before[name], rel=1e-9), (method, name)


@seeded
@given(tables())
def test_the_order_of_rows_and_the_names_of_items_refit_nothing(table):
    renamed = table.with_columns(item="x" + pl.col("item").str.reverse())
    assert model_inputs(renamed.sample(fraction=1, shuffle=True, seed=1)) == model_inputs(table)


@seeded
@given(tables())
def test_missing_cells_lose_no_item_and_a_missing_model_has_a_reason(table):
    plan = planned(table)
    assert plan.models or plan.refused
    assert all(plan.refused.values())
    for model in plan.models.values():
        assert model.readings.items == table["item"].n_unique()


@settings(seeded, max_examples=8)
@given(tables())
def test_classical_intervals_are_in_order_and_scale_with_the_unit(table):
    before, after = (
        unfitted_tables(own, ratio=True)["classical"] for own in (table, scaled(table, 8))
    )
    assert before.filter(pl.col("lower") > pl.col("upper")).is_empty()
    has_unit = pl.col("quantity").str.contains("^(sem|repeatability|bias|sd|.*_limit)$")
    expected = before.select(pl.col("estimate") * pl.when(has_unit).then(8).otherwise(1))
    assert after["estimate"].to_list() == pytest.approx(expected["estimate"].to_list())
