import polars as pl
import pytest
from rated import table_of

from raterflow.ratings.design import describe, limits_of
from raterflow.ratings.recode import methods_for, recode
from raterflow.ratings.simulate import Truth, simulate
from raterflow.ratings.table import IDENTITY, IS_BRIDGE


def one_item(**labels):
    rows = [
        {"item": "x", "rater": r, "low": ends[0], "high": ends[-1]} for r, ends in labels.items()
    ]
    return table_of(rows)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("down", [(1, 1), (2, 2), (4, 4)]),
        ("up", [(1, 1), (3, 3), (4, 4)]),
        ("drop", [(1, 1), (4, 4)]),
        ("expanded", [(2, 2), (5, 5), (8, 8)]),
        ("mixture", [(1, 1), (2, 3), (4, 4)]),
    ],
)
def test_what_a_bridge_becomes(method, expected):
    assert (
        recode(one_item(a=[1], b=[2, 3], c=[4]), method, 1).select("low", "high").rows() == expected
    )


@pytest.mark.parametrize(("others", "stage"), [([0, 2, 4], 2), ([1, 3, 3], 3), ([4, 4, 0], 3)])
def test_consensus_follows_the_other_raters_median(others, stage):
    ratings = one_item(a=[2, 3], **{f"other {n}": [low] for n, low in enumerate(others)})
    assert recode(ratings, "consensus", 1)["low"].to_list() == [stage, *others]


def test_consensus_ignores_own_rereads_and_references():
    rows = [("a", "1", 2, 3, "reader"), ("b", "1", 2, 2, "reader")]
    rows += [("a", read, 4, 4, "reader") for read in "23"] + [("r", "1", 4, 4, "reference")] * 3
    frame = pl.DataFrame(rows, schema=["rater", "read", "low", "high", "role"], orient="row")
    assert recode(table_of(frame.with_columns(item=pl.lit("x"))), "consensus", 1)["low"][0] == 2


@pytest.mark.parametrize("seed", range(3))
def test_consensus_matches_a_plain_loop(seed):
    table = simulate(Truth(patients=25, items=30, raters=5, missing=0.3, bridge_rate=0.5), seed)
    expected = recode(table, "random", 1)["low"].to_list()
    for n, rating in enumerate(table.iter_rows(named=True)):
        others = table.filter(pl.col("item") == rating["item"], pl.col("rater") != rating["rater"])
        median = (others["low"] + others["high"]).median()
        if median is not None and median != rating["low"] + rating["high"]:
            expected[n] = rating["high" if median > rating["low"] + rating["high"] else "low"]
    assert recode(table, "consensus", 1)["low"].to_list() == expected


def test_random_is_fair_and_fixed_by_each_ratings_identity():
    table = simulate(Truth(), 1)
    recoded = recode(table, "random", 1)
    upward = (recoded["low"] - table["low"]).filter(table.select(IS_BRIDGE).to_series())
    assert upward.mean() == pytest.approx(0.5, abs=0.06)
    some = table.sample(500, seed=0, shuffle=True)
    assert (
        recode(some, "random", 1)
        .sort(IDENTITY)
        .equals(recoded.join(some, on=IDENTITY, how="semi").sort(IDENTITY))
    )
    assert not recode(table, "random", 1, replicate=1).equals(recoded)
    assert not recode(table, "random", 2).equals(recoded)


def test_without_bridges_there_is_one_plain_method():
    assert methods_for(one_item(a=[1], b=[2]), ["mixture", "up"]) == ["plain"]


def test_panels_that_share_no_item_are_named_as_a_limit():
    table = simulate(Truth(patients=10, items=10, reads=1), 1)
    apart = table.filter(pl.col("rater").is_in(["1", "2"]) == (pl.col("item").cast(int) > 5))
    assert (describe(table).panels, describe(apart).panels) == (1, 2)
    assert any("share no item" in limit for limit in limits_of(describe(apart)))
