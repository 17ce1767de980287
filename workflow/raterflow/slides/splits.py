"""Whom the networks learn from. Once drawn, a split stands, so that later slides train nothing."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from raterflow import files
from raterflow.errors import UserError
from raterflow.slides.allocation import HELD_OUT, PARTS, deal
from raterflow.slides.cohort import Cohort, biopsy_of
from raterflow.slides.listing import Listed
from raterflow.slides.survey import Surveyed
from raterflow.study.schema import Study
from raterflow.study.slides import SlidesSection
from raterflow.study.text import fold

SPLIT_FORMAT = 1


@dataclass(frozen=True)
class Split:
    parts: dict[str, str]
    """By patient."""
    late: set[str]
    """The names of slides that came after it was drawn, and have no annotations."""
    record: dict[str, Any]
    """What to store, so that it stands."""


def split_of(
    cohort: Cohort,
    surveyed: Mapping[str, Surveyed],
    study: Study,
    section: SlidesSection,
    path: Path,
) -> Split:
    record = _stored(path)
    if any(slide.part for slide in cohort.slides):
        return Split({s.patient: s.part or HELD_OUT for s in cohort.slides}, set(), record)
    trained = {name for name, model in section.models.items() if not model.weights}
    stages = _stages(cohort, study, section)
    sizes = Counter(slide.patient for slide in cohort.slides)
    shown: dict[str, set[tuple[str, int]]] = {patient: set() for patient in sizes}
    for slide in cohort.slides:
        annotated = surveyed[slide.name].annotated
        shown[slide.patient] |= {(n, c) for n in trained & set(annotated) for c in annotated[n]}
    kinds = {patient: {model for model, _ in own} for patient, own in shown.items()}

    # Another seed, other shares or another thing to learn from ratings is another split.
    settings = [study.seed, section.held_out, section.held_out_annotated, list(stages)]
    name = files.hash_value(settings)[:16]
    own = record["splits"].get(name, {"patients": {}, "slides": {}})
    parts = {p: own["patients"][fold(p)] for p in kinds if fold(p) in own["patients"]}
    if is_new := not set(parts.values()) - {HELD_OUT}:
        parts, own = {}, {"patients": {}, "slides": {s.name: s.digest for s in cohort.slides}}
    by_stage: dict[str, float] = {}
    for means in reversed(stages.values()):
        by_stage |= means
    for kind in sorted({tuple(sorted(models)) for models in kinds.values()}):
        alike = [patient for patient, models in kinds.items() if models == set(kind)]
        waiting = [p for p in alike if p not in parts and (kind or (is_new and p in by_stage))]
        parts |= deal(
            {p: (round(by_stage.get(p, -1)), len(shown[p]), sizes[p]) for p in waiting},
            section.held_out_annotated if kind else section.held_out,
            study.seed,
            [parts[patient] for patient in alike if patient in parts],
        )
    if parts:
        patients = own["patients"] | {fold(patient): parts[patient] for patient in sorted(parts)}
        record = record | {"splits": record["splits"] | {name: own | {"patients": patients}}}
    digests = set(own["slides"].values())

    def is_late(slide: Listed) -> bool:
        is_known = slide.name in own["slides"] or slide.digest in digests
        return not (is_known or slide.annotations)

    late = {slide.name for slide in cohort.slides if parts and is_late(slide)}
    return Split(dict.fromkeys(kinds, HELD_OUT) | parts, late, record)


def _stages(cohort: Cohort, study: Study, section: SlidesSection) -> dict[str, dict[str, float]]:
    """Each patient's mean on the scales that something is learnt from, stage models' first."""
    levels = study.measures.levels
    scales = [m.scale or "" for m in section.of_type("stage").values() if not m.weights]
    scales += [s for s, score in section.scores_on(levels).items() if section.learns_cuts(score)]
    found: dict[str, dict[str, list[float]]] = {scale: {} for scale in scales}
    for scale, by_patient in found.items():
        for biopsy in dict.fromkeys(map(biopsy_of, cohort.slides)):
            if biopsy in cohort.means[scale]:
                by_patient.setdefault(biopsy[0], []).append(cohort.means[scale][biopsy])
    return {scale: {p: fmean(own) for p, own in means.items()} for scale, means in found.items()}


def _stored(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {"format": SPLIT_FORMAT, "splits": {}}
    try:
        record: dict[str, Any] = files.read_json(path)
        if record["format"] > SPLIT_FORMAT:
            raise UserError(f"A later release wrote {path}. Upgrade raterflow.")
        for split in record["splits"].values():
            if not (set(split["patients"].values()) <= set(PARTS) and dict(split["slides"])):
                raise ValueError
    except (AttributeError, LookupError, TypeError, ValueError):
        raise UserError(f"{path} is damaged. Restore it, or delete it to split afresh.") from None
    return record
