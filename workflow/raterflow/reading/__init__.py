"""From users' files to the validated long table."""

from dataclasses import replace

import polars as pl

from raterflow.ratings.table import COVARIATE_PREFIX, SCHEMA
from raterflow.reading.conditions import settle_conditions
from raterflow.reading.covariates import settle_covariates
from raterflow.reading.ids import settle_ids
from raterflow.reading.ledger import ledger_of, repairs_of
from raterflow.reading.problems import Problems
from raterflow.reading.repeats import RATING, SAME_IDS, refuse_repeats, without_copies
from raterflow.reading.results import LEDGER, REPAIRS, TABLES, Ratings
from raterflow.reading.roles import refuse_undeclared, roles_of
from raterflow.reading.stack import stack_cells
from raterflow.reading.values import IS_USED, read_values
from raterflow.study.schema import RatingsSection, Study
from raterflow.study.text import quote

__all__ = ["Ratings", "read_ratings"]

_SLICE = 200_000


def read_ratings(study: Study) -> Ratings:
    """The study's ratings. Raises one UserError that lists all that is wrong with them."""
    section, problems = study.ratings, Problems()
    if not section.scales:
        return Ratings(SCHEMA.to_frame(), LEDGER.to_frame(), REPAIRS.to_frame())
    stack = stack_cells(section, problems)
    stack = replace(stack, cells=read_values(stack, section, problems))
    stack, merged_ids = settle_ids(stack, section, problems)
    stack = replace(stack, cells=without_copies(stack))
    ledger = ledger_of(stack)

    roles = roles_of(ledger["rater"].unique(), section.roles, problems)
    counts = ledger.filter(pl.col("status") == "used")
    refuse_undeclared(counts["rater"].unique(), roles, problems)
    _check_scales(counts, section, problems)
    role = pl.col("rater").replace_strict(roles, default="reader", return_dtype=pl.String)
    stack = replace(stack, cells=stack.cells.with_columns(role=role))
    stack = replace(stack, cells=settle_covariates(stack, section, problems))
    stack = replace(stack, cells=settle_conditions(stack, section, problems))
    extras = ["condition"] if section.has_id("condition") else []
    extras += [COVARIATE_PREFIX + name for name in section.covariates]
    kept = ["slot", "row", "text", *SAME_IDS, "role", *RATING, *extras]
    used = _numbered(stack.cells.filter(IS_USED).select(kept), extras)
    if not section.repeats:
        refuse_repeats(stack, used, problems)
    problems.raise_any()

    table = used.select(*SCHEMA, *extras).cast(SCHEMA)
    # Overlapping slices of the sorted table show any duplicate, in far less memory than the whole.
    for start in range(0, table.height, _SLICE):
        TABLES["ratings"].validate(table.slice(start, _SLICE + 1).drop(extras))
    return Ratings(
        table,
        TABLES["ledger"].validate(ledger),
        TABLES["repairs"].validate(repairs_of(stack, merged_ids)),
        tuple(stack.unused),
    )


def _numbered(used: pl.DataFrame, extras: list[str]) -> pl.DataFrame:
    """Sorted, with the ratings that share their ids counted from 0 in order of value."""
    position = pl.int_range(pl.len())
    starts = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in SAME_IDS)
    first = pl.when(starts).then(position).forward_fill()
    return used.sort(*SAME_IDS, *RATING, *extras).with_columns(repeat=position - first)


def _check_scales(counts: pl.DataFrame, section: RatingsSection, problems: Problems) -> None:
    for name in section.scales:
        raters = set(counts.filter(pl.col("scale") == name)["rater"])
        if not raters:
            problems.add("scales", f"The scale {quote(name)} has no ratings.")
        elif "" in raters and len(raters) > 1 and not section.columns.rater:
            problems.add(
                "scales",
                f"Some ratings on the scale {quote(name)} have a rater and some have none. Give "
                "each entry of `wide` or `sources` its `rater`.",
            )
