"""Make sure that the per-user cache has the executable, and name it in the study."""

from pathlib import Path

from raterflow import files
from raterflow.pipeline.console import say
from raterflow.pipeline.layout import Output
from raterflow.toolchain.compile import executable_for


def main(folder: Path, program: str) -> None:
    files.write_text(Output(folder).compiled(program), str(executable_for(program, say)))
