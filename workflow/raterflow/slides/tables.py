"""From scored slides to the section's tables."""

import math
from collections.abc import Iterator, Mapping

import polars as pl

from raterflow import files
from raterflow.ratings.columns import frame_of
from raterflow.ratings.table import ITEM
from raterflow.slides.accuracy import Row, accuracy_rows, agreement_rows
from raterflow.slides.allocation import FEWEST_FOR_CUTS, HELD_OUT
from raterflow.slides.cohort import Cohort, biopsy_of
from raterflow.slides.exports import folder_names, model_files
from raterflow.slides.handover import Handover
from raterflow.slides.orders import ARTEFACT, HISTORY_FILE, USABLE
from raterflow.slides.plan import Plan
from raterflow.slides.rating import Rated
from raterflow.slides.results import TABLES
from raterflow.slides.scored import Scored, measures_of, ratio
from raterflow.study.schema import Study
from raterflow.study.slides import SlidesSection, lowest_stage
from raterflow.study.text import counted, some

PLAIN_MASK = "plain mask"
MUCH_ARTEFACT = 0.5


def slide_tables(slides: Handover, plan: Plan) -> dict[str, pl.DataFrame]:
    scored, cohort, rated = slides.scored, slides.cohort, slides.rated
    study, section = slides.study, slides.section
    histories = {
        name: files.read_json(model.weights.with_name(HISTORY_FILE))
        for name, model in plan.models.items()
        if model.order
    }
    rows = {
        "slides": _slide_rows(scored, section),
        "slide_measures": (
            {"slide": own.listed.name, "part": own.planned.part, "measure": name, "value": value}
            for own in scored
            for name, value in measures_of([own], study, section).items()
        ),
        "biopsy_measures": (
            dict(zip(ITEM, ids, strict=True)) | {"part": own.part, "measure": name, "value": value}
            for ids, own in slides.biopsies.items()
            for name, value in own.measures.items()
        ),
        "slide_models": _model_rows(plan, cohort, histories),
        "slide_training": (
            {"model": name, "epoch": epoch} | {f"{part}_loss": own[part] for part in own}
            for name, history in histories.items()
            for epoch, own in enumerate(history["epochs"], 1)
        ),
        "slide_accuracy": accuracy_rows(scored, plan, study),
        "slide_ratings": _rating_rows(rated, cohort, study),
        "slide_cuts": (
            {"scale": scale, "level": level, "measure": own.measure}
            | {"cut": cut if math.isfinite(cut) else None}
            for scale, own in rated.items()
            for level, cut in zip(study.measures.levels[scale][1:], own.cuts, strict=False)
        ),
        "slide_agreement": agreement_rows(rated, cohort, study),
        "slide_notes": ({"text": text} for text in [*_notes(scored, rated, study), *plan.notes]),
    }
    return {name: frame_of(TABLES[name], own) for name, own in rows.items()}


def _slide_rows(scored: list[Scored], section: SlidesSection) -> Iterator[Row]:
    folders = folder_names([slide.listed.name for slide in scored])
    for slide in scored:
        artefact, usable = slide.tissue[ARTEFACT], slide.tissue[USABLE]
        yield dict(zip(ITEM, biopsy_of(slide.listed), strict=True)) | {
            "slide": slide.listed.name,
            "stain": slide.listed.stain,
            "part": slide.planned.part,
            "tissue_from": slide.layers[0] or PLAIN_MASK,
            "scan_pixel_size": slide.planned.order.source.scanned_at,
            "tissue_mm2": usable * (section.pixel_size / 1000) ** 2,
            "artefact_fraction": ratio(artefact, artefact + usable) if slide.layers[0] else None,
            "folder": folders[slide.listed.name],
            "key": slide.planned.key,
        }


def _model_rows(plan: Plan, cohort: Cohort, histories: Mapping[str, Row]) -> Iterator[Row]:
    patient_of = {slide.name: slide.patient for slide in cohort.slides}
    saved = model_files(plan)
    for name, model in plan.models.items():
        history = histories.get(name, {"epochs": [], "kept": 0})
        source = "saved weights"
        if model.order:
            start = model.order.training.pretrained
            source = "ImageNet" if start is True else "given encoder" if start else "scratch"
        row = model.card.model_dump() | history | {"model": name, "source": source}
        for part in ("training", "validation"):
            slides = model.slides.get(part, [])
            row[f"{part}_slides"] = len(slides)
            row[f"{part}_patients"] = len({patient_of[slide] for slide in slides})
        row |= {"epochs": len(history["epochs"]), "kept_epoch": history["kept"]}
        yield row | {"file": saved.get(name, "")}


def _rating_rows(rated: Mapping[str, Rated], cohort: Cohort, study: Study) -> Iterator[Row]:
    for scale, own in rated.items():
        levels = study.measures.levels[scale]
        for biopsy, value in own.values.items():
            row: Row = dict(zip(ITEM, biopsy, strict=True))
            if (rating := own.ratings.get(biopsy)) is not None:
                row["rating"] = levels[int(rating)] if levels else f"{rating:.6g}"
            if biopsy in cohort.means[scale]:
                row["readers"] = cohort.means[scale][biopsy] + lowest_stage(levels)
            yield row | {"scale": scale, "measure": own.measure, "value": value}


def _notes(scored: list[Scored], rated: Mapping[str, Rated], study: Study) -> Iterator[str]:
    if plain := sum(slide.layers[0] is None for slide in scored):
        yield (
            f"No artefact model covers {counted(plain, 'slide')}. A plain tissue mask stands in, "
            "so folds, blur and ink there are measured as if they were usable tissue."
        )
    if empty := [slide.listed.name for slide in scored if not slide.tissue[USABLE]]:
        yield f"No usable tissue was found, and so nothing measured, on {some(empty, 5)}."
    if spoilt := [
        slide.listed.name
        for slide in scored
        if slide.tissue[ARTEFACT] > MUCH_ARTEFACT * slide.tissue[1:].sum()
    ]:
        yield f"Most of the tissue is artefact on {some(spoilt, 5)}."
    if all(slide.planned.part != HELD_OUT for slide in scored):
        yield "No patient is held out, so nothing here judges the networks, or feeds other results."
    for scale, own in rated.items():
        if own.values and not own.ratings:
            yield (
                f"The model gives no rating of {scale}: learning its cuts takes {FEWEST_FOR_CUTS} "
                "rated biopsies that are not held out. State them in `slides.scores`."
            )
