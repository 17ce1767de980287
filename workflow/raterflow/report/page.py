"""Gathers what the report says, and renders it through the templates in reports/."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import jinja2
import polars as pl
import yaml

from raterflow import bundle
from raterflow.ratings.design import Design, describe, limits_of
from raterflow.ratings.table import ITEM, readers_of
from raterflow.report import continuous_answer, study_tables, wording
from raterflow.report.answer import correlations_of, findings_of
from raterflow.report.chapters import chapters_of, title_of
from raterflow.report.check_tables import misses, sensitivities_of
from raterflow.report.continuous_methods import continuous_methods
from raterflow.report.insights import insights_of
from raterflow.report.manuscript import tables_of
from raterflow.report.model_tables import clear_leans
from raterflow.report.scale import MIXTURES, ScaleResults, scales_of
from raterflow.report.table import Table, finished
from raterflow.study.schema import Role, Study

if TYPE_CHECKING:
    from raterflow.figures import Figure
    from raterflow.pipeline.changes import Changes


def write_report(
    tables: Mapping[str, pl.DataFrame],
    ratings: pl.DataFrame,
    study: Study,
    figures: Sequence["Figure"],
    provenance: Mapping[str, Any],
    path: Path,
    changes: "Changes | None" = None,
) -> None:
    scales = scales_of(tables, study)
    unnamed = study.ratings.unnamed_raters
    designs = {scale.name: describe(readers_of(ratings, scale.name), unnamed) for scale in scales}
    shown = _study_tables(tables, scales, designs, study) if scales else {}
    shown["moves"] = study_tables.moves(changes.headlines) if changes else None
    stylesheet = (bundle.REPORTS / "report.css").read_text(encoding="utf-8")
    page = _templates().get_template("report.html.j2")
    html = page.render(
        study=study,
        title=title_of(study),
        chapters=chapters_of(tables, study),
        scales=scales,
        designs=designs,
        limits=_sharing((s.name, text) for s in scales for text in _limits(s, designs[s.name])),
        names=_names(ratings),
        totals={"ratings": ratings.height, "items": ratings.n_unique(ITEM)},
        tables=tables,
        shown={name: finished(table) for name, table in shown.items()},
        drawings=figures,
        figures={(figure.scale, figure.kind): figure for figure in figures},
        provenance=provenance,
        settings=yaml.safe_dump(
            provenance["settings"], sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        changes=changes,
        stylesheet=stylesheet,
        stylesheet_hash=_base64(hashlib.sha256(stylesheet.encode()).digest()),
        numbers={"Table": count(1), "Figure": count(1)},
    )
    path.write_text(html, encoding="utf-8", newline="")


def _study_tables(
    tables: Mapping[str, pl.DataFrame],
    scales: Sequence[ScaleResults],
    designs: Mapping[str, Design],
    study: Study,
) -> dict[str, Table | None]:
    return {
        "summary": study_tables.summary(scales) if len(scales) > 2 else None,
        "design": study_tables.design(designs, study.ratings.columns.patient is not None),
        "ledger": study_tables.ledger(tables["ledger"]),
        "exclusions": study_tables.exclusions(tables["ledger"]),
        "repairs": study_tables.repairs(tables["repairs"]),
        "diagnostics": study_tables.diagnostics(scales),
    }


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundle.REPORTS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        wording=wording,
        continuous=continuous_answer,
        continuous_methods=continuous_methods,
        MIXTURES=MIXTURES,
        findings_of=findings_of,
        correlations_of=correlations_of,
        clear_leans=clear_leans,
        insights_of=insights_of,
        misses=misses,
        sensitivities_of=sensitivities_of,
        tables_of=tables_of,
        sharing=_sharing,
        runs=lambda names: [(name, len(list(run))) for name, run in groupby(names)],
        embedded=lambda svg: "data:image/svg+xml;base64," + _base64(svg.read_bytes()),
    )
    return environment


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _names(ratings: pl.DataFrame) -> dict[str, list[str]]:
    """The names of each role's raters, and of the reads, visits and conditions."""
    columns = {role: ratings.filter(role=role)["rater"] for role in get_args(Role)}
    columns |= {key: ratings[key] for key in ("read", "visit", "condition") if key in ratings}
    return {key: wording.naturally(filter(None, ids.unique())) for key, ids in columns.items()}


def _limits(scale: ScaleResults, design: Design) -> list[str]:
    """The limits of the latent model, which only ordinal scales have."""
    return limits_of(design) if scale.settings.type == "ordinal" else []


def _sharing(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """For each distinct text, the scales that it holds for, so that it is said once."""
    scales = defaultdict(list)
    for scale, text in pairs:
        scales[text].append(scale)
    return scales
