"""What the Snakefile knows of a study. Light to import: every start of Snakemake does.

Snakemake judges by modification times and by records that users delete. So a run's files are
named by a hash of all that they depend on, and whatever is not current is removed beforehand.
"""

import sys
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from raterflow import files
from raterflow.errors import UserError
from raterflow.pipeline import fits, publishing, resources
from raterflow.pipeline.configuration import chosen_study
from raterflow.pipeline.console import explained, say, shown, snakemake_filter
from raterflow.pipeline.layout import Output, RunFolder
from raterflow.pipeline.locking import lock
from raterflow.pipeline.provenance import provenance_of
from raterflow.pipeline.request import Request
from raterflow.pipeline.slide_work import SlideWork
from raterflow.study.schema import Study
from raterflow.toolchain import compile as toolchain

CLUSTER_RETRIES = 2


def start(config: Mapping[str, Any], workflow: Any) -> "Session":
    """Open the study that Snakemake's `workflow` was given, or exit saying what is wrong."""
    with explained():
        is_module = not workflow.modifier.is_main_snakefile()
        if is_module:
            study, file = chosen_study([], config)
        else:
            study, file = chosen_study(
                workflow.overwrite_configfiles, workflow.config_settings.config
            )
        folder = file.parent if file else Path.cwd()
        session = Session(Request(study, folder, file, provenance_of(study, folder)), workflow)
    if workflow.is_main_process and not workflow.output_settings.dryrun:
        with explained(folder=study.output):
            session.prepare()
        if not is_module and not workflow.output_settings.verbose:
            snakemake_filter.describe_fit = session.label
            snakemake_filter.on_nothing_to_do = lambda: session.announce("Nothing has changed. ")
            snakemake_filter.attach()
    return session


def job(name: str, folder: Path) -> Callable[[Any, Any], list[str]]:
    """The command of a job, as a rule's param.

    Snakemake does not track a param that takes `output`, so another Python refits nothing.
    -P keeps scripts in the study's folder from standing in for modules.
    """
    command = [sys.executable, "-P", "-m", "raterflow.pipeline", name, str(folder)]
    return lambda wildcards, output: command


def _analyses(study: Study) -> list[str]:
    """The jobs whose tables the report needs."""
    sections = {"summarise": study.ratings.scales, "agreement": study.ratings.scales}
    return [
        job
        for job, has in (sections | {"trial": study.trial, "outcomes": study.outcomes}).items()
        if has
    ]


def _main_tables(study: Study) -> list[str]:
    """Those that another workflow's rules can ask for."""
    trial = study.trial
    of_ratings = ("reliability", "method_comparison", "bridge_preference", "bridge_contrasts")
    wanted: dict[str, object] = dict.fromkeys([*of_ratings, "agreement"], study.ratings.scales)
    wanted |= {
        "treatment_effect": trial and trial.arm and study.measures.levels,
        "power": trial and trial.plan and trial.plan.control_response,
        "study_size": trial and trial.plan and trial.plan.icc_width,
        "delta": trial and trial.delta,
        "outcomes": study.outcomes,
        "slide_measures": study.slides,
        "biopsy_measures": study.slides,
    }
    return [name for name, has in wanted.items() if has]


class Session:
    def __init__(self, request: Request, workflow: Any) -> None:
        self._request = request
        self._workflow = workflow
        folder = request.study.output
        # Snakemake's records stay valid when a study moves only if its paths are relative.
        if folder.is_relative_to(Path.cwd()):
            folder = folder.relative_to(Path.cwd())
        if {"{", "}"} & set(str(folder)):
            raise UserError(
                f"Snakemake cannot write to {shown(folder)}, whose name has a brace. "
                "Set `output` in the study file to another folder."
            )
        self.output = Output(folder)
        self.key = files.hash_value(request.provenance)[:16]
        self.run = RunFolder(self.output.runs / self.key)
        self.slides = SlideWork(self.run, request.study.slides is not None)
        self.tables = [self.output.table(name) for name in _main_tables(request.study)]
        self.analyses = [self.run.tables(name) for name in _analyses(request.study)]
        self.coverage_settings = files.hash_value(
            [request.study.seed, request.study.interval, request.provenance["code"]]
        )
        self.fit = fits.seal(self.output.fits / "{key}")
        self._on_cluster = workflow.remote_exec or workflow.resource_settings.nodes is not None
        # A retry on the node itself would have no more memory than the try that failed.
        self.retries = CLUSTER_RETRIES if self._on_cluster and workflow.is_main_process else 0

    def prepare(self) -> None:
        output = self.output
        self._lock = lock(output)
        if not (self.run.opened.exists() and publishing.is_published(output, self.key)):
            publishing.make_way(
                output, [output.report, output.workbook, output.provenance, *self.tables]
            )
            files.remove(output.runs)
            files.write_text(self.run.opened, uuid.uuid4().hex)
        for folder in (output.folder, output.fits, output.figures, self.tables[0].parent):
            files.remove_partials(folder)
        self._request.write(self.run)
        for program in toolchain.programs():
            stamp, executable = output.compiled(program), str(toolchain.executable_path(program))
            if not toolchain.is_ready(program):
                files.remove(stamp)
            elif not stamp.is_file() or stamp.read_text() != executable:
                files.write_text(stamp, executable)

    def fits_needed(self, checkpoints: Any) -> list[str]:
        checkpoints.plan.get()
        keys = dict.fromkeys(fit["key"] for fit in files.read_json(self.run.plan))
        seals = [fits.seal(self.output.fits / key) for key in keys]
        pending = [seal.parent.name for seal in seals if not seal.exists()]
        for program in sorted({self.order(key)["program"] for key in pending} - {None}):
            # Were finished fits in the graph while this was to run, Snakemake would redo them.
            checkpoints.compile.get(program=program)
        return [str(seal) for seal in seals]

    def executables(self, wildcards: Any) -> list[str]:
        program = self.order(wildcards.key)["program"]
        return [str(self.output.compiled(program))] if program else []

    def outdating(self, wildcards: Any) -> list[str]:
        """Outdates the results even where a single table is the only target. A dry run has none."""
        return [str(self.run.opened)] if self.run.opened.exists() else []

    def order(self, key: str) -> Any:
        return files.read_json_or(
            self.output.fit_order(key), {"label": key, "ratings": 0, "program": None, "pending": 1}
        )

    def label(self, key: str) -> str:
        return str(self.slides.label(key) or self.order(key)["label"])

    def threads(self, wildcards: Any) -> int:
        order = self.order(wildcards.key)
        if self._on_cluster:
            return resources.threads(order["ratings"], spare_cores=0)
        cores = self._workflow.resource_settings.cores or 1
        return resources.threads(order["ratings"], cores // max(1, order["pending"]))

    def memory_mb(self, wildcards: Any, attempt: int) -> int:
        return resources.memory_mb(self.order(wildcards.key)["ratings"], attempt)

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return resources.minutes(self.order(wildcards.key)["ratings"], attempt)

    def announce(self, preface: str = "") -> None:
        if self.run.converged.exists():
            say(f"{preface}The report is {shown(self.output.report)}")
