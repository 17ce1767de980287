"""Gathers results into the tables, and what is undefined into notes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from raterflow.ratings.agreement.intervals import Estimate, Result, Undefined
from raterflow.ratings.agreement.results import COEFFICIENTS, TABLES
from raterflow.ratings.agreement.scores import Floats

_NAMED_IN_A_NOTE = 6
_DECIMALS = 12
"""Enough for any use, and few enough to show rounding error around 0 and 1 as 0 and 1."""


class Rows:
    def __init__(self) -> None:
        self._rows: dict[str, list[tuple[dict[str, Any], Estimate]]] = defaultdict(list)
        self._matrices: list[pl.DataFrame] = []
        self._notes: dict[tuple[str, str], None] = {}
        self._methods: dict[str, set[str]] = defaultdict(set)
        self._undefined: dict[tuple[str, str, str], dict[str, list[str]]] = defaultdict(dict)

    def add(self, table: str, results: Iterable[Result], subject: str, **keys: Any) -> None:
        """`subject` says in words whom the results are for."""
        self._methods[keys["scale"]].add(keys["method"])
        for result in results:
            if isinstance(result, Undefined):
                places = [f"{name} {keys[name]}" for name in ("visit", "read") if keys.get(name)]
                subjects = self._undefined[keys["scale"], keys["method"], result.reason]
                subjects.setdefault(result.coefficient, []).append(
                    f"{subject} ({', '.join(places)})" if places else subject
                )
            else:
                self._rows[table].append((keys, result))

    def add_confusion(self, counts: Floats, labels: Sequence[str], **keys: str) -> None:
        row, column = np.indices(counts.shape).reshape(2, -1)
        names = pl.Series(labels, dtype=pl.String)
        entries = {"row": row, "column": column, "count": counts.ravel()}
        self._matrices.append(
            pl.DataFrame(entries | {"row_label": names[row], "column_label": names[column]})
            .with_columns(**{name: pl.lit(value) for name, value in keys.items()})
            .select(list(TABLES["confusion"].columns))
        )

    def note(self, scale: str, text: str) -> None:
        self._notes[scale, text] = None

    def tables(self) -> dict[str, pl.DataFrame]:
        tables = {}
        for name, schema in TABLES.items():
            types = {column: dtype.type for column, dtype in schema.dtypes.items()}
            if name == "agreement_notes":
                frame = pl.DataFrame(self._all_notes(), types, orient="row")
            elif name == "confusion":
                frame = pl.concat([pl.DataFrame(schema=types), *self._matrices], rechunk=True)
            else:
                frame = pl.DataFrame(
                    {column: self._column(name, column) for column in types}, types
                )
            # Adding 0 turns -0.0 into 0.0.
            tables[name] = frame.with_columns(
                pl.Series(
                    column,
                    np.round(frame[column].to_numpy(), _DECIMALS) + 0.0,
                    nan_to_null=column == "se",
                )
                for column in frame.select(pl.col(pl.Float64)).columns
            )
        return tables

    def _column(self, table: str, column: str) -> list[Any]:
        if column in Estimate._fields:
            return [getattr(estimate, column) for _, estimate in self._rows[table]]
        return [keys.get(column, "") for keys, _ in self._rows[table]]

    def _all_notes(self) -> list[tuple[str, str, str]]:
        methods_of: dict[tuple[str, str], list[str]] = defaultdict(list)
        for (scale, method, reason), undefined in self._undefined.items():
            alike: dict[str, list[str]] = defaultdict(list)
            for coefficient, subjects in undefined.items():
                alike[_listed(subjects, "; ")].append(COEFFICIENTS[coefficient].split(":")[0])
            for whom, names in alike.items():
                verb = "is" if len(names) == 1 else "are"
                text = f"{', '.join(names)} {verb} undefined for {whom}: {reason}."
                methods_of[scale, text].append(method)
        return [(scale, "", text) for scale, text in self._notes] + [
            (scale, method, text)
            for (scale, text), methods in methods_of.items()
            for method in ([""] if set(methods) == self._methods[scale] else methods)
        ]


def _listed(subjects: list[str], separator: str) -> str:
    more = len(subjects) - _NAMED_IN_A_NOTE
    return separator.join(
        subjects[:_NAMED_IN_A_NOTE] + ([f"and {more:,} more"] if more > 0 else [])
    )
