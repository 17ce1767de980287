"""Ratings that share all their ids: declared repeats, copies of one value, or a mistake."""

import polars as pl

from raterflow.ratings.table import IDENTITY, ITEM
from raterflow.reading.problems import MOST_OF_A_KIND, MOST_ROWS, Problems, at
from raterflow.reading.stack import Stack
from raterflow.reading.values import IS_USED
from raterflow.study.text import quote, some

SAME_IDS = IDENTITY[:-1]
RATING = ["low", "high", "value"]


def without_copies(stack: Stack) -> pl.DataFrame:
    """A consensus column in a long table says the same on each of an item's rows: once is used."""
    slots = [index for index, slot in enumerate(stack.slots) if slot.copies]
    if not slots:
        return stack.cells
    copied, same = IS_USED & pl.col("slot").is_in(slots), ["slot", "reason", *SAME_IDS]
    # It belongs to a condition only if it changes with the condition.
    changes = (IS_USED & (pl.struct(RATING).n_unique().over(same) > 1)).any().over("slot")
    condition = pl.when(copied & ~changes).then(pl.lit("")).otherwise("condition")
    copy = copied & ~pl.struct(*same, "condition", *RATING).is_first_distinct()
    reason = pl.when(copy).then(pl.lit("same value on another row")).otherwise("reason")
    return stack.cells.with_columns(condition=condition).with_columns(reason=reason)


def refuse_repeats(stack: Stack, numbered: pl.DataFrame, problems: Problems) -> None:
    repeated = numbered.filter(pl.col("repeat") == 1, pl.col("rater") != "").select(SAME_IDS)
    if repeated.is_empty():
        return
    kind = "items rated more than once"
    problems.add(
        "advice",
        "Some raters have several ratings of one item. If a column tells them apart, name it in "
        "`columns` as `read`, `condition`, `visit` or `patient`. If they are repeat reads in no "
        "known order, add `repeats: true` under `ratings`. Otherwise remove the extra rows:",
    )
    cells = numbered.join(repeated, on=SAME_IDS, how="semi").sort("slot", "row")
    groups = cells.group_by(SAME_IDS, maintain_order=True).agg("slot", "row", "text")
    for group in groups.head(MOST_OF_A_KIND).iter_rows(named=True):
        rows: dict[int, list[int]] = {}
        for index, row in zip(group["slot"], group["row"], strict=True):
            rows.setdefault(index, []).append(row)
        places = (at(stack.slots[i].sheet.where, rows[i], stack.slots[i].header) for i in rows)
        ids = [name for name in (*ITEM, "rater", "read") if group[name]]
        shown = ids[1:] if group["patient"] == group["item"] else ids
        problems.add(
            kind,
            f"{'; '.join(places)}: {', '.join(f'{name} {quote(group[name])}' for name in shown)} "
            f"has the ratings {some(map(quote, group['text']), MOST_ROWS)}.",
        )
    problems.add_unlisted(kind, groups.height - MOST_OF_A_KIND)
