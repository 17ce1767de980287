"""A scale's levels, from the labels that were used."""

import math
import re
from collections import Counter
from itertools import pairwise

import polars as pl

from raterflow.reading.labels import MISSING, Vocabulary, halves, normal, numbered
from raterflow.study.guess.draft import Draft, Question, Value
from raterflow.study.guess.table import Column, numbers_in
from raterflow.study.schema import Scale
from raterflow.study.settings import MAX_LEVELS
from raterflow.study.text import fold, quote, some, tidy

# Offered as a first order only: the user still has the last word.
_USUAL_ORDER = (
    *("no", "none", "absent", "negative", "normal", "minimal", "slight", "low", "mild"),
    *(
        "intermediate",
        "medium",
        "moderate",
        "high",
        "marked",
        "severe",
        "positive",
        "present",
        "yes",
    ),
)
_MISSING_CODES = {8, 9, 77, 88, 97, 98, 99, 888, 999, 9999, -1, -9, -99, -999}
_LARGE_STUDY = 100


def guess_scale(name: str, columns: list[Column], draft: Draft) -> None:
    settings = draft.scales.setdefault(name, {})
    counts: Counter[str] = sum((column.counts for column in columns), Counter())
    kind = Counter(column.kind for column in columns).most_common(1)[0][0]

    def ask(text: str, otherwise: str, asks_order: bool = False) -> None:
        draft.questions.append(Question("scales", text, otherwise, name, asks_order))

    if kind == "continuous":
        settings["type"] = "continuous"
        if codes := _outlying_codes(columns):
            settings["missing"] = codes
            ask(f"Does {some(codes)} mean that there is no rating?", "delete `missing`")
        return
    if labels := _from_value_labels(columns[0], counts):
        levels, doubtful = labels, not all(numbers_in(label) for label in labels)
    elif kind == "numbered":
        levels, doubtful = _numbered_levels(counts), False
    else:
        levels, doubtful = _worded_levels(counts), True
    settings["levels"] = levels = levels[:MAX_LEVELS]
    if len(levels) < 2:
        ask(f"Is {some(levels)} really the only level of {quote(name)}?", "list all the `levels`")
        return
    if doubtful:
        ask(
            f"Do the levels of {quote(name)} run {' < '.join(levels)}?",
            "put `levels` in order, lowest first, or add `type: nominal` if they have none",
            asks_order=True,
        )
    for text, otherwise in _account_for_the_rest(name, levels, counts, settings):
        ask(text, otherwise)


def _account_for_the_rest(
    name: str, levels: list[str], counts: Counter[str], settings: dict[str, Value]
) -> list[tuple[str, str]]:
    """Proposes a meaning for each label that the levels leave out, as questions."""
    vocabulary = Vocabulary(name, Scale(levels=tuple(levels)))
    aliases, missing = {}, []
    for label in {fold(label): label for label in sorted(counts)}.values():
        if vocabulary.read(label).problem:
            if bridge := vocabulary.likely_bridge(label):
                aliases[label] = bridge
            else:
                missing.append(label)
    questions = []
    if aliases:
        settings["aliases"] = aliases
        pairs = some(f"{quote(label)} the bridge {bridge}" for label, bridge in aliases.items())
        questions.append((f"Is {pairs}?", "correct `aliases`, or the file"))
    if missing:
        settings["missing"] = missing
        cells = sum(counts[label] for label in missing)
        questions.append(
            (
                f"Does {some(map(quote, missing))} mean that there is no rating on {quote(name)}? "
                f"That would leave out {cells:,} of {counts.total():,} cells.",
                "move it from `missing` to `levels` or `aliases`, or correct the file",
            )
        )
    return questions


def _from_value_labels(column: Column, counts: Counter[str]) -> list[str]:
    """A file's value labels give the order, and the levels that nobody used."""
    labels = [label for label in column.label_order if fold(label) not in MISSING]
    if sum(counts[label] for label in labels) < counts.total() / 2:
        return []
    return _without_bridges(list({normal(label): label for label in labels}.values()))


def _without_bridges(labels: list[str]) -> list[str]:
    known = set(map(normal, labels))
    return [
        label
        for label in labels
        if len(numbers_in(label)) < 2
        and not any(known >= set(pair) for pair in halves(normal(label)))
    ]


def _worded_levels(counts: Counter[str]) -> list[str]:
    commonest = {normal(label): tidy(label) for label, _ in reversed(counts.most_common())}

    def position(label: str) -> tuple[float, str]:
        text = normal(label)
        if leading := re.match("[0-9]+", text):
            return int(leading[0]), text
        return _USUAL_ORDER.index(text) if text in _USUAL_ORDER else math.inf, text

    return sorted(_without_bridges(list(commonest.values())), key=position)


def _numbered_levels(counts: Counter[str]) -> list[str]:
    """The run of whole numbers that holds most ratings. Strays are left to be asked about."""
    uses: Counter[int] = Counter()
    for label, count in counts.items():
        for number in numbers_in(label):
            if number % 1 == 0:
                uses[int(number)] += count
    seen = sorted(uses)
    if not seen:
        return _worded_levels(counts)
    gaps = Counter(high - low for low, high in pairwise(seen))
    step = next((gap for gap, n in gaps.most_common(1) if n > 1 and gap % 5 == 0), 1)
    runs = [[seen[0]]]
    for low, high in pairwise(seen):
        coded = (high in _MISSING_CODES and high - low > step) or low == -1 == seen[0]
        if coded or high - low > 2 * step:
            runs.append([])
        runs[-1].append(high)
    run = max(runs, key=lambda numbers: sum(uses[number] for number in numbers if number < 77))
    if uses.total() >= _LARGE_STUDY:
        # At an end of the run, a lone cell, or a few beyond a gap, may well be slips.
        few = max(1, uses.total() // _LARGE_STUDY)
        slips = {
            end
            for end in (run[0], run[-1])
            if uses[end] <= (1 if {end - step, end + step} & set(run) else few)
        }
        run = [number for number in run if number not in slips]
    commonest = next(label for label, _ in counts.most_common() if numbers_in(label))
    letters = (numbered(normal(commonest)) or ("",))[0].upper()
    return [f"{letters}{number}" for number in range(run[0], run[-1] + 1, step)] if run else []


def _outlying_codes(columns: list[Column]) -> list[str]:
    """Values such as 999 or -99 that lie far from all the measurements."""
    text = pl.concat([column.text.alias("text") for column in columns])
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls().drop_nans()
    coded = numbers.is_in(list(map(float, _MISSING_CODES)))
    rest = numbers.filter(~coded).sort()
    low, high = (rest[0], rest[-1]) if len(rest) else (-math.inf, math.inf)
    codes = numbers.filter(coded).unique().sort()
    return [f"{n:.0f}" for n in codes if n > high + (high - low) / 2 or n < 0 <= low]
