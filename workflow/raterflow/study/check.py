"""`raterflow check`: validates a study and says how it is understood. Fits nothing."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from raterflow.inputs import Inputs, read_inputs
from raterflow.ratings.continuous.outline import outline
from raterflow.ratings.design import Design, describe, limits_of
from raterflow.ratings.table import COVARIATE_PREFIX, ITEM, readers_of
from raterflow.reading import Ratings
from raterflow.reading.problems import at
from raterflow.reading.sheet import place
from raterflow.study.load import load_study
from raterflow.study.schema import Study
from raterflow.study.text import counted, quote, some

_MOST_LISTED = 10


def check_study(path: Path) -> None:
    study = load_study(path)
    inputs = read_inputs(study)
    if study.ratings.scales:
        _check_ratings(inputs.ratings, study)
    for line in _other_sections(inputs, study):
        print(line)
    print(f"\n{path} is ready to run.")


def _other_sections(inputs: Inputs, study: Study) -> Iterator[str]:
    frames = inputs.frames
    if inputs.slides:
        from raterflow.slides.outline import outline_slides

        yield from outline_slides(inputs.slides)
    if study.trial and "patients" in frames:
        from raterflow.trial.model import plan_fits

        fits = list(plan_fits(inputs.ratings.table, frames["patients"], study, study.trial))
        yield f"\nTrial: {' to '.join(study.trial.visits)}; {counted(len(fits), 'fit')} of effects"
        for arm, count in frames["patients"]["arm"].value_counts().sort("arm").rows():
            role = " (the control)" * (arm == study.trial.control)
            yield f"  {arm or 'No arm'}{role}: {counted(count, 'patient')}"
    if "slides" in frames:
        patients = counted(frames["slides"]["patient"].n_unique(), "patient")
        yield f"\nDELTA: {counted(frames['slides'].height, 'slide')} of {patients}"
    if study.outcomes:
        features = frames["features"]
        yield f"\nOutcomes: {counted(features.height, 'patient')}"
        yield f"  {counted(features.width, 'feature')}: {', '.join(features.columns)}"
        for name in study.outcomes.endpoints:
            yield f"  {name}: {counted(int(frames['follow_up']['event:' + name].sum()), 'event')}"
        yield from (f"  {text}" for text in frames["unused"]["text"])


def _check_ratings(ratings: Ratings, study: Study) -> None:
    from raterflow.ratings.checks import run_checks

    print("\n".join(describe_ratings(ratings, study)))
    if ratings.unused_columns:
        print("\nColumns not used", *(f"  {line}" for line in ratings.unused_columns), sep="\n")
    findings = run_checks(ratings.table, study)
    print("\nData checks")
    for scale, text in findings.select("scale", "text").iter_rows():
        print(f"  {scale}: {text}")
    if findings.is_empty():
        print("  Nothing unusual.")


def describe_ratings(ratings: Ratings, study: Study) -> Iterator[str]:
    for name in study.ratings.scales:
        yield from _scale(name, ratings.table, study)
        yield ""
    readers = ratings.table.filter(role="reader")
    if extras := [
        *_conditions(readers),
        *(_covariate(readers, study, name) for name in study.ratings.covariates),
    ]:
        yield from (*extras, "")
    yield from _ledger(ratings.ledger)
    if ratings.repairs.height:
        yield from _repairs(ratings.repairs)


def _scale(name: str, table: pl.DataFrame, study: Study) -> Iterator[str]:
    scale = study.ratings.scales[name]
    levels = (" < " if scale.type == "ordinal" else ", ").join(scale.levels)
    yield f"Scale {name} ({scale.type})" + (f": {levels}" if levels else "")
    readers = readers_of(table, name)
    design = describe(readers, study.ratings.unnamed_raters) if readers.height else None
    if design:
        yield f"  {_size(design)}"
    raters = table.filter(pl.col("scale") == name, pl.col("rater") != "")
    for role in ("reader", "reference", "model"):
        if names := raters.filter(pl.col("role") == role)["rater"].unique().sort().to_list():
            yield f"  {role.capitalize()}{'s' if len(names) > 1 else ''}: {some(names)}"
    if design and scale.type == "continuous":
        yield from (f"  {line}" for line in outline(readers, study, name))
    # The other limits concern the latent model, which only ordinal scales have.
    elif design and (scale.type == "ordinal" or not (design.has_inter or design.has_intra)):
        yield from (f"  - {limit}" for limit in limits_of(design))


def _size(design: Design) -> str:
    parts = [f"{counted(design.ratings, 'rating')} of {counted(design.items, 'item')}"]
    if design.splits_patients:
        parts.append(counted(design.patients, "patient"))
    if design.visits > 1:
        parts.append(counted(design.visits, "visit"))
    if design.raters:
        parts.append(counted(design.raters, "reader"))
    if design.reads:
        parts.append(counted(design.reads, "read"))
    if design.bridges:
        parts.append(f"{counted(design.bridges, 'bridge')} ({design.bridges / design.ratings:.0%})")
    return ", ".join(parts)


def _conditions(readers: pl.DataFrame) -> Iterator[str]:
    if "condition" not in readers.columns:
        return
    for (name,), part in readers.sort("condition").group_by("condition", maintain_order=True):
        items = counted(part.select(ITEM).n_unique(), "item")
        yield f"Condition {name}: {counted(part.height, 'rating')} of {items}"


def _covariate(readers: pl.DataFrame, study: Study, name: str) -> str:
    covariate, column = study.ratings.covariates[name], COVARIATE_PREFIX + name
    units = {"patient": ["patient"], "item": ITEM, "rater": ["rater"]}
    if not study.ratings.has_id("patient"):
        del units["patient"]
    fixed = (
        unit
        for unit, ids in units.items()
        if readers.select(*ids, column).n_unique() == readers.select(ids).n_unique()
    )
    values = readers[column].unique().sort().to_list()
    if not values:
        return f"Covariate {name}: no reader's rating has it"
    if covariate.type == "numeric":
        shown = f"{values[0]:g} to {values[-1]:g}"
    else:
        reference = covariate.reference or values[0]
        shown = f"{some(value for value in values if value != reference)} against {reference}"
    return f"Covariate {name} ({covariate.type}, by {next(fixed, 'read')}): {shown}"


def _ledger(ledger: pl.DataFrame) -> Iterator[str]:
    used = pl.col("status") == "used"
    total, kept = ledger.select(total=pl.sum("cells"), kept=pl.col("cells").filter(used).sum()).row(
        0
    )
    yield f"Rating cells: {total:,}, of which {kept:,} used"
    excluded = ledger.filter(~used).group_by("reason", "rater").agg(pl.sum("cells"))
    for (reason,), part in excluded.sort("reason", "rater").group_by("reason", maintain_order=True):
        raters = some(f"{rater} {cells:,}" for _, rater, cells in part.iter_rows() if rater)
        yield f"  {part['cells'].sum():,} {reason}" + (f": {raters}" if raters else "")


def _repairs(repairs: pl.DataFrame) -> Iterator[str]:
    yield f"\nRepaired cells: {repairs.height:,}"
    groups = repairs.group_by(pl.exclude("row"), maintain_order=True).agg("row")
    for cell in groups.head(_MOST_LISTED).iter_rows(named=True):
        where = at(place(cell["file"], cell["sheet"]), cell["row"], cell["column"])
        yield f"  {where}: {quote(cell['value'])} is {quote(cell['read_as'])}, {cell['reason']}"
    if groups.height > _MOST_LISTED:
        yield "  The rest are listed with the results."
