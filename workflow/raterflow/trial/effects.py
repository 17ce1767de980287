"""Treatment effects, from the draws of one scale's fit under one method."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import ndtr

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.summary.posterior import (
    Row,
    described,
    pooled,
    probability_of_direction,
)
from raterflow.ratings.ordinal.summary.stored import StoredFit
from raterflow.ratings.table import COVARIATE_PREFIX
from raterflow.study.trial import TrialSection
from raterflow.trial.model import CELL, Recoded, cell_name

MOST_BASELINES = 1_500
"""Beyond this many distinct baselines, evenly spaced ones stand for the rest."""

Draws = dict[tuple[str, str, str, str], Floats]
"""By visit, arm, the arm that it is compared with, and quantity."""


def effect_rows(
    replicates: list[tuple[StoredFit, Recoded]], arms: list[str], trial: TrialSection, level: float
) -> Iterator[Row]:
    each = [_Effects(fit, recoded, arms, trial).draws() for fit, recoded in replicates]
    for key in each[0]:
        draws = pooled([own[key] for own in each])
        yield (
            {"scale": replicates[0][1].scale, "method": replicates[0][1].method}
            | dict(zip(("visit", "arm", "versus", "quantity"), key, strict=True))
            | described(draws, level)
            | {"pd": probability_of_direction(draws) if key[2] else None}
        )


class _Effects:
    def __init__(
        self, fit: StoredFit, recoded: Recoded, arms: list[str], trial: TrialSection
    ) -> None:
        self._fit, self._recoded, self._arms, self._trial = fit, recoded, arms, trial
        effects, terms = fit.draws("score_effect"), fit.plan.terms
        centre = recoded.after.select(t.values.mean().alias(str(n)) for n, t in enumerate(terms))
        origin = -effects @ centre.to_numpy()[0]
        self._cells = {terms[0].versus: origin} | {
            term.level: origin + effects[:, n]
            for n, term in enumerate(terms)
            if term.covariate == CELL
        }
        self._spread = np.sqrt(1 + fit.draws("var_cases") + fit.draws("var_item_rater"))

    def draws(self) -> Draws:
        found: Draws = {}
        control, (room, weight) = self._arms[0], self._room_to_improve()
        followed = dict(self._recoded.after.group_by("when").agg(pl.n_unique("patient")).rows())
        sign = 1 if self._trial.better == "lower" else -1
        for when, visit in list(enumerate(self._trial.visits))[1:]:
            names = {arm: cell_name(when, number) for number, arm in enumerate(self._arms)}
            means = {arm: self._cells[name] for arm, name in names.items() if name in self._cells}
            chances = {
                arm: ndtr(sign * (room - mean[:, None]) / self._spread[:, None]) @ weight
                for arm, mean in means.items()
                if np.isfinite(room).any()
            }
            found |= {(visit, arm, "", "improving"): chance for arm, chance in chances.items()}
            for arm in [arm for arm in means if arm != control and control in means]:
                found[visit, arm, control, "latent"] = means[arm] - means[control]
                found[visit, arm, control, "standardised"] = (
                    means[arm] - means[control]
                ) / self._spread
                if chances:
                    found[visit, arm, control, "improving"] = chances[arm] - chances[control]
        return found | (self._over_visits(found, followed) if len(followed) > 1 else {})

    def _over_visits(self, found: Draws, followed: dict[int, int]) -> Draws:
        """Each contrast's mean over the visits, each counting by its patients."""
        weights = {self._trial.visits[when]: count for when, count in followed.items()}
        means: Draws = {}
        for rest in dict.fromkeys(key[1:] for key in found if key[2]):
            own = {key[0]: draws for key, draws in found.items() if key[1:] == rest}
            means["", *rest] = np.average(list(own.values()), 0, [weights[v] for v in own])
        return means

    def _room_to_improve(self) -> tuple[Floats, Floats]:
        """For each baseline rating, the mean score at which improving is an even chance.

        That is for the same reader's later rating. Each patient has equal weight, and a bridge is
        half of each of its stages.
        """
        fit, before = self._fit, self._recoded.before
        others = [(n, term) for n, term in enumerate(fit.plan.terms) if term.covariate != CELL]
        columns = [COVARIATE_PREFIX + term.covariate for _, term in others]
        keys = ["rater", "stage", *dict.fromkeys(columns)]
        rows = (
            before.with_columns(stage=pl.concat_list("low", "high"))
            .explode("stage")
            .with_columns(weight=1 / pl.len().over("patient"))
            .group_by(keys)
            .agg(pl.col("weight").sort().sum())
            .sort(keys)
        )
        rows = rows.gather_every(1 + rows.height // MOST_BASELINES)
        cut = np.pad(fit.draws("cut"), [(0, 0), (2, 2)], constant_values=(-np.inf, np.inf))
        step, stage = 1 + (self._recoded.method == "expanded"), rows["stage"].to_numpy()
        # In the padded cut points, a category lies between places stage + 1 and stage + 2.
        room = cut[:, stage + 2 - step if self._trial.better == "lower" else stage + 1 + step]
        slots, raters = fit.draws("slot_effect"), np.array([rater for rater, _ in fit.plan.slots])
        for rater in rows["rater"].unique():
            own = slots[:, raters == rater] if rater in raters else slots
            room[:, (rows["rater"] == rater).to_numpy()] -= own.mean(axis=1, keepdims=True)
        for number, term in others:
            values = rows.select(term.values).to_series().to_numpy()
            room -= np.outer(fit.draws("score_effect")[:, number], values)
        weight = rows["weight"].to_numpy()
        return room, weight / weight.sum()
