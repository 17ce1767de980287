"""Bridges that a spreadsheet took for dates. Day and month give the same pair in any locale."""

import re
from datetime import date, timedelta

# How English, German, French, Spanish, Italian, Dutch and Portuguese month names begin.
_MONTHS = (
    "jan|ene|gen|jän",
    "feb|fév|fev",
    "mar|mär|mrz|mrt",
    "apr|avr|abr",
    "may|mai|mag|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aoû|ago",
    "sep|set",
    "oct|okt|ott|out",
    "nov",
    "dec|dez|déc|dic",
)
_PART, _MONTH, _YEAR = r"([0-9]{1,2})", r"([^\W\d]{3,9})", r"(?:[0-9]{4}|[0-9]{2})"
_FORMS = [
    re.compile(rf"(?:{form})(?:[ t]0?0:00(?::00)?)?")
    for form in (
        rf"[0-9]{{4}}[-/.]{_PART}[-/.]{_PART}",
        rf"{_PART}/{_PART}/{_YEAR}",
        rf"{_PART}[-.]{_PART}[-.][0-9]{{4}}",
        rf"{_PART}[-/. ]+{_MONTH}(?:[-/. ]+{_YEAR})?",
        rf"{_MONTH}[-/. ]+{_PART}(?:,? [0-9]{{4}})?",
        rf"{_PART}月{_PART}日",
    )
]
_EXCEL_DAY_ZERO = date(1899, 12, 30)


def pair_in_date(text: str) -> str | None:
    """ "2-3" for 3-feb, 2-mar, feb-03 or 2024-02-03, in lower case."""
    for form in _FORMS:
        if match := form.fullmatch(text):
            low, high = sorted(map(_number, match.groups()))
            return f"{low}-{high}" if low else None
    return None


def pair_in_serial(text: str) -> str | None:
    """The same for a date that has lost its format, and shows as a number near 45000."""
    if not re.fullmatch("[345][0-9]{4}", text):
        return None
    return pair_in_date(str(_EXCEL_DAY_ZERO + timedelta(int(text))))


def _number(part: str) -> int:
    if part.isdecimal():
        return int(part)
    return next((n for n, starts in enumerate(_MONTHS, 1) if re.match(starts, part)), 0)
