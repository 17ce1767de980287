"""The conditions whose reliability is compared, such as glass and digital."""

import polars as pl

from raterflow.ratings.table import ITEM
from raterflow.reading.ids import spelt_as
from raterflow.reading.problems import Problems
from raterflow.reading.stack import Stack
from raterflow.reading.values import IS_USED
from raterflow.study.schema import Comparison, RatingsSection
from raterflow.study.text import quote, some

MOST_CONDITIONS = 20


def settle_conditions(stack: Stack, section: RatingsSection, problems: Problems) -> pl.DataFrame:
    """The stack's cells, with conditions checked and, where they are occasions, in `read`."""
    cells, grouping = stack.cells, "condition" if section.has_id("condition") else "visit"
    readers = cells.lazy().filter(IS_USED, role="reader")
    if grouping == "condition":
        bare = readers.filter(condition="").with_columns(
            problem=pl.lit(
                "a reader's rating has no condition. Give it in a column, or as `condition` in "
                "its entry of `wide` or `sources`."
            )
        )
        stack.complain(problems, "conditions", bare.collect())
    elif section.compare == Comparison():
        return cells
    groups = readers.select(pl.col(grouping).unique().drop_nulls().sort()).collect().to_series()
    groups = groups.filter(groups != "")
    if grouping == "condition" and len(groups) > MOST_CONDITIONS:
        problems.add(
            "conditions",
            f"There are {len(groups):,} conditions ({some(map(quote, groups), 5)}), past the "
            f"limit of {MOST_CONDITIONS}. Check `columns.condition`.",
        )
    if len(groups) == 1 and section.compare != Comparison():
        problems.add(
            "conditions", f"`compare` is set, but the only {grouping} is {quote(groups[0])}."
        )
    if grouping == "condition":
        cells = cells.with_columns(read=_occasion())
    if reference := section.compare.reference:
        cells = cells.with_columns(spelt_as(reference, groups, "compare.reference", problems))
    return cells


def _occasion() -> pl.Expr:
    condition, read = pl.col("condition"), pl.col("read")
    several = condition.filter(IS_USED).n_unique().over("scale", *ITEM, "rater") > 1
    return (
        pl.when(~several.any().over("scale", "role") | (condition == "") | (condition == read))
        .then(read)
        .when(read == "")
        .then(condition)
        .otherwise(pl.concat_str(condition, read, separator=" / "))
    )
