"""Tables of the whole study: its design, the account of its cells, and how its fits went."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import polars as pl

from raterflow.ratings.design import Design
from raterflow.report import wording
from raterflow.report.answer import findings_of
from raterflow.report.scale import ScaleResults, in_natural_order
from raterflow.report.table import Cell, Row, Table, heading

if TYPE_CHECKING:
    from raterflow.pipeline.changes import HeadlineChange


def summary(scales: Sequence[ScaleResults]) -> Table:
    rows = []
    for comparison, title in wording.COMPARISONS.items():
        rows.append(heading(title))
        for scale in scales:
            cells = [""] * 5
            if scale.failed:
                cells[1] = "did not converge"
            elif finding := findings_of(scale).get(comparison):
                icc = finding.lead if finding.grade else None
                same, kappa = scale.observed(comparison, "raw"), scale.kappa(comparison)
                cells = [finding.measure if icc else "", wording.estimate(icc), finding.grade]
                cells += [wording.estimate(same), wording.estimate(kappa)]
            rows.append(Row([scale.name, *cells]))
    return Table(
        "Reliability of each scale",
        ["Scale", "Measure", "ICC", "Grade", "Same rating", "Kappa"],
        rows,
        f"Estimate ({scales[0].interval}). Grades are Koo and Li's, by the interval. Kappa has "
        "quadratic weights on ordinal scales.",
        labels=2,
    )


def design(designs: Mapping[str, Design], has_patients: bool) -> Table:
    rows = []
    for name, held in designs.items():
        if not held.ratings:
            continue
        share = f"{held.bridges:,} ({wording.percent(held.bridges / held.ratings)})"
        cells: list[Cell] = [name, held.patients if has_patients else "", held.items]
        cells += [held.visits if held.visits > 1 else "", held.raters or "unnamed"]
        cells += [held.reads or "", held.ratings, share if held.bridges else ""]
        rows.append(Row([*cells, held.items_seen_by_two, held.rereads]))
    columns = ["Scale", "Patients", "Items", "Visits", "Raters", "Reads", "Ratings", "Bridges"]
    return Table(
        "What the readers rated",
        [*columns, "Shared items", "Re-reads"],
        rows,
        "Shared items were seen by two raters or more. A re-read is an item that one rater rated "
        "more than once.",
    )


def ledger(cells: pl.DataFrame) -> Table:
    fates = cells.group_by("status", "reason").agg(pl.sum("cells"))
    rows = [
        Row([status.capitalize(), reason, count])
        for status, reason, count in fates.sort(pl.col("status") != "used", "reason").rows()
    ]
    total = Row(["All rating cells", "", int(cells["cells"].sum())], "total")
    columns = ["Status", "Reason", "Cells"]
    return Table("Every rating cell", columns, [*rows, total], source="ledger", labels=2)


def exclusions(cells: pl.DataFrame) -> Table:
    keys = ["file", "sheet", "scale", "rater", "reason"]
    excluded = in_natural_order(cells.filter(status="excluded"), keys)
    return _as_it_is("Excluded cells, by rater", excluded.select(*keys, "cells"), "ledger", 5)


def repairs(cells: pl.DataFrame) -> Table:
    shown = cells.with_columns(pl.col("row").cast(pl.String).fill_null(""))
    return _as_it_is("Cells that were restored or merged", shown, "repairs", shown.width)


def _as_it_is(title: str, frame: pl.DataFrame, source: str, labels: int) -> Table:
    columns = [name.replace("_", " ").capitalize() for name in frame.columns]
    return Table(title, columns, list(map(Row, frame.rows())), source=source, labels=labels)


def diagnostics(scales: Sequence[ScaleResults]) -> Table:
    rows = []
    for scale in scales:
        rows += [heading(scale.name)] if len(scales) > 1 else []
        for fits in scale.tables["diagnostics"].partition_by("method", "variant"):
            method, variant = fits.select("method", "variant").row(0)
            rhat, bulk, tail = fits.select(pl.max("rhat"), pl.min("ess_bulk", "ess_tail")).row(0)
            name = wording.method_name(method) + wording.variant_of(variant)
            name += f" ({fits.height} fits)" * (fits.height > 1)
            cells: list[Cell] = [name, "Yes" if fits["converged"].all() else "No"]
            cells += [wording.listed(fits["route"].unique().sort()), min(fits["draws"])]
            cells += ["" if rhat is None else f"{rhat:.3f}"]
            cells += [wording.decimal(bulk, 0), wording.decimal(tail, 0)]
            rows.append(Row([*cells, sum(fits["divergences"])]))
    return Table(
        "The fits",
        ["Method", "Converged", "Route", "Draws", "R-hat", "Bulk ESS", "Tail ESS", "Divergences"],
        rows,
        "R-hat and the effective sample sizes (ESS) are the worst over all reported quantities.",
        "diagnostics",
        labels=3,
    )


def moves(headlines: Sequence["HeadlineChange"]) -> Table:
    rows = []
    for change in headlines:
        ends = [change.before, change.after]
        cells = [wording.estimate(asdict(end)) if end else "none" for end in ends]
        moved = ""
        if change.before and change.after:
            moved = f"{change.after.median - change.before.median:+z.3f}".replace("-", "−")
            if change.before.method != change.after.method:
                moved += f" ({change.before.method} to {change.after.method})"
        names = wording.COMPARISONS | {"ccc": "CCC"}
        comparison = names.get(change.quantity.removeprefix("icc_"), change.quantity)
        raters = wording.RATERS.get(change.raters, "")
        rows.append(Row([change.scale, comparison, raters, *cells, moved]))
    columns = ["Scale", "Measure", "For", "Before", "Now", "Change"]
    return Table("How the headline numbers moved", columns, rows, labels=3)
