"""What each treatment does to a bridge."""

import hashlib
from collections.abc import Sequence

import polars as pl

from raterflow.ratings.table import IDENTITY, IS_BRIDGE, ITEM

PLAIN = "plain"
KEEPS_BRIDGES = ("mixture", "mixture_published", "mixture_by_item", "collapsed")


def methods_for(ratings: pl.DataFrame, methods: Sequence[str]) -> list[str]:
    """The treatments that one scale's ratings need: without bridges they are all the same."""
    return list(methods) if ratings.select(IS_BRIDGE.any()).item() else [PLAIN]


def category_count(method: str, levels: int) -> int:
    return 2 * levels - 1 if method == "expanded" else levels


def recode(ratings: pl.DataFrame, method: str, seed: int, replicate: int = 0) -> pl.DataFrame:
    """One scale's ratings under `method`. Only KEEPS_BRIDGES leave `high` above `low`."""
    low, high = pl.col("low"), pl.col("high")
    if method == PLAIN or method in KEEPS_BRIDGES:
        return ratings
    if method == "drop":
        return ratings.filter(~IS_BRIDGE)
    if method == "random":
        category = low + _coin(ratings, seed, replicate)
    elif method == "consensus":
        lean = pl.lit(ratings.select(_side_of_other_readers(ratings)).to_series())
        # A fair coin settles ties and lone raters, so that neither direction is favoured.
        category = pl.when(lean > 0).then(high).when(lean < 0).then(low)
        category = category.otherwise(low + _coin(ratings, seed, replicate))
    else:
        category = {"down": low, "up": high, "expanded": low + high}[method]
    return ratings.with_columns(low=category.cast(pl.Int16), high=category.cast(pl.Int16))


def _coin(ratings: pl.DataFrame, seed: int, replicate: int) -> pl.Expr:
    """0 or 1 for each bridge, fixed by the rating's identity: other rows never change it."""
    bridges = ratings.select(pl.arg_where(IS_BRIDGE)).to_series()
    identities = ratings[bridges].select(pl.concat_str(IDENTITY, separator="\x1f")).to_series()
    tosses = [
        hashlib.sha256(f"{seed}\x1f{replicate}\x1f{identity}".encode()).digest()[0] & 1
        for identity in identities
    ]
    return pl.lit(pl.zeros(ratings.height, pl.Int16, eager=True).scatter(bridges, tosses))


def _side_of_other_readers(ratings: pl.DataFrame) -> pl.Expr:
    """Positive where the median of the item's other readers lies above a rating's middle."""
    label, is_reader = pl.col("low") + pl.col("high"), pl.col("role") == "reader"
    # Where raters have no names, each rating stands for one.
    own = [*ITEM, "rater", pl.when(pl.col("rater") == "").then(pl.int_range(pl.len())).alias("row")]

    def among_others(condition: pl.Expr) -> pl.Expr:
        counted = (is_reader & condition).cast(pl.Int32).sum()
        return counted.over(ITEM) - counted.over(own)

    def at_place(place: pl.Expr) -> pl.Expr:
        """The label at this place, from 0, among the others' sorted labels."""
        return pl.sum_horizontal(among_others(label <= n) <= place for n in range(highest))

    highest = max(1, ratings.select(label.max()).item() or 0)
    others = among_others(pl.lit(True))
    middles = at_place((others - 1) // 2) + at_place(others // 2)
    return pl.when(others > 0).then(middles.cast(pl.Int32) - 2 * label)
