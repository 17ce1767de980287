"""Ids are text: 007 is not 7. Spellings that differ only in case or spacing are one id."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from raterflow.ratings.table import COVARIATE_PREFIX
from raterflow.reading.problems import Problems
from raterflow.reading.stack import Stack
from raterflow.reading.values import IS_USED
from raterflow.study.schema import IDS, RatingsSection
from raterflow.study.text import fold, quote, some, suggestion, tidy

_UNUSUAL = r"[^ -~]|  |^ | $"
DAMAGED = r"^(#[A-Z/0]+[!?]|#N/A|[0-9]([.,][0-9]+)?E\+[0-9]{2})$"


def settle_ids(
    stack: Stack, section: RatingsSection, problems: Problems
) -> tuple[Stack, pl.DataFrame]:
    """The stack with one spelling for each id and category, and the cells changed to it."""
    cells, merged = stack.cells, []
    categorical = [
        COVARIATE_PREFIX + name
        for name, covariate in section.covariates.items()
        if covariate.type == "categorical" and not section.covariate_id(name)
    ]
    for name in (*IDS, *categorical):
        if name in IDS:
            cells = _refuse_gaps(replace(stack, cells=cells), name, problems)
        spellings = spellings_of(cells, name)
        _refuse_lost_zeros(replace(stack, cells=cells), name, spellings, problems)
        changed = spellings.filter(pl.col("typed") != pl.col("chosen"))
        if changed.is_empty():
            continue
        chosen = pl.col(name).replace(changed["typed"], changed["chosen"])
        visibly = changed.filter(pl.col("tidy") != pl.col("chosen"))["typed"]
        headers = [slot.id_headers.get(name) for slot in stack.slots]
        merged.append(
            cells.filter(IS_USED, pl.col(name).is_in(visibly.implode())).select(
                "slot",
                "row",
                column=pl.lit(pl.Series(headers, dtype=pl.String)).gather("slot"),
                value=name,
                read_as=chosen,
                reason=pl.lit(
                    f"another spelling of the same {name.removeprefix(COVARIATE_PREFIX)}"
                ),
            )
        )
        cells = cells.with_columns(chosen)
    patient = pl.when(pl.col("patient") == "").then("item").otherwise("patient")
    changes = pl.concat(merged).drop_nulls("column") if merged else pl.DataFrame()
    return replace(stack, cells=cells.with_columns(patient=patient)), changes


def matches(typed: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each of one table's ids that another table or the study has too, its spelling there."""
    by_fold = {fold(name): name for name in known}
    by_number = {name.removesuffix(".0"): by_fold[name] for name in by_fold}
    found = {
        text: by_fold.get(fold(text)) or by_number.get(fold(text).removesuffix(".0"))
        for text in typed
    }
    return {text: name for text, name in found.items() if name}


def spelt_as(reference: str, values: pl.Series, setting: str, problems: Problems) -> pl.Expr:
    """The column of `values`, with the one that a setting names spelt as the setting has it."""
    named = [value for value in values if fold(value) == fold(reference)]
    if not named and len(values):
        problems.add(
            "references",
            f"`{setting}` is {quote(reference)}, which is not among {some(map(quote, values))}."
            + suggestion(reference, values),
        )
    return pl.col(values.name).replace(dict.fromkeys(named, reference))


def _refuse_gaps(stack: Stack, name: str, problems: Problems) -> pl.DataFrame:
    cells, typed = stack.cells, pl.col(name)
    if name in ("read", "condition") and cells.filter(IS_USED)[name].has_nulls():
        # A consensus, or a rater who read once, has no read or condition to name.
        unread = typed.filter(IS_USED).is_null().all().over("rater")
        cells = cells.with_columns(pl.when(unread).then(pl.lit("")).otherwise(typed).alias(name))
    problem = (
        pl.when(typed.is_null())
        .then(pl.lit(f"there is a rating, but no {name}. Fill it in on every row."))
        .when(typed.str.contains(DAMAGED))
        .then(
            pl.format("'{}' is what a spreadsheet leaves of a lost id. Restore it as text.", typed)
        )
    )
    bad = (
        cells.select("slot", "row", "reason", problem=problem).filter(IS_USED).drop_nulls("problem")
    )
    stack.complain(problems, "empty or damaged ids", once_a_row(stack, bad), name)
    return cells


def once_a_row(stack: Stack, cells: pl.DataFrame) -> pl.DataFrame:
    """A wide row's ratings share their id cells, so its sheet's first slot stands for them all."""
    firsts: dict[tuple[str, ...], int] = {}
    first = [
        firsts.setdefault((s.sheet.where, *s.id_headers), i) for i, s in enumerate(stack.slots)
    ]
    return cells.with_columns(slot=pl.lit(pl.Series(first)).gather("slot"))


def spellings_of(cells: pl.DataFrame, name: str) -> pl.DataFrame:
    """Each id as `typed`, made `tidy`, and the commonest spelling, which is `chosen` for all."""
    typed, neat = pl.col("typed"), pl.col("tidy")
    ids = cells.group_by(typed=name).agg(uses=IS_USED.sum()).drop_nulls()
    unusual = ids.filter(typed.str.contains(_UNUSUAL))["typed"].to_list()
    ids = ids.with_columns(tidy=typed.replace({text: tidy(text) for text in unusual}))
    # Software writes a column of whole numbers as 1.0, 2.0. Beside 1.1, though, 1.0 is a name.
    if not ids["tidy"].str.contains(r"^[0-9]+\.[0-9]*[1-9]").any():
        ids = ids.with_columns(neat.str.replace(r"^([0-9]+)\.0+$", "$1"))
    key = neat.replace({tidy(text): fold(text) for text in unusual}).str.to_lowercase()
    if name not in ("patient", "item"):
        key = key.str.replace_all(r"\.([^0-9]|$)", "$1")
    ids = ids.with_columns(key=key, uses=pl.col("uses").sum().over("tidy"))
    ids = ids.sort("uses", "tidy", descending=[True, False])
    return ids.with_columns(chosen=neat.first().over("key"))


def _refuse_lost_zeros(
    stack: Stack, name: str, spellings: pl.DataFrame, problems: Problems
) -> None:
    """007 on one sheet and 7 on another is far more likely one id, damaged, than two."""
    places = pl.Series([slot.sheet.where for slot in stack.slots])
    if places.n_unique() == 1 or not spellings["typed"].str.contains("^0[0-9]+$").any():
        return
    number = pl.col(name).str.extract("^0*([0-9]+)$")
    seen = stack.cells.filter(IS_USED).select(
        "slot", "row", name, number=number, place=pl.lit(places).gather("slot")
    )
    apart = seen.drop_nulls("number").filter(
        pl.col(name).n_unique().over("number") > 1,
        pl.col(name).n_unique().over("number", "place").max().over("number") == 1,
    )
    longest = pl.col(name).sort_by(pl.col(name).str.len_bytes()).last().over("number")
    short = apart.with_columns(longest=longest).filter(pl.col(name) != pl.col("longest"))
    problem = pl.format(
        "'{}' is '{}' in another table. Write each {} in one way throughout.",
        name,
        "longest",
        pl.lit(name.removeprefix(COVARIATE_PREFIX)),
    )
    stack.complain(
        problems, "lost zeros", once_a_row(stack, short.with_columns(problem=problem)), name
    )
