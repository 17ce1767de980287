"""How users' names are compared, and quoted back to them."""

import difflib
import unicodedata
from collections.abc import Iterable

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad"))
_LONGEST_QUOTE = 60


def tidy(text: str) -> str:
    """`text` without the differences that nobody can see on a screen."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def fold(text: str) -> str:
    """The form in which two spellings of one name are equal."""
    return tidy(text).casefold()


def quote(text: str) -> str:
    """`text` in quotes, cut short, and with nothing that a terminal would act on."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def some(names: Iterable[str], most: int = 12) -> str:
    """The first few of `names`, and how many follow."""
    listed = list(names)
    rest = len(listed) - most
    return ", ".join(listed[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or nothing if none is near."""
    by_fold = {fold(choice): choice for choice in choices}
    near = difflib.get_close_matches(fold(name), by_fold, n=1)
    return f" Did you mean {quote(by_fold[near[0]])}?" if near else ""
