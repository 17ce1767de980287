"""How users' names are compared, and quoted back to them."""

import difflib
import math
import re
import unicodedata
from collections.abc import Iterable

import yaml

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u2060\ufeff]")
_YAML_WORDS = {"yes", "no", "true", "false", "on", "off", "null"}
_LONGEST_QUOTE = 60


def tidy(text: str) -> str:
    """`text` without the differences that nobody can see on a screen."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def fold(text: str) -> str:
    """The form in which two spellings of one name are equal."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def quote(text: str) -> str:
    """`text` in quotes, cut short, and with nothing that a terminal would act on."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def some(names: Iterable[str], most: int = 12) -> str:
    """The first few of `names`, and how many follow."""
    listed = list(names)
    rest = len(listed) - most
    return ", ".join(listed[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], limit: int = 12) -> str:
    shown = list(names)
    if len(shown) > limit:
        shown = [*shown[: limit - 1], f"{len(shown) - limit + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or nothing if none is near."""
    by_fold = {fold(choice): choice for choice in choices}
    near = difflib.get_close_matches(fold(name), by_fold, n=1)
    return f" Did you mean {quote(by_fold[near[0]])}?" if near else ""


def scalar(text: str) -> str:
    """`text` as it is written in a study file, so that any YAML reader gives it back."""
    word = re.fullmatch(r"[^\W\d]([\w .-]*\w)?", text) and fold(text) not in _YAML_WORDS
    if word or re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text):
        return text
    return yaml.dump(text, default_style='"', allow_unicode=True, width=math.inf).rstrip()


def words(name: str) -> list[str]:
    """The words and numbers in a name such as PatientID or rater_2, folded."""
    return re.findall(r"[^\W\d_]+|\d+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
