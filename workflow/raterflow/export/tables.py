"""Tables as CSV files that scripts can read and Excel cannot spoil."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
import polars.selectors as cs

if TYPE_CHECKING:
    import pandera.polars as pa

SIGNIFICANT_DIGITS = 6

# Text that Excel would run as a formula or, like the bridge 2-3, turn into a date. Apostrophes
# already in front of such text get one more, so that reading takes off only what writing put on.
_UNSAFE = r"^'*(?:\s*[=+\-@]|[\t\r]|\s*\d+\s*[-/]\s*\d+\s*$)"
_NEGATIVE_NUMBER = r"^-\d+(?:\.\d+)?$"


def rounded(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(cs.float().fill_nan(None).round_sig_figs(SIGNIFICANT_DIGITS))


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    """Write `frame` with numbers rounded, and an apostrophe before text that Excel would alter."""
    text = cs.string()
    unsafe = text.str.contains(_UNSAFE) & ~text.str.contains(_NEGATIVE_NUMBER)
    escaped = pl.when(unsafe).then(text.str.replace("^", "'")).when(text != "").then(text)
    content = rounded(frame).with_columns(escaped).write_csv()
    # Excel needs the byte order mark only beyond ASCII, and some scripts trip over it.
    path.write_text(content, encoding="ascii" if content.isascii() else "utf-8-sig", newline="")


def read_csv(path: Path, schema: "pa.DataFrameSchema | Mapping[str, Any]") -> pl.DataFrame:
    """The table that `write_csv` wrote, given its Pandera schema or its Polars types."""
    if not isinstance(schema, Mapping):
        schema = {name: dtype.type for name, dtype in schema.dtypes.items()}
    text = cs.string()
    frame = pl.read_csv(path, schema_overrides=dict(schema), infer_schema=False, glob=False)
    return frame.with_columns(
        pl.when(text.str.contains(_UNSAFE)).then(text.str.strip_prefix("'")).otherwise(text)
    ).with_columns(text.fill_null(""))
