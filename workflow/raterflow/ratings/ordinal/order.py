"""The order in which people expect names."""

import re

# Alphabetical order would put each of these after its usual counterpart.
FIRST = {"before", "pre", "test", "initial", "original", "screening", "glass", "unaided", "without"}
FIRST |= {"baseline"}


def natural_order(text: str) -> list[tuple[int, str]]:
    """A sort key that puts "read 2" before "read 10"."""
    parts = re.split(r"([0-9]+)", text)
    digits = [part.lstrip("0") if index % 2 else "" for index, part in enumerate(parts)]
    key = [(len(number), number or part) for part, number in zip(parts, digits, strict=True)]
    return [*key, (-1, text)]


def occasion_order(text: str) -> tuple[bool, list[tuple[int, str]]]:
    """A sort key for reads, visits and conditions, which also puts "pre" before "post"."""
    first_word = re.match(r"[a-z]*", text.lower())
    return not (first_word and first_word[0] in FIRST), natural_order(text)
