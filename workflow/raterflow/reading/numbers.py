"""What the cells of a continuous scale mean. Most are distinct, so Polars does the work."""

import re
from collections.abc import Iterable

import polars as pl

from raterflow.reading.labels import MISSING, missing_as, plain_number
from raterflow.reading.sheet import Sheet
from raterflow.study.schema import Scale
from raterflow.study.text import fold

_SPACES = "[ '’\xa0\u2009\u202f]"
_FULL_WIDTH = {chr(0xFF10 + digit): str(digit) for digit in range(10)} | {"\uff0e": "."}


def _written_with(decimal: str, thousands: str) -> str:
    point, gap = re.escape(decimal), f"(?:{re.escape(thousands)}|{_SPACES})"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+)"
    return rf"^[+-]?(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:e[+-]?[0-9]+)?$"


def _number(decimal: str, thousands: str) -> pl.Expr:
    digits = pl.col("digits")
    bare = digits.str.replace_all(f"[{thousands}]|{_SPACES}", "").str.replace(",", ".")
    written = digits.str.contains(_written_with(decimal, thousands))
    return pl.when(written).then(bare.cast(pl.Float64, strict=False))


def read_numbers(
    texts: pl.Series,
    scale: Scale,
    missing: Iterable[str],
    sheet: Sheet,
    decimal: str | None,
    section: str = "ratings",
) -> pl.DataFrame:
    """For each of one sheet's distinct `texts`: its value, or else a reason or a problem."""
    codes = {code: code.upper() for code in MISSING}
    codes |= {fold(code): code for code in (*scale.missing, *missing)}
    reasons = {code: missing_as(shown).reason for code, shown in codes.items()}
    by_number = {n: why for code, why in reasons.items() if (n := plain_number(code)) is not None}
    aliases = {fold(label): fold(target) for label, target in scale.aliases.items()}
    typed = pl.col("text").str.to_lowercase().str.replace_all(r"\s+", " ")
    typed = typed.str.replace_many(_FULL_WIDTH | {"−": "-", "–": "-"}).replace(aliases)
    frame = (
        texts.to_frame("text")
        .with_columns(typed=typed)
        .with_columns(digits=pl.col("typed").str.replace(" ?%$", ""))
        .with_columns(point=_number(".", ","), comma=_number(",", "."))
    )
    point, comma, value = pl.col("point"), pl.col("comma"), pl.col("value")
    either = (point != comma).fill_null(False)
    frame = frame.with_columns(
        value=pl.when(either)
        .then(_settled(frame, sheet, decimal))
        .otherwise(point.fill_null(comma))
    ).with_columns(
        reason=pl.coalesce(
            pl.col("typed").replace_strict(reasons, default=None, return_dtype=pl.String),
            *(pl.when(value == number).then(pl.lit(why)) for number, why in by_number.items()),
        )
    )
    percent = pl.col("typed").str.ends_with("%")
    # A spreadsheet stores 12% as 0.12, unless it was typed as text.
    fractions = value.filter(~percent & pl.col("reason").is_null() & (value != 0)).abs().max() <= 1
    own_codes = "the scale's `missing` or `aliases`"
    codes_go_in = own_codes if section == "ratings" else f"`{section}.missing`"
    problem = (
        pl.when(pl.col("reason").is_not_null())
        .then(None)
        .when(either & value.is_null())
        .then(
            pl.lit(
                'may have a decimal or a thousands mark. Add `decimal: "."` or `decimal: ","` '
                f"under `{section}`."
            )
        )
        .when(value.is_null() | value.is_infinite())
        .then(pl.lit(f"is not a number. Correct it, or list it in {codes_go_in}."))
        .when(percent & fractions)
        .then(
            pl.lit("is a percentage among values that look like fractions. Write all in one way.")
        )
        .when((value < 0) & pl.lit(scale.ratio))
        .then(
            pl.lit(
                "is negative, on a ratio scale. Correct it, or list it in the scale's `missing`."
            )
        )
    )
    shown = pl.col("text").str.head(60).str.replace_all(r"\p{Cc}", " ")
    return frame.select("text", "value", "reason", problem=pl.format("'{}' {}", shown, problem))


def _settled(frame: pl.DataFrame, sheet: Sheet, decimal: str | None) -> pl.Expr:
    """The value of 1,250 or 1.250, where the study or the other values leave no doubt."""
    point, comma = pl.col("point"), pl.col("comma")
    points = frame.select((point.is_not_null() & comma.is_null()).any()).item()
    commas = frame.select((comma.is_not_null() & point.is_null()).any()).item()
    unknown = pl.lit(None, pl.Float64)
    if decimal:
        with_point = with_comma = point if decimal == "." else comma
    else:
        with_point = unknown if commas or (sheet.separator == ";" and not points) else point
        with_comma = comma if commas and not points else unknown
    if sheet.separator is None:
        with_point = point
    return pl.when(pl.col("digits").str.contains(",")).then(with_comma).otherwise(with_point)
