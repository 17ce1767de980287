"""Check the whole study, split the patients, and order the training and scoring that are due."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from raterflow import files
from raterflow.inputs import read_inputs
from raterflow.pipeline import fits, resources
from raterflow.pipeline.console import say
from raterflow.pipeline.layout import RunFolder
from raterflow.pipeline.request import Request
from raterflow.pipeline.slide_work import SCORE, TRAIN
from raterflow.slides.orders import Record, TrainingOrder
from raterflow.slides.plan import Plan, plan_slides
from raterflow.slides.pretrained import encoder_weights
from raterflow.study.text import counted, some

PIXELS_A_JOB = 32e6
"""Starting PyTorch takes as long as scoring half of this, so small images share a job."""


def main(folder: Path) -> None:
    run = RunFolder(folder)
    output, request = run.output, Request.read(run)
    study, slides = request.study, read_inputs(request.study).slides
    assert slides
    plan, split = plan_slides(slides.cohort, study, slides.section)
    request.require_unchanged_inputs()
    if split.record["splits"]:
        files.write_json(output.slide_split, split.record)
    pending = {key for key in plan.keys if not fits.is_sound(output.slide_cache / key)}
    jobs = dict(_training_jobs(plan, pending, run))
    due = [name for name, slide in plan.slides.items() if slide.key in pending]
    say(
        f"{counted(len(plan.slides), 'slide')}, {len(due) or 'none'} to score; "
        f"{counted(len(plan.models), 'model')}, {len(jobs) or 'none'} to train"
    )
    jobs |= _scoring_jobs(plan, due, pending, run)
    files.write_text(run.slide_plan, plan.model_dump_json())
    files.write_json(run.slide_jobs, jobs)


def _training_jobs(plan: Plan, pending: set[str], run: RunFolder) -> Iterator[tuple[str, Any]]:
    keys = {model.weights: model.key for model in plan.models.values()}
    for name, model in plan.models.items():
        if model.order and model.key in pending:
            needs = {keys[step.weights] for own in model.order.examples for step in own.steps}
            names = [slide for own in model.slides.values() for slide in own]
            pixels = sum(math.prod(plan.slides[slide].size) for slide in names)
            job = {"kind": TRAIN, "label": f"model {name}", "needs": sorted(needs & pending)}
            _write_order(run, model.key, _with_encoder(model.order), name)
            yield model.key, job | resources.of_training(model.order.training, pixels)


def _with_encoder(order: TrainingOrder) -> TrainingOrder:
    if order.training.pretrained is not True:
        return order
    start = {"pretrained": encoder_weights(order.card.encoder)}
    return order.model_copy(update={"training": order.training.model_copy(update=start)})


def _scoring_jobs(plan: Plan, due: list[str], pending: set[str], run: RunFolder) -> dict[str, Any]:
    batches: list[list[str]] = []
    filled = math.inf
    for name in due:
        slide = plan.slides[name]
        _write_order(run, slide.key, slide.order, name)
        if (filled := filled + math.prod(slide.size)) > PIXELS_A_JOB:
            batches.append([])
            filled = math.prod(slide.size)
        batches[-1].append(name)
    jobs = {}
    for names in batches:
        slides = [plan.slides[name] for name in names]
        needs = {plan.models[model].key for slide in slides for model in slide.models}
        job = {"kind": SCORE, "label": some(names, 1), "needs": sorted(needs & pending)}
        sizes = [math.prod(slide.size) for slide in slides]
        asked = resources.of_scoring(max(sizes), sum(sizes) * len(plan.models), len(batches))
        jobs[slides[0].key] = job | asked | {"slides": [slide.key for slide in slides]}
    return jobs


def _write_order(run: RunFolder, key: str, order: Record, name: str) -> None:
    files.write_json(run.slide_order(key), {"name": name, "order": order.model_dump(mode="json")})
