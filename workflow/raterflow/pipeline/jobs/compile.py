"""Make sure that the per-user cache has the executable, and name it in the study."""

from pathlib import Path

from raterflow import files
from raterflow.pipeline.console import say
from raterflow.pipeline.fits import PROGRAM
from raterflow.pipeline.layout import Output
from raterflow.toolchain.compile import executable_for


def main(folder: Path) -> None:
    files.write_text(Output(folder).compiled, str(executable_for(PROGRAM, say)))
