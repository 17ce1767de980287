"""How much input is accepted. Each limit is checked before the work that it guards."""

from typing import NamedTuple

from raterflow.errors import UserError


class Limit(NamedTuple):
    most: int
    unit: str

    def check(self, amount: int, where: str, advice: str = "") -> None:
        if amount > self.most:
            raise UserError(
                f"{where} is past the limit of {self.most:,} {self.unit}. {advice}".rstrip()
            )


FILE_BYTES = Limit(250_000_000, "bytes")
UNPACKED_BYTES = Limit(500_000_000, "bytes when unpacked")
ROWS = Limit(5_000_000, "rows")
COLUMNS = Limit(5_000, "columns")
CELLS = Limit(30_000_000, "cells")
RATINGS = Limit(5_000_000, "ratings")
LABELS = Limit(5_000, "different labels")


def check_extent(rows: int, columns: int, where: str) -> None:
    advice = "If the table itself is smaller, delete the stray cells beyond it."
    ROWS.check(rows, where, advice)
    COLUMNS.check(columns, where, advice)
    CELLS.check(rows * columns, where, advice)
