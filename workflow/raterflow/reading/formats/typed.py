"""Files with typed, named columns: Parquet, SPSS, Stata and SAS."""

from pathlib import Path
from typing import Any

import polars as pl

from raterflow.errors import UserError
from raterflow.reading.limits import check_extent
from raterflow.reading.sheet import Sheet, cell_text, cells_of_frame, letter
from raterflow.study.load import sas_catalog

STATISTICAL = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_parquet(path: Path, shown_as: str) -> Sheet:
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        check_extent(scan.select(pl.len()).collect().item(), len(scan.collect_schema()), shown_as)
        return Sheet(shown_as, "", cells_of_frame(scan.collect()))
    except pl.exceptions.PolarsError as error:
        raise UserError(f"{shown_as} cannot be read as Parquet: {error}") from None


def read_statistical(path: Path, shown_as: str, encoding: str | None) -> Sheet:
    import pyreadstat  # Brings NumPy, which other formats do without.

    suffix = path.suffix.lower()
    read = getattr(pyreadstat, STATISTICAL[suffix])
    options: dict[str, Any] = {"encoding": encoding, "output_format": "dict"}
    if suffix != ".xpt":
        options["user_missing"] = True
    try:
        _, about = read(path, metadataonly=True, **options)
        check_extent(about.number_rows or 0, about.number_columns, shown_as)
        columns, about = read(path, **options)
        labels = about.variable_value_labels
        if catalog := sas_catalog(path):
            formats = pyreadstat.read_sas7bcat(catalog, encoding, "dict")[1].value_labels
            labels = {name: formats.get(f, {}) for name, f in about.variable_to_label.items()}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise UserError(f"{shown_as} cannot be read as a {suffix} file: {error}") from None

    text, value_labels, missing_codes = {}, {}, {}
    for index, (name, values) in enumerate(columns.items()):
        # Only NaN differs from itself.
        cells = [None if value is None or value != value else cell_text(value) for value in values]
        text[name] = pl.Series(cells, dtype=pl.String)
        codes = labels.get(name, {})
        value_labels[letter(index)] = {cell_text(code): label for code, label in codes.items()}
        missing = _missing_codes(about, name, {*values, *codes} - {None})
        missing_codes[letter(index)] = [cell_text(code) for code in missing]
    cells_frame = cells_of_frame(pl.DataFrame(text))
    return Sheet(shown_as, "", cells_frame, value_labels=value_labels, missing_codes=missing_codes)


def _missing_codes(about: Any, name: str, values: set[Any]) -> list[Any]:
    """The values that the file itself marks as missing: SPSS's ranges, Stata's .a, SAS's .A."""
    ranges = about.missing_ranges.get(name, [])
    return [
        *about.missing_user_values.get(name, []),
        *(value for value in values if any(r["lo"] <= value <= r["hi"] for r in ranges)),
    ]
