"""What each of a wide table's headers stands for: a rater, a read, a scale, or two of them."""

from collections import Counter

from raterflow.reading.labels import normal
from raterflow.reading.roles import likely_role
from raterflow.study.guess.draft import Draft
from raterflow.study.guess.names import names_a_rater, names_a_scale, shape, split_read, two_parts
from raterflow.study.guess.table import Column
from raterflow.study.text import quote, some

DEFAULT_SCALE = "rating"


def guess_wide(
    candidates: list[Column], raters_known: bool, draft: Draft
) -> dict[str, list[Column]]:
    """Fills in `wide`, and gives each scale's columns."""
    splits = {column.name: split_read(column.name) for column in candidates}
    stems = {name: stem for name, (stem, _) in splits.items()}
    has_reads = any(read for _, read in splits.values())
    if raters_known:
        origins = {
            name: {"scale": stem or DEFAULT_SCALE} for name, (stem, read) in splits.items() if read
        } or {name: {"scale": name} for name in stems}
    else:
        origins = _grid(stems, has_reads, draft)
        scales = {origin.get("scale") for origin in origins.values()}
        if len(scales) <= 1:
            plain = {c.name: {"rater": stems[c.name]} for c in _of_one_kind(candidates)}
            origins = plain | origins
            _doubt_odd_ones(list(origins), draft)
    found: dict[str, list[Column]] = {}
    several = len({origin.get("scale") for origin in origins.values()}) > 1
    for column in candidates:
        if origin := origins.get(column.name):
            found.setdefault(origin.get("scale", DEFAULT_SCALE), []).append(column)
            origin = {"read": splits[column.name][1] or ""} | origin
            keys = ("rater", "read", "scale") if several else ("rater", "read")
            draft.wide[column.name] = {key: origin[key] for key in keys if origin.get(key)}
    return found


def _grid(stems: dict[str, str], has_reads: bool, draft: Draft) -> dict[str, dict[str, str]]:
    """Headers that cross two things, such as A_1, A_2, B_1, B_2 or fibrosis_A, steatosis_A."""
    pairs = {name: parts for name, stem in stems.items() if (parts := two_parts(stem))}
    firsts, seconds = (Counter(pair[side] for pair in set(pairs.values())) for side in (0, 1))
    if sum(n > 1 for n in firsts.values()) < 2 or sum(n > 1 for n in seconds.values()) < 2:
        return {}
    pairs = {name: (a, b) for name, (a, b) in pairs.items() if firsts[a] > 1 or seconds[b] > 1}
    sure = True
    if any(map(names_a_scale, firsts)):
        meaning = ("scale", "rater")
    elif any(map(names_a_scale, seconds)):
        meaning = ("rater", "scale")
    elif not has_reads and all(shape(second) in ("#", "r #") for second in seconds):
        meaning, sure = ("rater", "read"), any(map(names_a_rater, firsts))
    else:
        by_first = any(map(names_a_rater, firsts))
        meaning, sure = ("rater", "scale") if by_first else ("scale", "rater"), False
    if not sure:
        name, (first, second) = next(iter(pairs.items()))
        draft.ask(
            "wide",
            f"Does {quote(name)} hold {meaning[0]} {quote(first)}, {meaning[1]} {quote(second)}, "
            "and so on?",
            "correct the entries of `wide`",
        )
    return {name: dict(zip(meaning, pair, strict=True)) for name, pair in pairs.items()}


def _of_one_kind(candidates: list[Column]) -> list[Column]:
    """The largest set of columns that could be on one scale."""
    spread = Counter(word for c in candidates for word in set(map(normal, c.counts)))
    by_kind: dict[str, list[Column]] = {}
    for column in candidates:
        if column.kind != "worded" or any(spread[normal(word)] > 1 for word in column.counts):
            by_kind.setdefault(column.kind, []).append(column)
    chosen = max(by_kind.values(), key=len, default=candidates)
    # A rater's column stays one of its family, however untidy its cells.
    families = Counter(shape(column.name) for column in chosen)
    names = {column.name for column in chosen}
    return [c for c in candidates if c.name in names or families[shape(c.name)] > 1]


def _doubt_odd_ones(names: list[str], draft: Draft) -> None:
    readers = [name for name in names if not likely_role(name)]
    usual = [name for name in readers if names_a_rater(split_read(name)[0]) or shape(name) == "#"]
    families = Counter(map(shape, readers))
    odd = [name for name in readers if name not in usual and families[shape(name)] == 1]
    if odd:
        draft.ask(
            "wide",
            f"Does each of {some(map(quote, odd))} hold one reader's ratings?",
            "delete those that do not from `wide`, or give them `roles`",
        )
