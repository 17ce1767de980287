"""The jobs that a run's slides still need, as the rules see them. Light to import."""

from functools import cached_property
from pathlib import Path
from typing import Any

from raterflow import files
from raterflow.pipeline import resources
from raterflow.pipeline.layout import RunFolder

TRAIN, SCORE = "train", "score"


class SlideWork:
    """A job's output is a note in the run's folder, so forcing a rule never deletes a model."""

    def __init__(self, run: RunFolder, has_slides: bool) -> None:
        self._run, self._has_slides = run, has_slides

    def all_done(self, checkpoints: Any) -> list[Path]:
        if not self._has_slides:
            return []
        checkpoints.survey_slides.get()
        notes = (self._run.slide_job_done(job["kind"], key) for key, job in self._jobs.items())
        return [self._run.slide_plan, *notes]

    def models_needed(self, wildcards: Any) -> list[Path]:
        return [self._run.slide_job_done(TRAIN, key) for key in self._jobs[wildcards.key]["needs"]]

    def label(self, key: str) -> str | None:
        return (self._run.slide_jobs.exists() and self._jobs.get(key, {}).get("label")) or None

    def threads(self, wildcards: Any) -> int:
        return int(self._jobs[wildcards.key]["threads"])

    def memory_mb(self, wildcards: Any, attempt: int) -> int:
        return resources.on_attempt(self._jobs[wildcards.key]["memory_mb"], attempt)

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return resources.on_attempt(self._jobs[wildcards.key]["minutes"], attempt)

    @cached_property
    def _jobs(self) -> dict[str, Any]:
        return dict(files.read_json(self._run.slide_jobs))
