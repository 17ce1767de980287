"""Whom the networks learn from. Once drawn, a split stands, so that later slides train nothing."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from raterflow import files
from raterflow.errors import UserError
from raterflow.pipeline.layout import Output
from raterflow.slides.allocation import FEWEST_FOR_CUTS, HELD_OUT, PARTS, TRAINING, deal
from raterflow.slides.cohort import Cohort
from raterflow.slides.survey import Surveyed
from raterflow.study.schema import Study
from raterflow.study.slides import SlidesSection
from raterflow.study.text import counted, fold, some

SPLIT_FORMAT = 1


@dataclass(frozen=True)
class Split:
    parts: dict[str, str]
    """By patient."""
    late: set[str]
    """The names of slides that came after it was drawn, and have no annotations."""
    record: dict[str, Any]
    """What to store, so that it stands."""
    notes: list[str]


def split_of(
    cohort: Cohort,
    surveyed: Mapping[str, Surveyed],
    seen: Collection[str],
    study: Study,
    section: SlidesSection,
) -> Split:
    """`seen` are the hashes of the images that saved models learnt from."""
    path = Output(study.output).slide_split
    record, sizes = _stored(path), Counter(slide.patient for slide in cohort.slides)
    spent = {slide.patient for slide in cohort.slides if slide.digest in seen}
    trained = {name for name, model in section.models.items() if not model.weights}
    stages = _stages(cohort, study, section)
    if any(slide.part for slide in cohort.slides) or not (trained or stages):
        stated = {slide.patient: slide.part or HELD_OUT for slide in cohort.slides}
        return _without(spent, Split(stated, set(), record, []))

    name = files.hash_value([study.seed, section.held_out, section.held_out_annotated])[:16]
    drawn = record["splits"].get(name, {"patients": {}})
    parts = {p: drawn["patients"][fold(p)] for p in sizes if fold(p) in drawn["patients"]}
    if not set(parts.values()) - {HELD_OUT}:
        parts, drawn = {}, {"patients": {}, "slides": {s.name: s.digest for s in cohort.slides}}
    digests = set(drawn["slides"].values())
    new = [s for s in cohort.slides if s.name not in drawn["slides"] and s.digest not in digests]
    founders = set(sizes - Counter(slide.patient for slide in new))
    shown: dict[str, set[tuple[str, int]]] = {patient: set() for patient in sizes}
    for slide in cohort.slides:
        annotated = surveyed[slide.name].annotated
        shown[slide.patient] |= {(n, c) for n in trained & set(annotated) for c in annotated[n]}
    kinds = {patient: tuple(sorted({model for model, _ in own})) for patient, own in shown.items()}

    # A patient is worth dealing for their ratings alone only if something still needs those.
    is_needed = (
        trained & set(section.of_type("stage")) or len(spent & set(stages)) < FEWEST_FOR_CUTS
    )
    for kind in sorted(set(kinds.values())):
        alike = [patient for patient in sizes if kinds[patient] == kind]
        waiting = (
            alike if kind else [p for p in alike if is_needed and p in founders and p in stages]
        )
        parts |= deal(
            {
                p: (round(stages.get(p, -1)), len(shown[p]), sizes[p])
                for p in waiting
                if p not in parts
            },
            section.held_out_annotated if kind else section.held_out,
            study.seed,
            [parts[patient] for patient in alike if patient in parts],
        )
    late, notes = {slide.name for slide in new if not slide.annotations}, []
    if parts:
        patients = drawn["patients"] | {fold(patient): parts[patient] for patient in sorted(parts)}
        record = record | {"splits": record["splits"] | {name: drawn | {"patients": patients}}}
    if late and trained:
        notes.append(
            f"No network learnt from the {counted(len(late), 'slide')} added after patients were "
            f"split. Delete {path.name} to split and train afresh."
        )
    if not trained and (spared := [p for p in parts if parts[p] != HELD_OUT and p not in spent]):
        notes.append(
            f"To learn where the model's ratings change, {counted(len(spared), 'patient')} could "
            "not be held out. State `cuts` in `slides.scores` to free them."
        )
    return _without(spent, Split(dict.fromkeys(sizes, HELD_OUT) | parts, late, record, notes))


def _without(spent: set[str], split: Split) -> Split:
    """With nobody held out whom a saved model has seen."""
    moved = sorted(patient for patient in spent if split.parts[patient] == HELD_OUT)
    note = f"A saved model learnt from slides of {some(moved, 5)}, who are therefore not held out."
    parts = split.parts | dict.fromkeys(moved, TRAINING)
    return replace(split, parts=parts, notes=split.notes + [note] * bool(moved))


def _stages(cohort: Cohort, study: Study, section: SlidesSection) -> dict[str, float]:
    """Each patient's mean on a scale that something is learnt from: a stage model's, if any."""
    levels = study.measures.levels
    scales = [m.scale or "" for m in section.of_type("stage").values() if not m.weights]
    scales += [s for s, score in section.scores_on(levels).items() if section.learns_cuts(score)]
    found: dict[str, float] = {}
    for scale in reversed(scales):
        by_patient: dict[str, list[float]] = {}
        for (patient, *_), mean in cohort.means[scale].items():
            by_patient.setdefault(patient, []).append(mean)
        found |= {patient: fmean(means) for patient, means in by_patient.items()}
    return found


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
