"""Fail the run if a fit did not converge. It leaves no output then, so every rerun fails too."""

from pathlib import Path

from raterflow import files
from raterflow.errors import UserError
from raterflow.pipeline.console import shown
from raterflow.pipeline.layout import RunFolder
from raterflow.study.text import counted


def main(folder: Path) -> None:
    run = RunFolder(folder)
    if failures := files.read_json(run.failures):
        causes = (f"- {f['scale']}, {f['method']}: {f['problem']} {f['advice']}" for f in failures)
        raise UserError(
            "\n".join(
                [
                    f"{counted(len(failures), 'fit')} did not converge, and gave no numbers:",
                    *dict.fromkeys(causes),
                    f"All other results are written. The report is {shown(run.output.report)}",
                ]
            )
        )
    files.write_text(run.converged, "")
