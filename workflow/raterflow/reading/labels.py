"""What one typed label means on an ordinal or nominal scale."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from raterflow.reading.dates import pair_in_date, pair_in_serial
from raterflow.study.schema import Scale
from raterflow.study.text import fold, quote, scalar, some

MISSING = ("na", "n/a", "n.a.", "#n/a", "nan", ".", "ne", "not evaluable")
"""Missing on any scale that does not have them as levels."""

_DASHES = dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212"), "-")
_LINK = re.compile(r" ?- ?| to | or |(?<=\d)(?:to|or)")
_NUMBER = re.compile(r"[+-]?([0-9]+([.,][0-9]+)?|\.[0-9]+)(e[+-]?[0-9]{1,2})?")
_WORD = re.compile(r"^(stage|grade|score|level|class|category) ?")
_LETTERS = re.compile(r"([a-z]+) ?([0-9].*)")
_USUAL_LETTERS = frozenset("fgs")
# X is left out: typed among numbers, it more often marks a case that could not be rated.
_ROMAN = dict(
    zip(("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"), range(1, 10), strict=True)
)


@dataclass(frozen=True)
class Meaning:
    """A level or bridge, a number, a reason for having no rating, or a problem."""

    low: int | None = None
    high: int | None = None
    value: float | None = None
    reason: str | None = None
    problem: str | None = None
    restored: str | None = None
    """The label that a spreadsheet turned into this date."""


def missing_as(code: str) -> Meaning:
    return Meaning(reason=f"missing ({code})")


def normal(label: str) -> str:
    """Without what never matters: case, spacing, the kind of dash, Excel's marks for text."""
    text = fold(label).translate(_DASHES)
    text = re.sub(r'^="(.*)"$|^\'(?=.)', lambda match: match[1] or "", text)
    return re.sub(r"(?<=\w) ?- ?(?=\w)", "-", text).rstrip(". ") or text


def plain_number(text: str) -> float | None:
    return round(float(text.replace(",", ".")), 9) if _NUMBER.fullmatch(text) else None


def numbered(text: str) -> tuple[str, float] | None:
    """The letters and the number in a normal label such as 2, f2, stage 2 or ii."""
    text = _WORD.sub("", text)
    if text in _ROMAN:
        return "", _ROMAN[text]
    letters, digits = match.groups() if (match := _LETTERS.fullmatch(text)) else ("", text)
    number = plain_number(digits)
    return None if number is None else (letters, number)


def halves(text: str) -> Iterator[tuple[str, str]]:
    """Each way to take a normal label as two. Levels may hold dashes of their own."""
    for link in _LINK.finditer(text):
        if link.start() > 0 and link.end() < len(text):
            yield text[: link.start()], text[link.end() :]


class Vocabulary:
    """The labels of one scale. `faults` lists what is wrong with the scale's own settings."""

    def __init__(self, name: str, scale: Scale, missing: Iterable[str] = ()) -> None:
        self.name, self.levels, self.ordinal = name, scale.levels, scale.type == "ordinal"
        self.faults: list[str] = []
        self._by_text = {normal(level): Meaning(i, i) for i, level in enumerate(self.levels)}
        if len(self._by_text) < len(self.levels):
            self.faults.append(f"Two levels of {quote(name)} differ only in their punctuation.")
        numbers = {text: found for text in self._by_text if (found := numbered(text))}
        if "ii" not in numbers:
            # Among letters, I and V are letters.
            numbers = {text: found for text, found in numbers.items() if text not in _ROMAN}
        self._letters = {letters for letters, _ in numbers.values() if letters} or _USUAL_LETTERS
        uses = Counter(number for _, number in numbers.values())
        self._by_number = {
            found: self._by_text[text] for text, found in numbers.items() if uses[found[1]] == 1
        }
        self._by_number |= {("", number): level for (_, number), level in self._by_number.items()}
        self._learn(scale.aliases, [*scale.missing, *missing])

    def _learn(self, aliases: dict[str, str], missing: list[str]) -> None:
        learnt = {}
        for code in missing:
            if normal(code) in self._by_text:
                self.faults.append(
                    f"{quote(code)} is both a level of {quote(self.name)} and missing."
                )
            learnt[normal(code)] = missing_as(code)
        for label, target in aliases.items():
            meaning = learnt[normal(label)] = self.read(target)
            if meaning.problem:
                self.faults.append(
                    f"The alias {quote(label)} of {quote(self.name)} stands for {quote(target)}, "
                    "which is neither a level nor a bridge between neighbours, lower first."
                )
        self._by_text |= learnt
        for text, meaning in learnt.items():
            if (number := plain_number(text)) is not None:
                self._by_number["", number] = meaning

    def read(self, label: str) -> Meaning:
        text = normal(label)
        if meaning := self._single(text):
            return meaning
        if fold(label) in MISSING:
            return missing_as(fold(label).upper())
        if meaning := self._bridge(text):
            return meaning
        if (pair := pair_in_date(text)) and (meaning := self._single(pair) or self._bridge(pair)):
            return replace(meaning, restored=pair)
        return Meaning(problem=self._complaint(label, text))

    def _single(self, text: str) -> Meaning | None:
        if text in self._by_text:
            return self._by_text[text]
        found = numbered(text) if self.ordinal or plain_number(text) is not None else None
        if found is None:
            return None
        if found in self._by_number:
            return self._by_number[found]
        return (
            self._by_number.get(("", found[1]))
            if found[0] in self._letters == _USUAL_LETTERS
            else None
        )

    def _ends(self, pairs: Iterable[tuple[str, str]]) -> tuple[int, int] | None:
        ends = set()
        for first, second in pairs:
            one, other = self._single(first.strip()), self._single(second.strip())
            if one and other and one.low is not None and other.high is not None:
                ends.add((one.low, other.high))
        return ends.pop() if self.ordinal and len(ends) == 1 else None

    def _bridge(self, text: str) -> Meaning | None:
        ends = self._ends(halves(text))
        return Meaning(*ends) if ends and ends[1] == ends[0] + 1 else None

    def _complaint(self, label: str, text: str) -> str:
        scale, shown = quote(self.name), quote(label)
        ends = self._ends(halves(text))
        if ends and abs(ends[1] - ends[0]) > 1:
            return (
                f"{shown} joins levels that are not adjacent on {scale}, so it is no bridge. "
                f"Correct it, or add `missing: [{scalar(label)}]` to the scale."
            )
        if bridge := self.likely_bridge(label):
            return (
                f"{shown} is ambiguous. If it is the bridge {bridge}, add "
                f"`aliases: {{{scalar(label)}: {scalar(bridge)}}}` to the scale {scale}."
            )
        what = "looks like a date, and is" if pair_in_date(text) or pair_in_serial(text) else "is"
        return (
            f"{shown} {what} not on the scale {scale} ({some(self.levels)}). Correct it, or add "
            f"`missing: [{scalar(label)}]` or `aliases: {{{scalar(label)}: LEVEL}}` to the scale."
        )

    def likely_bridge(self, label: str) -> str | None:
        """The bridge that 3-2, 2/3, 3+4, 2.5 or a date's number may be."""
        text = normal(label)
        number = plain_number(text)
        if number is not None and number % 1 == 0.5:
            text = f"{number - 0.5} to {number + 0.5}"
        ends = self._ends(halves(pair_in_serial(text) or re.sub(r"(?<=\w) ?[/+,&] ?", "-", text)))
        if ends is None or abs(ends[1] - ends[0]) != 1:
            return None
        return "-".join(self.levels[end] for end in sorted(ends))
