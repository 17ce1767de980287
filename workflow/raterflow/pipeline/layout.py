"""The files under a study's `output`."""

from dataclasses import dataclass
from pathlib import Path

PROVENANCE = "provenance.json"


@dataclass(frozen=True)
class Output:
    folder: Path

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def workbook(self) -> Path:
        return self.folder / "tables.xlsx"

    @property
    def provenance(self) -> Path:
        return self.folder / PROVENANCE

    @property
    def figures(self) -> Path:
        return self.folder / "figures"

    def table(self, name: str) -> Path:
        return self.folder / "tables" / f"{name}.csv"

    @property
    def fits(self) -> Path:
        return self.folder / "fits"

    @property
    def slide_cache(self) -> Path:
        """Trained networks and scored slides, each under its key."""
        return self.folder / "slide_cache"

    @property
    def slide_split(self) -> Path:
        return self.folder / "slide_split.json"

    @property
    def checkpoints(self) -> Path:
        return self.work / "checkpoints"

    def checkpoint(self, key: str) -> Path:
        return self.checkpoints / key / "checkpoint.pt"

    @property
    def coverage(self) -> Path:
        return self.folder / "coverage_study"

    @property
    def work(self) -> Path:
        """The workflow's own files. Deleting them costs no fit."""
        return self.folder / ".raterflow"

    @property
    def runs(self) -> Path:
        return self.work / "runs"

    def compiled(self, program: str) -> Path:
        """Names the executable. A rule makes this, so forcing it cannot delete a shared file."""
        return self.work / f"compiled-{program}.txt"

    def model_input(self, key: str) -> Path:
        return self.work / "models" / f"{key}.json"

    def fit_order(self, key: str) -> Path:
        """What a fit's job needs to know that has no bearing on its draws."""
        return self.work / "models" / f"{key}.order.json"


@dataclass(frozen=True)
class RunFolder:
    """What one run's jobs hand to each other. Its name is a hash of all that they depend on."""

    path: Path

    @property
    def output(self) -> Output:
        return Output(self.path.parents[2])

    @property
    def request(self) -> Path:
        return self.path / "request.json"

    @property
    def opened(self) -> Path:
        """Newer than any results that are out of date."""
        return self.path / "opened"

    @property
    def plan(self) -> Path:
        return self.path / "plan.json"

    @property
    def ratings(self) -> Path:
        return self.path / "ratings.parquet"

    @property
    def frames(self) -> Path:
        """The inputs other than ratings."""
        return self.path / "frames"

    @property
    def slide_plan(self) -> Path:
        return self.path / "slide-plan.json"

    @property
    def slide_jobs(self) -> Path:
        return self.path / "slide-jobs.json"

    def slide_order(self, key: str) -> Path:
        return self.path / "slide-orders" / f"{key}.json"

    def slide_job_done(self, kind: str, key: str) -> Path:
        return self.path / f"{kind}-done" / key

    @property
    def slide_exports(self) -> Path:
        """The files to publish from the cache, and the hashes of what they rest on."""
        return self.path / "slide-exports.json"

    def tables(self, job: str) -> Path:
        return self.path / f"{job}-tables"

    @property
    def figures(self) -> Path:
        return self.path / "figures"

    @property
    def failures(self) -> Path:
        return self.path / "failures.json"

    @property
    def converged(self) -> Path:
        return self.path / "converged"
