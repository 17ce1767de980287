"""report.html: one offline page for the whole study."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from raterflow.figures.record import Figure
from raterflow.study.schema import Study


def write_report(
    tables: Mapping[str, pl.DataFrame],
    ratings: pl.DataFrame,
    study: Study,
    figures: Sequence[Figure],
    provenance: Mapping[str, Any],
    path: Path,
    changes: Any = None,
) -> None:
    page = jinja2.Template("<h1>{{ title }}</h1><pre>{{ icc }}</pre>", autoescape=True)
    path.write_text(page.render(title=study.title, icc=tables["reliability"]), encoding="utf-8")
