"""How well the networks match the annotations, and the measures match the readers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from raterflow.ratings.agreement.intervals import Estimate
from raterflow.ratings.agreement.spearman import spearman
from raterflow.slides.allocation import PARTS
from raterflow.slides.cohort import Cohort
from raterflow.slides.plan import Plan
from raterflow.slides.rating import Rated
from raterflow.slides.scored import Counts, Scored, ratio
from raterflow.study.schema import Study

RESAMPLES = 2_000
FEWEST_PATIENTS = 5
"""For an interval or a correlation."""

Row = dict[str, Any]


def accuracy_rows(scored: list[Scored], plan: Plan, study: Study) -> Iterator[Row]:
    for name, model in plan.models.items():
        for part in reversed(PARTS):
            slides = [own for own in scored if name in own.confusions and own.planned.part == part]
            confusions = np.array([slide.confusions[name] for slide in slides])
            patients = [slide.listed.patient for slide in slides]
            for code, label in enumerate(model.card.classes if slides else ()):
                row = {"model": name, "class": label, "part": part}
                yield row | class_accuracy(confusions, code, patients, study)


def class_accuracy(confusions: Counts, code: int, patients: Sequence[str], study: Study) -> Row:
    """Dice pools the slides' pixels, and its interval resamples patients."""
    both = confusions[:, code, code]
    annotated, predicted = confusions[:, code].sum(axis=1), confusions[:, :, code].sum(axis=1)
    names, numbers = np.unique(patients, return_inverse=True)
    row: Row = {
        "slides": len(patients),
        "patients": len(names),
        "dice": ratio(2 * both.sum(), annotated.sum() + predicted.sum()),
        "precision": ratio(both.sum(), predicted.sum()),
        "recall": ratio(both.sum(), annotated.sum()),
    }
    if len(set(numbers[annotated > 0])) >= FEWEST_PATIENTS:
        sums = np.stack([np.bincount(numbers, own) for own in (2 * both, annotated + predicted)], 1)
        chance = np.random.default_rng(study.seed)
        draws = np.array([chance.choice(sums, len(sums)).sum(axis=0) for _ in range(RESAMPLES)])
        tops, bottoms = draws[draws[:, 1] > 0].T
        tail = (1 - study.interval) / 2
        row["lower"], row["upper"] = np.quantile(tops / bottoms, [tail, 1 - tail])
        labelled = confusions.sum(axis=(1, 2)).clip(min=1)
        found = _correlation(annotated / labelled, predicted / labelled, patients, study)
        row["spearman"] = found and found.estimate
    return row


def agreement_rows(rated: Mapping[str, Rated], cohort: Cohort, study: Study) -> Iterator[Row]:
    for scale, own in rated.items():
        both = [biopsy for biopsy in own.values if biopsy in cohort.means[scale]]
        values, means = ([side[b] for b in both] for side in (own.values, cohort.means[scale]))
        if found := _correlation(values, means, [patient for patient, *_ in both], study):
            yield {"scale": scale, "measure": own.measure} | found._asdict()


def _correlation(first: Any, second: Any, patients: Sequence[str], study: Study) -> Estimate | None:
    if len(set(patients)) < FEWEST_PATIENTS:
        return None
    numbers = np.unique(patients, return_inverse=True)[1]
    order = np.argsort(numbers, kind="stable")
    found = spearman(
        np.array(first)[order], np.array(second)[order], numbers[order], study.interval
    )
    return found if isinstance(found, Estimate) else None
