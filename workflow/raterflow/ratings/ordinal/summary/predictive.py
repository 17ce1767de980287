"""Posterior predictive checks: the study simulated again, with its own raters and new items."""

from collections.abc import Iterator

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, distinct
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.model_input import MOST_PROFILED_RATERS
from raterflow.ratings.ordinal.order import natural_order
from raterflow.ratings.ordinal.summary.posterior import Row, described
from raterflow.ratings.ordinal.summary.stored import StoredFit, Treatment
from raterflow.ratings.simulate import hedged

MOST_STUDIES = 400
FEWEST_STUDIES = 40
RATINGS_IN_ALL = 4_000_000


def predictive_rows(treatment: Treatment, labels: list[str], interval: float) -> Iterator[Row]:
    """`labels` names each stage and each bridge, in order."""
    fit = treatment.fits[0]
    model = fit.model
    raters = fit.raters if model.raters <= MOST_PROFILED_RATERS else [""]
    statistics = Statistics(model, pooled=len(raters) == 1)
    observed = statistics.of(model.label)
    simulated = np.array([statistics.of(label) for label in _studies(fit)])
    if treatment.method == "expanded":
        labels = [name for label in labels for name in (label, "")][:-1]
    elif not model.has_rates:
        labels = [label if place % 2 == 0 else "" for place, label in enumerate(labels)]
    names = [("label", label) for label in labels]
    names += [("agreement_with_others", ""), ("agreement_with_self", "")]
    for row, rater in sorted(enumerate(raters), key=lambda pair: natural_order(pair[1])):
        for column, (statistic, label) in enumerate(names):
            if np.isfinite(observed[row, column]) and (label or statistic != "label"):
                keys = {"rater": rater, "statistic": statistic, "label": label}
                values = described(simulated[:, row, column], interval)
                yield treatment.keys | keys | values | {"observed": observed[row, column]}


class Statistics:
    """A row for each rater: the share of each label, then agreement with others and with self."""

    def __init__(self, model: Model, pooled: bool) -> None:
        self._item, self._labels = model.item, 2 * model.categories - 1
        rater = model.slot_rater[model.slot]
        one_way = model.raters == 1 and model.has_inter
        self._cell = np.arange(len(rater)) if one_way else distinct(model.item, rater)[1]
        self._row = rater * (not pooled)
        self._pairs = self._matches(np.zeros_like(rater))

    def of(self, label: Ints) -> Floats:
        use = np.zeros((self._row.max() + 1, self._labels))
        np.add.at(use, (self._row, label), 1)
        with np.errstate(invalid="ignore"):
            agreement = self._matches(label) / self._pairs
        return np.hstack([use / use.sum(axis=1, keepdims=True), agreement])

    def _matches(self, label: Ints) -> Floats:
        keys = (group * self._labels + label for group in (self._item, self._cell))
        in_item, in_cell = (np.bincount(key)[key] for key in keys)
        return np.column_stack(
            [np.bincount(self._row, n) for n in (in_item - in_cell, in_cell - 1)]
        )


def _studies(fit: StoredFit) -> Iterator[Ints]:
    model, rng = fit.model, np.random.default_rng(fit.model.seed)
    posterior = {str(name): fit.draws(str(name)) for name in fit.posterior}
    count = int(np.clip(RATINGS_IN_ALL // len(model.label), FEWEST_STUDIES, MOST_STUDIES))
    for number in np.arange(count) * len(posterior["cut"]) // count:
        yield _study(model, {name: draws[number] for name, draws in posterior.items()}, rng)


def _study(model: Model, draw: dict[str, Floats], rng: np.random.Generator) -> Ints:
    def normal(group: Ints, variance: Floats) -> Floats:
        return np.asarray(np.sqrt(variance) * rng.standard_normal(group.max() + 1)[group])

    rater = model.slot_rater[model.slot]
    score = (
        draw["slot_effect"][model.slot]
        + normal(model.item_patient[model.item], draw["var_cases"] * (1 - draw["item_share"]))
        + normal(model.item, draw["var_cases"] * draw["item_share"])
        + normal(model.cell, draw["var_item_rater"])
        + rng.standard_normal(len(rater)) * (draw["noise"][rater] if model.by_rater else 1)
    )
    if model.covariates.count:
        score += model.covariates.values @ (draw["score_effect"] * model.covariates.scale)
    cut = draw["rater_cut"][rater] if model.by_rater else draw["cut"]
    stage = np.sum(score[:, None] > cut, axis=1)
    if not model.has_rates:
        return np.asarray(2 * stage)
    lean, rate = np.zeros(model.slots), np.zeros((model.slots, model.categories + 1))
    lean[model.lean_slots], rate[model.lean_slots, 1:-1] = draw["lean"], draw["rate"]
    return hedged(
        stage, lean[model.slot], rate[model.slot, stage], rate[model.slot, stage + 1], rng
    )
