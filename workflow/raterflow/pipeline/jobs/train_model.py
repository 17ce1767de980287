"""Train one network. It needs no network connection, so it can run on any node."""

from pathlib import Path

from raterflow import files
from raterflow.errors import UserError
from raterflow.pipeline import fits
from raterflow.pipeline.console import say
from raterflow.pipeline.layout import RunFolder
from raterflow.pipeline.request import Request
from raterflow.pipeline.slide_work import TRAIN
from raterflow.slides.networks.training import train
from raterflow.slides.orders import TrainingOrder, require_unchanged


def main(folder: Path, key: str) -> None:
    run = RunFolder(folder)
    told, place = files.read_json(run.slide_order(key)), run.output.slide_cache / key
    order, label = TrainingOrder.model_validate(told["order"]), f"model {told['name']}"
    checkpoint = run.output.checkpoint(key)
    if not fits.is_sound(place):
        with files.scratch_folder(without="") as scratch:
            try:
                train(order, Path(scratch), checkpoint, lambda text: say(f"{label}: {text}"))
            except UserError as error:
                raise UserError(f"The {label} cannot be trained: {error}") from error
            require_unchanged(example.source for example in order.examples)
            fits.store(Path(scratch), place, Request.read(run).provenance)
    files.remove(checkpoint.parent)
    files.write_text(run.slide_job_done(TRAIN, key), "")
