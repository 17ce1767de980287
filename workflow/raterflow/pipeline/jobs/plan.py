"""Read and check the ratings, and write the input of each fit under its key."""

from collections import defaultdict
from pathlib import Path

from raterflow import files
from raterflow.errors import UserError
from raterflow.inputs import read_inputs
from raterflow.pipeline import fits, usage
from raterflow.pipeline.console import say
from raterflow.pipeline.frames import write_tables
from raterflow.pipeline.layout import RunFolder
from raterflow.pipeline.provenance import input_hashes
from raterflow.pipeline.request import Request
from raterflow.ratings.families import family_of, needs, plan_fits
from raterflow.ratings.ordinal.plan import PlannedFit
from raterflow.study.text import counted


def main(folder: Path) -> None:
    run = RunFolder(folder)
    output, request = run.output, Request.read(run)
    inputs = read_inputs(request.study)
    ratings = inputs.ratings
    if input_hashes(request.study, request.folder) != request.provenance["inputs"]:
        raise UserError("The data changed while they were being read. Run again.")
    with files.atomic(run.ratings) as partial:
        ratings.table.write_parquet(partial)
    write_tables(inputs.frames, run.frames)
    accounts = {"ledger": ratings.ledger, "repairs": ratings.repairs}
    write_tables(accounts if request.study.ratings.scales else {}, run.tables("plan"))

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
    usage.record(output, request.file, list(sharing))
    files.write_json(run.plan, plan)


def _workload(needed: int, pending: int) -> str:
    if not needed:
        return "no model to fit"
    return f"{counted(needed, 'fit')}, {needed - pending or 'none'} already made"
