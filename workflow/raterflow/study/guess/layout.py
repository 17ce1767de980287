"""Which columns hold ids and which hold ratings, and what each sheet stands for."""

import polars as pl

from raterflow.errors import UserError
from raterflow.reading.roles import likely_role
from raterflow.study.guess.draft import Draft
from raterflow.study.guess.names import (
    id_rank,
    is_bystander,
    names_a_rater,
    names_a_scale,
    shape,
    split_read,
)
from raterflow.study.guess.table import Column, Table
from raterflow.study.guess.wide import guess_wide
from raterflow.study.text import fold, quote, some, tidy, words

Scales = dict[str, list[Column]]
_MOST_SCALES = 50


def guess_layout(table: Table, draft: Draft) -> Scales:
    """Fills in the draft's layout, and gives each scale's columns."""
    ids = _id_columns(table, draft)
    _guess_sheets(table, ids, draft)
    rest = [c for c in table.columns if c.name not in _names(ids) and not is_bystander(c.name)]
    candidates = [column for column in rest if column.kind != "other"]
    if not candidates:
        raise UserError(
            f"No column of {draft.file} looks like ratings. Its columns are "
            f"{some(quote(column.name) for column in table.columns)}."
        )
    if _is_wide(table, ids, candidates, draft):
        scales = guess_wide(candidates, "rater" in ids or _by_sheet(draft, "rater"), draft)
    else:
        scales = _guess_long(table, ids, candidates, draft)
    if "scale" in ids or _by_sheet(draft, "scale"):
        columns = [column for own in scales.values() for column in own]
        scales = _by_row(columns, ids["scale"].text if "scale" in ids else table.sheet_of_row)
    draft.columns |= {role: column.name for role, column in ids.items()}
    draft.exclude = table.summaries if "item" in ids else {}
    _guess_roles(ids, draft)
    named = "rater" in ids or _by_sheet(draft, "rater") or any(map(_rater, draft.wide.values()))
    if not named:
        draft.ask(
            "columns",
            "No column seems to name the raters. Are an item's ratings by different raters?",
            "name the `rater` column, or add `unnamed_raters: same` if one rater gave them all",
        )
    elif repeats := _repeats(table, ids):
        draft.repeats = True
        draft.ask(
            "repeats",
            f"{repeats:,} rows repeat another row's item and rater. Are they repeat reads?",
            "delete `repeats`, and name the column that tells them apart or remove the rows",
        )
    used = {*draft.columns.values(), *(c.name for columns in scales.values() for c in columns)}
    draft.unused = [column.name for column in table.columns if column.name not in used]
    return scales


def _names(ids: dict[str, Column]) -> set[str]:
    return {column.name for column in ids.values()}


def _rater(origin: dict[str, str]) -> str | None:
    return origin.get("rater")


def _by_sheet(draft: Draft, role: str) -> bool:
    return any(role in source for source in draft.sources)


def _id_columns(table: Table, draft: Draft) -> dict[str, Column]:
    ids = {}
    for role in ("item", "patient", "visit", "rater", "read", "scale"):
        ranks = [id_rank(c.name, role) if c.text.count() else None for c in table.columns]
        if known := [(rank, index) for index, rank in enumerate(ranks) if rank is not None]:
            ids[role] = table.columns[min(known)[1]]
    for role in ("visit", "read", "scale"):
        # A time of day, or a measure in millimetres, is no id.
        if role in ids and ids[role].text.n_unique() > _MOST_SCALES:
            del ids[role]
    if "scale" in ids and ids["scale"].kind != "worded":
        del ids["scale"]
    if "item" not in ids and "patient" in ids:
        ids["item"] = ids.pop("patient")
    if "item" in ids:
        return _without_ratings(table, ids)
    others = [column for column in table.columns if column.name not in _names(ids)]
    if not others:
        return ids
    first = next((column for column in others if words(column.name)[-1:] == ["id"]), others[0])
    unique = not _repeats(table, ids | {"item": first}) and first.text.n_unique() > 2
    like_the_rest = table.has_header and sum(shape(c.name) == shape(first.name) for c in others) > 1
    fractional = first.text.str.contains(r"^-?[0-9]+[.,][0-9]+$").any()
    if like_the_rest or fractional:
        return ids
    if unique or len(table.sheets) > 1 or "rater" in ids or first.kind in ("other", "continuous"):
        ids["item"] = first
        if not unique and "id" not in words(first.name):
            text = f"Does {quote(first.name)} name what was rated?"
            draft.ask("columns", text, "correct `item`")
    return ids


def _without_ratings(table: Table, ids: dict[str, Column]) -> dict[str, Column]:
    """A column called "expert" or "test" holds ratings if it has them and tells no rows apart."""
    others = [column for column in table.columns if column.name not in _names(ids)]
    labels = {fold(label) for column in others for label in column.counts}
    for role in ("rater", "read"):
        rest = {other: column for other, column in ids.items() if other != role}
        if role in ids and not _repeats(table, rest, by_sheet=False):
            typed = set(map(fold, ids[role].counts))
            if ids[role].kind == "continuous" or len(typed & labels) > max(1, len(typed) / 2):
                ids = rest if role == "rater" or "rater" not in ids else ids
    return ids


