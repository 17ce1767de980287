"""Make one fit. It needs only files in `output` and the executable, so it can run on any node."""

import time
from importlib import import_module
from pathlib import Path

from raterflow import files
from raterflow.errors import UserError
from raterflow.pipeline import fits
from raterflow.pipeline.console import say
from raterflow.pipeline.layout import Output
from raterflow.toolchain.compile import require_working


def main(folder: Path, key: str, cores: str) -> None:
    output = Output(folder.resolve())
    order, model_input = (
        files.read_json(output.fit_order(key)),
        output.model_input(key).read_bytes(),
    )
    provenance = order["provenance"]
    if fits.fit_key(order["family"], model_input, provenance["versions"]["cmdstan"]) != key:
        raise UserError("raterflow was changed while it was running. Run again.")
    executable = None
    if order["program"]:
        executable = Path(output.compiled(order["program"]).read_text())
        require_working(executable)

    def progress(text: str) -> None:
        say(f"{order['label']}: {text}")

    # Each family takes a while to import.
    job = import_module(f"raterflow.ratings.{order['family']}.fitting.job")
    started = time.monotonic()
    output.fits.mkdir(exist_ok=True)
    # CmdStan reads a path with a comma as a list of paths.
    with files.scratch_folder(output.fits, without=",") as scratch:
        job.fit(model_input, executable, Path(scratch), int(cores), progress)
        converged = files.read_json(Path(scratch, "diagnostics.json"))["converged"]
        fits.store(Path(scratch), output.fits / key, provenance)
    outcome = "converged" if converged else "did not converge"
    progress(f"{outcome} ({time.monotonic() - started:.0f} s)")
