"""The order in which people expect names."""

import re


def natural_order(text: str) -> list[tuple[int, str]]:
    """A sort key that puts "read 2" before "read 10"."""
    parts = re.split(r"([0-9]+)", text)
    digits = [part.lstrip("0") if index % 2 else "" for index, part in enumerate(parts)]
    key = [(len(number), number or part) for part, number in zip(parts, digits, strict=True)]
    return [*key, (-1, text)]
