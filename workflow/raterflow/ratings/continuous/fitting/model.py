"""A model input: which model, by which route, on which readings. It holds no names."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, distinct, starts

FORMAT_VERSION = 1
MOST_SCORED_READINGS = 100
"""Of one patient, if models are to be compared. The work grows as the cube of this."""
NU_RANGE = (4.0, 25.0)
T_TERMS = ("item_rater", "error")
"""The terms that are t in a robust model of variance components."""

Draws = dict[str, Floats]
"""Parameters by name, in the units of `Readings.value`, with a row for each draw."""


@dataclass(frozen=True)
class Spec:
    family: Literal["oneway", "twoway", "concordance", "lognormal", "skew"]
    prior: Literal["default", "reference", "jeffreys", "conjugate", "centred"] = "default"
    heavy: bool = False
    """Student-t in place of normal."""
    fixed: bool = False
    """Raters' effects have a flat prior in place of a population."""
    adjusted: bool = False

    @property
    def has_components(self) -> bool:
        """Variances that all raters share, as against a covariance matrix."""
        return self.family in ("oneway", "twoway")

    @property
    def has_jeffreys_covariance(self) -> bool:
        is_jeffreys = self.prior == "jeffreys" or (self.prior == "default" and self.heavy)
        return self.family == "concordance" and is_jeffreys


@dataclass(frozen=True)
class Block:
    """Units whose readings are laid out alike, and so have the same covariance."""

    index: Ints
    """The positions of the readings, a row for each unit."""
    item: Ints
    rater: Ints
    read: Ints


@dataclass(frozen=True)
class Readings:
    """Sorted by patient, item, rater and read, each counted from 0."""

    patient: Ints
    item: Ints
    rater: Ints
    read: Ints
    """The moment, if `linked`; otherwise the place among one rater's readings of the item."""
    value: Floats
    """Less `centre`, in units of `spread`."""
    centre: float
    spread: float
    linked: bool
    covariates: Floats
    """A row for each item. The columns are centred, uncorrelated and of variance 1."""

    @property
    def raters(self) -> int:
        return int(self.rater.max()) + 1

    @property
    def items(self) -> int:
        return int(self.item[-1]) + 1

    @property
    def has_patients(self) -> bool:
        return bool(self.patient[-1] < self.item[-1])

    @cached_property
    def cell(self) -> Ints:
        """One rater's readings of one item."""
        return distinct(self.item, self.rater)[1]

    @cached_property
    def moment(self) -> Ints:
        return distinct(self.item, self.read)[1]

    @cached_property
    def replicated(self) -> Ints:
        """The raters who read some item twice."""
        return np.unique(self.rater[np.bincount(self.cell)[self.cell] > 1])

    @property
    def has_intra(self) -> bool:
        return len(self.replicated) > 0

    @property
    def has_inter(self) -> bool:
        return bool(self.cell[-1] > self.item[-1])

    @property
    def design(self) -> Floats:
        return np.column_stack([np.ones(self.items), self.covariates])

    @cached_property
    def table(self) -> Floats:
        """Each rater's mean for each item; NaN where there is none."""
        table = np.full((self.items, self.raters), np.nan)
        table[self.item, self.rater] = means(self.cell, self.value)[self.cell]
        return table

    @cached_property
    def complete(self) -> Ints:
        """The items that every rater read."""
        return np.flatnonzero(~np.isnan(self.table).any(axis=1))

    @cached_property
    def rater_levels(self) -> Floats:
        """Each rater's mean, roughly allowing for which items they read."""
        level = np.zeros(self.raters)
        for _ in range(50):
            item = means(self.item, self.value - level[self.rater])
            level = means(self.rater, self.value - item[self.item])
        return np.asarray(level + item.mean())

    @cached_property
    def moment_errors(self) -> Floats:
        """Readings less their cell's mean: a row for each moment, a column for each re-reader."""
        errors = np.zeros((int(self.moment.max()) + 1, self.raters))
        errors[self.moment, self.rater] = self.value - means(self.cell, self.value)[self.cell]
        return errors[:, self.replicated]

    @cached_property
    def components(self) -> dict[str, Ints]:
        """The random effects that the design can tell apart, and the level of each reading."""
        present = {
            "patient": (self.has_patients, self.patient),
            "item": (True, self.item),
            "item_rater": (self.has_inter and self.has_intra, self.cell),
            "occasion": (self.linked, self.moment),
        }
        return {name: level for name, (exists, level) in present.items() if exists}

    def blocks(self, unit: Ints, raters_alike: bool) -> list[Block]:
        """Units by layout. If `raters_alike`, it does not count which raters read a unit."""
        edges = starts(np.bincount(unit)).tolist()
        firsts: dict[tuple[tuple[int, ...], ...], list[int]] = defaultdict(list)
        items, raters, reads = self.item.tolist(), self.rater.tolist(), self.read.tolist()
        for first, last in pairwise(edges):
            own = raters[first:last]
            layout = (items[first:last], own, reads[first:last])
            item, rater, read = map(_in_order_met, layout)
            firsts[item, rater if raters_alike else tuple(own), read].append(first)
        return [
            Block(np.add.outer(found, np.arange(len(layout[0]))), *map(np.array, layout))
            for layout, found in firsts.items()
        ]


@dataclass(frozen=True)
class Model:
    spec: Spec
    readings: Readings
    route: Literal["exact", "gibbs", "metropolis", "stan"]
    comparison: str
    """What two readings of an item compare in a one-way model: `inter` or `intra`."""
    ratio: bool
    seed: int

    @property
    def random_raters(self) -> bool:
        return self.spec.family == "twoway" and not self.spec.fixed

    def encoded(self) -> bytes:
        content = {"format_version": FORMAT_VERSION} | asdict(self)
        return json.dumps(content, separators=(",", ":"), default=np.ndarray.tolist).encode()

    @classmethod
    def decoded(cls, model_input: bytes) -> "Model":
        content = json.loads(model_input)
        readings: dict[str, Any] = {
            name: np.array(value) if isinstance(value, list) else value
            for name, value in content["readings"].items()
        }
        content |= {"spec": Spec(**content["spec"]), "readings": Readings(**readings)}
        return cls(**{field.name: content[field.name] for field in fields(cls)})


def means(group: Ints, values: Floats) -> Floats:
    return np.asarray(np.bincount(group, values) / np.bincount(group))


def _in_order_met(labels: list[int]) -> tuple[int, ...]:
    seen: dict[int, int] = {}
    return tuple(seen.setdefault(label, len(seen)) for label in labels)
