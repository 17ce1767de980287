"""What one trial's readers would make of a large pool of patients, under each design."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from raterflow.errors import UserError
from raterflow.ratings.ordinal.fitting.arrays import Floats, Mask
from raterflow.trial.planner.readers import Readers, Stages

PERFECT = "perfect"
PANELS = ("single", "adjudicated", "median")
BASELINES = ("screening", "reread")


class Design(NamedTuple):
    panel: str
    bridges: str
    baseline: str


class Rates(NamedTuple):
    misclassified: float
    disputed: float
    """How often the first two readers differ."""
    enrolled: float
    truly_ineligible: float
    response_without_change: float
    control_response: float
    treated_response: float


class Question(NamedTuple):
    eligible: Mask
    """For each stage."""
    sign: int
    """1 if lower stages are better, and otherwise -1."""
    responses: tuple[float, float]
    change_sd: float
    biopsy_sd: float


def pool_rates(
    readers: Readers, question: Question, ways: list[str], size: int, rng: np.random.Generator
) -> Iterator[tuple[Design, Rates]]:
    """Each patient is followed under both arms, which makes the difference precise."""
    severity = rng.standard_normal(size)
    truth = np.searchsorted(readers.cuts, severity)
    is_eligible = question.eligible[truth]
    later = [severity, *_followed_up(severity, truth, readers.cuts, question, rng)]
    first = severity + question.biopsy_sd * rng.standard_normal(size)
    second = np.array(later) + question.biopsy_sd * rng.standard_normal(size)

    def rates(screening: Stages, baseline: Stages, ends: Stages, disputed: float) -> Rates:
        enrolled = question.eligible[screening]
        count = int(np.count_nonzero(enrolled)) or 1
        improved = (ends < baseline if question.sign > 0 else ends > baseline) & enrolled
        return Rates(
            np.count_nonzero(screening != truth) / size,
            disputed,
            count / size,
            np.count_nonzero(enrolled & ~is_eligible) / count,
            *(np.count_nonzero(arm) / count for arm in improved),
        )

    exact = truth.astype(np.int16)
    ends = np.searchsorted(readers.cuts, later).astype(np.int16)
    yield Design(PERFECT, "", ""), rates(exact, exact, ends, 0)
    labels = np.array([_reads(readers, first, second, rng) for _ in range(3)])
    coin = rng.integers(0, 2, labels.shape, dtype=np.int16)
    for way in ways:
        one, two, three = (labels + (coin if way == "random" else way == "up")) >> 1
        verdicts = {
            "single": one,
            "adjudicated": np.where(one == two, one, three),
            "median": np.clip(three, np.minimum(one, two), np.maximum(one, two)),
        }
        disputed = np.count_nonzero(one[0] != two[0]) / size
        for panel, stages in verdicts.items():
            for place, baseline in enumerate(BASELINES):
                found = rates(stages[0], stages[place], stages[2:], disputed)
                yield Design(panel, way, baseline), found


def _followed_up(
    severity: Floats,
    truth: np.typing.NDArray[np.intp],
    cuts: Floats,
    question: Question,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    """Each arm's later severity, moved so that the stated share of the eligible truly improve."""
    sign = question.sign
    moved = severity + question.change_sd * rng.standard_normal(len(severity))
    boundary = np.pad(cuts, 1, constant_values=(-np.inf, np.inf))[truth + (sign < 0)]
    shortfall = np.sort((sign * (moved - boundary))[question.eligible[truth]])
    for response in question.responses:
        if not len(shortfall) or np.isinf(shift := shortfall[int(response * len(shortfall))]):
            raise UserError(
                f"A true response of {response:g} cannot be reached: too few patients are in "
                "eligible stages that can improve. Change `trial.plan.eligible`."
            )
        yield moved - sign * shift


def _reads(readers: Readers, first: Floats, second: Floats, rng: np.random.Generator) -> Stages:
    """One new reader's labels: at screening, on re-reading that biopsy, and of each later one."""
    own = rng.normal(0, readers.severity_sd)
    at_start, at_end = own + rng.normal(0, readers.drift_sd, 2)
    view, noise, again, fresh = rng.standard_normal((4, len(first)), dtype=np.float32)
    seen = first + readers.view_sd * view
    scores = np.vstack(
        [
            seen + at_start + readers.noise_sd * noise,
            seen + at_end + readers.noise_sd * again,
            second + at_end + np.hypot(readers.view_sd, readers.noise_sd) * fresh,
        ]
    )
    return readers.labels(scores, int(rng.integers(len(readers.rate))), rng)
