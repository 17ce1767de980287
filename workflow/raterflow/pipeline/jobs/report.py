"""Write the tables, the figures and the report, and put them in `output` together."""

from pathlib import Path

from raterflow import files
from raterflow.export.tables import write_csv
from raterflow.export.workbook import write_workbook
from raterflow.figures import draw_figures
from raterflow.pipeline import history
from raterflow.pipeline.frames import read_frame, read_tables
from raterflow.pipeline.layout import Output, RunFolder
from raterflow.pipeline.publishing import publish
from raterflow.pipeline.request import Request
from raterflow.report import write_report
from raterflow.report.chapters.trial import effect_headlines
from raterflow.report.continuous_answer import headline_rows


def main(folder: Path) -> None:
    run = RunFolder(folder)
    output, request, ratings = run.output, Request.read(run), read_frame(run.ratings)
    study = request.study
    tables = {
        name: frame
        for job in ("trial", "outcomes", "summarise", "agreement", "plan")
        for name, frame in read_tables(run.tables(job)).items()
    }
    others = [*headline_rows(tables, study), *effect_headlines(tables, study)]
    now = history.Snapshot.of(ratings, tables.get("reliability"), study, request.provenance, others)
    changes = history.changes_before(now, output)

    stage = Output(run.path / "staged")
    files.remove(stage.folder)
    staged = {output.table(name): stage.table(name) for name in tables}
    for name, frame in tables.items():
        stage.table(name).parent.mkdir(parents=True, exist_ok=True)
        write_csv(frame, stage.table(name))
    write_workbook(tables, study, stage.workbook)
    run.figures.mkdir(exist_ok=True)
    figures = draw_figures(tables, study, run.figures)
    staged |= {output.figures / path.name: path for f in figures for path in (f.svg, f.png)}
    write_report(tables, ratings, study, figures, request.provenance, stage.report, changes)
    staged |= {output.workbook: stage.workbook, output.report: stage.report}

    contents = {
        "run": run.path.name,
        "fits": files.read_json(run.plan),
        "tables": {
            name: {column: str(dtype) for column, dtype in frame.schema.items()}
            for name, frame in tables.items()
        },
    }
    if study.slides:
        exports = files.read_json(run.slide_exports)
        staged |= {output.folder / name: Path(path) for name, path in exports["files"].items()}
        contents["rests_on"] = exports["rests_on"]
    publish(output, staged, request.provenance | contents)
    history.remember(now, output)
    files.remove(stage.folder)
    fits = tables["diagnostics"].to_dicts() if "diagnostics" in tables else []
    files.write_json(run.failures, [fit for fit in fits if not fit["converged"]])
