"""What a chapter holds. The report and the workbook each render it in their own way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from raterflow.report.table import Table, finished
from raterflow.report.wording import decimal, percent

Tables = Mapping[str, pl.DataFrame]


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "text", "list", "table", "folded", "figures"]
    content: Any
    """For `figures`, their kind."""


@dataclass(frozen=True)
class Chapter:
    name: str
    """Also the `scale` of its figures."""
    title: str
    verdict: str
    findings: Sequence[tuple[str, str]]
    """Topics and sentences, which go under the verdict."""
    blocks: Sequence[Block]
    methods: str

    @property
    def tables(self) -> list[Table]:
        return [b.content for b in self.blocks if b.kind in ("table", "folded") and b.content]


def shown(table: Table) -> Block:
    return Block("table", finished(table))


def folded(table: Table) -> Block:
    return Block("folded", finished(table))


def notes(texts: Iterable[str]) -> Block:
    return Block("list", list(texts))


def sentences(*parts: object) -> str:
    return " ".join(str(part) for part in parts if part)


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.{3 if p < 0.1 else 2}f}"


def p_is(p: float, name: str = "p") -> str:
    return f"{name} < 0.001" if p < 0.001 else f"{name} = {p_value(p)}"


def points(difference: float) -> str:
    """A difference between two shares, in percentage points."""
    return decimal(100 * difference, 0 if abs(difference) >= 0.995 else 1)


def rate(row: Mapping[str, Any]) -> str:
    return f"{row['responders']:,}/{row['patients']:,} ({percent(row['rate'])})"


def risk_difference(row: Mapping[str, Any]) -> str:
    if row["difference"] is None:
        return ""
    lower, upper = points(row["difference_lower"]), points(row["difference_upper"])
    return f"{points(row['difference'])} ({lower} to {upper})"
