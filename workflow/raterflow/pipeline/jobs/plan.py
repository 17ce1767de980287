"""Read and check the ratings, and write the input of each fit under its key."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from raterflow import files
from raterflow.inputs import read_inputs
from raterflow.pipeline import fits, usage
from raterflow.pipeline.console import say
from raterflow.pipeline.frames import write_tables
from raterflow.pipeline.layout import RunFolder
from raterflow.pipeline.request import Request
from raterflow.ratings.families import family_of, needs, plan_fits
from raterflow.ratings.ordinal.plan import PlannedFit
from raterflow.study.text import counted

if TYPE_CHECKING:
    from raterflow.slides.handover import Handover
    from raterflow.slides.plan import Plan


def main(folder: Path) -> None:
    run = RunFolder(folder)
    output, request = run.output, Request.read(run)
    scored = _slide_plan(run) if request.study.slides else None
    inputs = read_inputs(request.study, scored)
    ratings = inputs.ratings
    request.require_unchanged_inputs()
    with files.atomic(run.ratings) as partial:
        ratings.table.write_parquet(partial)
    write_tables(inputs.frames, run.frames)
    accounts = {"ledger": ratings.ledger, "repairs": ratings.repairs}
    tables = accounts if request.study.ratings.scales else {}
    if scored and inputs.slides:
        tables |= _slide_results(inputs.slides, scored, run)
    write_tables(tables, run.tables("plan"))

    plan, cmdstan = [], request.provenance["versions"]["cmdstan"]
    sharing: dict[str, list[PlannedFit]] = defaultdict(list)
    for fit in plan_fits(ratings.table, request.study, inputs.frames.get("patients")):
        key = fits.fit_key(family_of(fit, request.study), fit.model_input, cmdstan)
        sharing[key].append(fit)
        names = {"scale": fit.scale, "method": fit.method, "replicate": fit.replicate}
        names |= {"variant": fit.variant, "group": fit.group}
        plan.append(names | {"key": key, "slots": fit.slots})

    pending = [key for key in sharing if not fits.is_sound(output.fits / key)]
    if ratings.table.height:
        say(f"{counted(ratings.table.height, 'rating')}; {_workload(len(sharing), len(pending))}")
    for key, (fit, *_) in sharing.items():
        label = fit.label
        if key in pending and fits.seal(output.fits / key).exists():
            say(f"{label}: the stored fit is damaged, and will be made again")
            fits.seal(output.fits / key).unlink()
        position = f"[{pending.index(key) + 1}/{len(pending)}] " if key in pending else ""
        order = {
            "label": position + label,
            **needs(fit, request.study),
            "pending": len(pending),
            "provenance": request.provenance,
        }
        files.write_bytes(output.model_input(key), fit.model_input)
        files.write_json(output.fit_order(key), order)
    usage.record(output, request.file, [*sharing, *(scored.keys if scored else ())])
    files.write_json(run.plan, plan)


def _slide_plan(run: RunFolder) -> "Plan":
    from raterflow.slides.plan import Plan

    return Plan.model_validate_json(run.slide_plan.read_bytes())


def _slide_results(slides: "Handover", plan: "Plan", run: RunFolder) -> dict[str, pl.DataFrame]:
    from raterflow.slides.exports import exports
    from raterflow.slides.tables import slide_tables

    output = run.output
    kept = [output.slide_split, *(fits.seal(output.slide_cache / key) for key in plan.keys)]
    listed = {
        "files": {n: str(p) for n, p in exports(plan, slides.section, output.slide_cache).items()},
        "rests_on": {
            str(path.relative_to(output.folder)): files.sha256(path)
            for path in kept
            if path.exists()
        },
    }
    files.write_json(run.slide_exports, listed)
    return slide_tables(slides, plan)


def _workload(needed: int, pending: int) -> str:
    if not needed:
        return "no model to fit"
    return f"{counted(needed, 'fit')}, {needed - pending or 'none'} already made"
