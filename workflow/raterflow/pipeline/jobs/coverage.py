"""Run the coverage study of the one-way model's priors. It takes the study's seed and interval."""

from pathlib import Path

from raterflow import files
from raterflow.export.tables import write_csv
from raterflow.figures.coverage import draw_coverage
from raterflow.pipeline.console import say, shown
from raterflow.pipeline.layout import RunFolder
from raterflow.pipeline.request import Request
from raterflow.ratings.continuous.coverage import coverage_study


def main(folder: Path) -> None:
    run = RunFolder(folder)
    study, target = Request.read(run).study, run.output.coverage
    say("simulating the coverage study (it takes a minute or two)")
    results = coverage_study(study.seed, study.interval)
    with files.atomic(target) as partial:
        partial.mkdir()
        write_csv(results, partial / "coverage.csv")
        draw_coverage(results, study.interval, partial)
    say(f"The coverage study is in {shown(target)}")
