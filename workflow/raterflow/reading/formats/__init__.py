"""Each file format, read into sheets of text."""

from collections.abc import Collection
from pathlib import Path

from raterflow.errors import UserError
from raterflow.reading.formats.delimited import read_delimited
from raterflow.reading.formats.typed import STATISTICAL, read_parquet, read_statistical
from raterflow.reading.formats.workbook import read_workbook
from raterflow.reading.limits import FILE_BYTES
from raterflow.reading.sheet import Sheet
from raterflow.study.text import suggestion

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_sheets(
    path: Path, shown_as: str, encoding: str | None = None, names: Collection[str] | None = None
) -> list[Sheet]:
    """The file's sheets, or of a workbook those in `names`."""
    if not path.is_file():
        beside = (other.name for other in path.parent.glob("*") if other.is_file())
        raise UserError(f"There is no file {path}.{suggestion(path.name, beside)}")
    try:
        FILE_BYTES.check(path.stat().st_size, shown_as)
        # Contents come before the extension: many a ".xls" export is text.
        with path.open("rb") as file:
            signature = file.read(4)
        if signature in _WORKBOOK_SIGNATURES:
            return read_workbook(path, shown_as, names)
        if signature == b"PAR1":
            return [read_parquet(path, shown_as)]
        if path.suffix.lower() in STATISTICAL:
            return [read_statistical(path, shown_as, encoding)]
        return [read_delimited(path, shown_as, encoding)]
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from None
