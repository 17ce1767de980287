"""One scale's ratings seen as the columns of a spreadsheet, and what the checks share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from raterflow.study import text
from raterflow.study.schema import Scale

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

FALSE_ALARM = 0.01
"""The chance that one check is allowed to take on clean data, shared among its comparisons."""
FEWEST_ITEMS = 10
MOST_COMPARED = 300
"""Columns or raters, the busiest, that are compared pair by pair."""
_NAMED = 5


class Finding(NamedTuple):
    rater: str
    text: str


class Column(NamedTuple):
    rater: str
    read: str
    repeated: bool
    """Holds the highest of unlabelled repeats, whose lowest is in the column before."""
    role: str


@dataclass(frozen=True)
class Sheet:
    """The arrays have an entry for each rating, and are sorted by column, then item."""

    scale: Scale
    ratings: pl.DataFrame
    columns: list[Column]
    """Empty where raters are different but unnamed, since a column then means nothing."""
    column: Ints
    item: Ints
    patient: Ints
    score: Floats
    """A bridge lies half way between its stages."""
    code: Ints
    """Numbers the distinct scores."""

    @classmethod
    def of(cls, ratings: pl.DataFrame, scale: Scale, one_rater: bool) -> Self:
        repeat = pl.col("repeat")
        kept = ratings.filter((pl.col("rater") != "") | one_rater)
        if kept["repeat"].max():
            last = repeat.max().over("item_number", "rater", "read")
            kept = kept.filter((repeat == 0) | (repeat == last))
        kept = (
            kept.select(
                *("rater", "read", "role", "item_number", "patient_number"),
                repeated=repeat > 0,
                score=pl.coalesce("value", (pl.col("low") + pl.col("high")) / 2),
            )
            .sort(*Column._fields, "item_number")
            .with_columns(
                column=pl.struct(Column._fields).rle_id(), code=pl.col("score").rank("dense") - 1
            )
        )
        heads = kept.filter(pl.col("column").is_first_distinct()).select(Column._fields)
        column, item, patient, code = (
            kept[name].to_numpy().astype(np.int64)
            for name in ("column", "item_number", "patient_number", "code")
        )
        columns = [Column(*head) for head in heads.iter_rows()]
        return cls(scale, ratings, columns, column, item, patient, kept["score"].to_numpy(), code)

    def rows(self, column: int) -> slice:
        return slice(*np.searchsorted(self.column, [column, column + 1]))

    def name(self, column: int) -> str:
        rater, read, repeated, _ = self.columns[column]
        name = f"rater {rater}" if rater else "the rater"
        return "the repeats of " * repeated + name + (f" at read {read}" if read else "")

    def sums(self, values: Floats | NDArray[np.bool_]) -> Floats:
        """Totals by column."""
        return np.bincount(self.column, values, len(self.columns)).astype(np.float64)


def busiest(group: Ints, most: int = MOST_COMPARED) -> Ints:
    return np.sort(np.argsort(-np.bincount(group), kind="stable")[:most])


def in_common(key: Ints, group: Ints, chosen: Ints) -> Ints:
    """How many keys each two of the chosen groups share. No group may hold a key twice."""
    held = sparse.csc_array((np.ones_like(key), (key, group)))[:, chosen]
    return np.asarray((held.T @ held).toarray())


def chance_of_none(rate: float, trials: float, alike: float = 30) -> float:
    """The chance of no event, where raters' rates are beta with mean `rate`, precision `alike`."""
    if rate <= 0:
        return 1.0
    rest = alike * max(1 - rate, 1e-3)
    log_gamma = math.lgamma
    return math.exp(
        log_gamma(rest + trials) - log_gamma(rest) + log_gamma(alike) - log_gamma(alike + trials)
    )


def upper_tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def listed(names: Sequence[str]) -> str:
    return text.listed(names, _NAMED + 1)
