"""Everything that is wrong with the input, gathered so that it is told at once."""

from collections import Counter
from collections.abc import Iterable

from raterflow.errors import UserError
from raterflow.study.text import quote, some

MOST_OF_A_KIND = 15
MOST_ROWS = 8


class Problems:
    """A long list of one kind of problem is cut short, so that it cannot hide the other kinds."""

    def __init__(self, subject: str = "The ratings") -> None:
        self._subject = subject
        self._lines: dict[str, list[str]] = {}
        self._more: Counter[str] = Counter()

    def add(self, kind: str, text: str) -> None:
        lines = self._lines.setdefault(kind, [])
        if text in lines:
            return
        if len(lines) < MOST_OF_A_KIND:
            lines.append(text)
        else:
            self._more[kind] += 1

    def add_unlisted(self, kind: str, count: int) -> None:
        self._more[kind] += max(count, 0)

    def raise_any(self) -> None:
        lines = []
        for kind, listed in self._lines.items():
            lines += [f"- {text}" for text in listed]
            if self._more[kind]:
                lines.append(f"- ... and {self._more[kind]:,} more {kind}.")
        if lines:
            raise UserError("\n".join([f"{self._subject} cannot be used yet:", *lines]))


def at(where: str, rows: Iterable[int], column: str | None = None) -> str:
    numbers = sorted(set(rows))
    listed = f"row{'s' if len(numbers) > 1 else ''} {some(map(str, numbers), MOST_ROWS)}"
    return f"{where}, {listed}" + (f", column {quote(column)}" if column else "")