def _repeats(table: Table, ids: dict[str, Column], by_sheet: bool = True) -> int:
    """How many rows have the same ids as an earlier one."""
    if "item" not in ids:
        return 0
    keys = {role: column.text.str.to_lowercase() for role, column in ids.items()}
    frame = pl.DataFrame(keys | ({"sheet": table.sheet_of_row} if by_sheet else {}))
    frame = frame.drop_nulls([role for role in ("item", "rater") if role in ids])
    return frame.height - frame.n_unique()


def _guess_sheets(table: Table, ids: dict[str, Column], draft: Draft) -> None:
    draft.unused_sheets = table.other_sheets
    sheets = table.sheets
    if len(sheets) == 1:
        draft.sheet = sheets[0] if table.other_sheets else None
        return
    splits = [split_read(name) for name in sheets]
    rest = [c.name for c in table.columns if c.name not in _names(ids) and not is_bystander(c.name)]
    has_raters = "rater" in ids or (len(rest) > 1 and not any(map(names_a_scale, rest)))
    if _repeats(table, ids, by_sheet=False) == _repeats(table, ids):
        draft.sources = [{"sheet": name} for name in sheets]
    elif all(read for _, read in splits):
        draft.sources = [
            {"sheet": name}
            | ({"rater": who} if who and not has_raters else {})
            | {"read": read or ""}
            for name, (who, read) in zip(sheets, splits, strict=True)
        ]
    else:
        role = "read" if has_raters else "rater"
        if has_raters and all(map(names_a_scale, sheets)):
            role = "scale"
        draft.sources = [{"sheet": name, role: name} for name in sheets]
        if role != "rater" or not all(names_a_rater(n) or likely_role(n) for n in sheets):
            text = f"Is each of the sheets {some(map(quote, sheets))} one {role}?"
            draft.ask("sources", text, "give each its `rater`, `read`, `visit` or `scale`")


def _is_wide(table: Table, ids: dict[str, Column], candidates: list[Column], draft: Draft) -> bool:
    if "item" not in ids or sum(bool(split_read(c.name)[1]) for c in candidates) > 1:
        return True
    if len(candidates) == 1 or "rater" in ids or _by_sheet(draft, "rater"):
        return False
    return not _repeats(table, ids) or sum(names_a_rater(c.name) for c in candidates) > 1


def _guess_long(
    table: Table, ids: dict[str, Column], candidates: list[Column], draft: Draft
) -> Scales:
    item = [ids[role].text.alias(role) for role in ("patient", "visit", "item") if role in ids]

    def varies(column: Column) -> bool:
        """Whether it ever differs within an item: what does not is a fact about the item."""
        frame = pl.DataFrame([*item, column.text.alias("text")]).drop_nulls("text")
        return frame.n_unique() > frame.drop("text").n_unique()

    references = [c for c in candidates if likely_role(c.name) and not varies(c)]
    others = [c for c in candidates if c.name not in {r.name for r in references}] or candidates
    named = [column for column in others if names_a_scale(column.name)]
    varying = [column for column in others if varies(column)]
    main = (named or varying[::-1] or others)[0]
    extra = [c for c in varying if c is not main and not names_a_scale(c.name)]
    for role in ("rater", "read"):
        if role not in ids and not _by_sheet(draft, role) and _repeats(table, ids):
            _find_by_pattern(table, ids, role, extra, draft)
    extra = [c for c in extra if c.name not in _names(ids) and c.kind == "numbered"]
    chosen = {column.name for column in (main, *named, *extra)}
    scales = {column.name: [column] for column in table.columns if column.name in chosen}

    if "scale" in ids or _by_sheet(draft, "scale"):
        draft.columns["value"] = main.name
        return {main.name: [main]}
    draft.scales = {name: {"column": name} for name in scales}
    if "rater" in ids and len(scales) == 1:
        for column in references:
            if column is not main and column.kind == main.kind:
                draft.wide[column.name] = {"rater": column.name}
                scales[main.name].append(column)
    return scales


def _find_by_pattern(
    table: Table, ids: dict[str, Column], role: str, columns: list[Column], draft: Draft
) -> None:
    """A column that tells an item's rows apart is an id, whatever it is called."""
    repeats = _repeats(table, ids)
    for column in columns:
        left = _repeats(table, ids | {role: column})
        few = column.text.n_unique() <= len(column.text) / 2
        if few and (left == 0 or (role == "rater" and column.kind == "worded" and left < repeats)):
            ids[role] = column
            draft.ask("columns", f"Does {quote(column.name)} name the {role}?", f"correct `{role}`")
            return


def _by_row(columns: list[Column], scale_of_row: pl.Series) -> Scales:
    spellings: dict[str, list[str]] = {}
    for text in scale_of_row.drop_nulls().unique(maintain_order=True):
        spellings.setdefault(fold(text), []).append(text)
    return {
        tidy(texts[0]): [Column(c.name, c.text.filter(scale_of_row.is_in(texts))) for c in columns]
        for texts in spellings.values()
    }


def _guess_roles(ids: dict[str, Column], draft: Draft) -> None:
    in_column = ids["rater"].text.drop_nulls().unique().sort().to_list() if "rater" in ids else []
    raters = [*in_column, *filter(None, map(_rater, [*draft.wide.values(), *draft.sources]))]
    for rater in {fold(rater): tidy(rater) for rater in raters}.values():
        if role := likely_role(rater):
            draft.roles[rater] = role
            if len(rater) <= 3:
                text = f"Is {quote(rater)} a {role}, and not a reader's initials?"
                draft.ask("roles", text, "change its role to `reader`")
