import polars as pl
import pytest
from rated import study_of

from raterflow.errors import UserError
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.plan import plan_fits
from raterflow.ratings.simulate import Truth, simulate

SMALL = Truth(patients=20, items=26, missing=0.1)
METHODS = ["mixture", "mixture_published", "expanded", "collapsed", "up", "down", "drop"]


def inputs(table, **settings):
    return {fit.label: fit.model_input for fit in plan_fits(table, study_of(**settings))}


@pytest.mark.parametrize("seed", range(4))
def test_names_and_row_order_stay_out_of_the_model_input(seed):
    table = simulate(SMALL, seed).with_columns(
        pl.col("item").cast(float).sin().alias("covariate:x")
    )
    renamed = table.sample(fraction=1, shuffle=True, seed=seed).with_columns(
        pl.col("patient", "item").str.reverse() + "!",
        rater=(9 - pl.col("rater").cast(int)).cast(str),
    )
    settings = {"methods": METHODS, "covariates": {"x": "numeric"}}
    assert inputs(renamed, **settings) == inputs(table, **settings)


def test_a_first_bridge_leaves_the_lower_recoding_as_it_was():
    plain = simulate(Truth(patients=20, items=20, bridges="none"), 1)
    first = pl.int_range(pl.len()) == (pl.col("low") == 2).arg_max()
    bridged = inputs(plain.with_columns(high=pl.col("high") + first))
    assert list(inputs(plain)) == ["stage, plain", "stage, plain, raters' own cut points"]
    assert bridged["stage, down"] == inputs(plain)["stage, plain"] != bridged["stage, up"]


def test_only_readers_are_fitted():
    table = simulate(SMALL, 1)
    is_model = pl.col("rater") == "4"
    marked = table.with_columns(role=pl.when(is_model).then(pl.lit("model")).otherwise("role"))
    assert inputs(marked) == inputs(table.filter(~is_model))


def test_an_unused_prior_changes_no_input():
    table = simulate(SMALL, 1)
    before, after = inputs(table), inputs(table, priors={"lean": (5, 5)})
    assert before["stage, up"] == after["stage, up"]
    assert before["stage, mixture"] != after["stage, mixture"]


UNNAMED = {"rater": pl.lit(""), "read": pl.lit("")}
DESIGNS = {
    "full": (lambda t: t, {}, (4, True, True, True, True, True)),
    "no repeats": (lambda t: t.filter(read="1"), {}, (4, True, False, False, False, True)),
    "unlabelled repeats": (
        lambda t: t.with_columns(read=pl.lit("")),
        {},
        (4, True, True, True, False, True),
    ),
    "one item a patient": (
        lambda t: t.with_columns(patient="item"),
        {},
        (4, True, True, True, True, False),
    ),
    "one rater": (lambda t: t.filter(rater="1"), {}, (1, False, True, False, True, True)),
    "no item seen by two": (
        lambda t: t.filter(pl.col("item").cast(int) % 4 + 1 == pl.col("rater").cast(int)),
        {},
        (4, False, True, False, True, True),
    ),
    "unnamed raters": (
        lambda t: t.with_columns(**UNNAMED),
        {},
        (1, True, False, False, False, True),
    ),
    "one unnamed rater": (
        lambda t: t.with_columns(**UNNAMED),
        {"unnamed_raters": "same"},
        (1, False, True, False, False, True),
    ),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_the_model_holds_what_the_design_identifies(design):
    change, settings, expected = DESIGNS[design]
    m = Model(inputs(change(simulate(SMALL, 1)), **settings)["stage, mixture"])
    assert (
        m.raters,
        m.has_inter,
        m.has_intra,
        m.has_item_rater,
        m.has_drift,
        m.has_split,
    ) == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.filter(rater="1", read="1"),
        lambda t: t.filter(item="1"),
        lambda t: t.with_columns(low=2, high=2),
        lambda t: t.clear(),
    ],
)
def test_nothing_is_fitted_where_there_is_no_icc(change):
    assert inputs(change(simulate(SMALL, 1))) == {}


def test_a_rater_read_without_bridges_has_no_lean():
    table = simulate(Truth(patients=80, items=80), 1)
    silent = (pl.col("rater") == "1") & (pl.col("read") == "2")
    fit = plan_fits(
        table.with_columns(high=pl.when(silent).then("low").otherwise("high")), study_of()
    )[0]
    with_lean = {fit.slots[slot] for slot in Model(fit.model_input).lean_slots}
    assert set(fit.slots) - with_lean == {("1", "2")}


def test_each_visit_is_fitted_without_the_covariates_that_it_fixes():
    table = simulate(SMALL, 1).with_columns(visit=(pl.col("item").cast(int) % 2).cast(str))
    table = table.with_columns(pl.col("visit").alias("covariate:visit"))
    study = study_of(methods=["up"], rater_profiles=False, covariates={"visit": "categorical"})
    found = [(fit.variant, fit.group, len(fit.terms)) for fit in plan_fits(table, study)]
    assert found == [("", "", 1), ("visit", "0", 0), ("visit", "1", 0)]


def test_covariates_that_say_the_same_are_refused():
    age = pl.col("patient").cast(float)
    table = simulate(SMALL, 1).with_columns(**{"covariate:age": age, "covariate:born": 2000 - age})
    with pytest.raises(UserError, match="'born' follows exactly from age"):
        inputs(table, covariates={"age": "numeric", "born": "numeric"})
