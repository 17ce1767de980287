"""How finely to integrate. docs/model.md gives the reasons for these formulas."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy.special import roots_hermitenorm

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.fitting.model import Model

# The trapezoid rule's relative error on a normal curve is 3e-4 at steps of this many SDs.
STEP_IN_SDS = 1.5
# An item's grid is spaced for the best-rated items, and its errors cancel from item to item.
ITEM_STEP_IN_SDS = 1.8
MOST_FINENESS = 4
MANY_CELLS = 2_000
# Where linked items need a grid no finer than this, it is cheaper to give it to all items.
ONE_GRID_RATIO = 1.5


@dataclass(frozen=True)
class Rule:
    step: float
    """Between the grid points of a lone item's score, in SDs of all items' scores."""
    fineness: int
    """How many times finer the grid of linked items is."""
    patient_stride: int
    """A patient's effect takes every so-manyth point of that grid; 0 without such effects."""
    sharpness: float
    """Reads times var(item x rater): how narrow a cell's integrand is."""
    tolerance: float
    """An item skips grid points that hold less than this, relative to its best."""
    reach: float = 4.4

    @property
    def grid(self) -> Floats:
        half = ceil(self.reach / self.step) * self.fineness
        return np.arange(-half, half + 1, dtype=np.float64) * (self.step / self.fineness)

    @property
    def nodes(self) -> tuple[Floats, Floats]:
        """Standard normal nodes and weights for item x rater: whichever rule needs fewer."""
        if self.sharpness == 0:
            return np.zeros(1), np.ones(1)
        step = STEP_IN_SDS / np.sqrt(1 + self.sharpness)
        half = ceil((self.reach + 1.5) / step)
        hermite = max(3, ceil(1.9 + 2 * self.sharpness))
        if hermite <= 2 * half + 1:
            node, weight = roots_hermitenorm(hermite)
        else:
            node = np.arange(-half, half + 1) * step
            weight = np.exp(-(node**2) / 2)
        return node, weight / weight.sum()

    def is_nearly_as_fine_as(self, other: "Rule") -> bool:
        return self.step < 1.2 * other.step and other.sharpness < 1.5 * self.sharpness + 0.5

    def refined(self) -> "Rule":
        """Finer and wider in every direction."""
        return replace(
            self,
            step=self.step / 1.4,
            fineness=self.fineness + (self.patient_stride == 1 and self.fineness < MOST_FINENESS),
            patient_stride=ceil(self.patient_stride / 2),
            sharpness=self.sharpness and 1.5 * self.sharpness + 0.7,
            reach=self.reach + 1,
            tolerance=self.tolerance / 100,
        )


def rule_for(model: Model, spread: Floats, quantile: float = 1) -> Rule:
    """The rule that is fine enough for this share of some draws of the program's `spread`."""
    var_cases, var_item_rater, item_share = spread.T
    sizes, size_place = np.unique(model.cell_size, return_inverse=True)
    cells = np.zeros((len(model.item_size), len(sizes)))
    np.add.at(cells, (model.cell_item, size_place), 1)
    # The precision of a well-rated item's score, in SDs of all items' scores, at each draw
    information = np.quantile(cells @ (1 / (var_item_rater + 1 / sizes[:, None])), 0.99, axis=0)
    precision = var_cases * information
    step = ITEM_STEP_IN_SDS / np.sqrt(1 + np.quantile(precision, quantile))
    sharpness = float(np.quantile(model.cell_size, 0.99, method="higher"))
    sharpness *= float(np.quantile(var_item_rater, quantile))
    # What the nodes miss adds up over the cells, and what pruning loses over the items.
    sharpness += sharpness and 0.3 * max(0, np.log10(len(model.cell_size) / MANY_CELLS))
    tolerance = min(1e-3, 0.3 / len(model.item_size))
    if not model.has_split:
        return Rule(step, 1, 0, sharpness, tolerance)

    item_precision = precision + 1 / np.maximum(item_share, 1e-9)
    patient_precision = 1 + model.patient_size.max() * (1 - item_share) / (
        item_share + 1 / precision
    )
    patient_step = STEP_IN_SDS / np.sqrt(np.quantile(patient_precision, quantile))
    item_step = max(
        STEP_IN_SDS / np.sqrt(np.quantile(item_precision, quantile**3)), step / MOST_FINENESS
    )
    # A few linked items add little error, and are not worth a second grid.
    slack = 1.3 if model.item_is_linked.sum() < 100 else 1
    ratio = max(1, step / min(item_step, patient_step) / slack)
    fineness = ceil(ratio)
    if ratio < ONE_GRID_RATIO:
        step, fineness = step / ratio, 1
    # A patient's points cost little, so they are spaced for beyond the most exacting draw.
    stride = 0.7 * STEP_IN_SDS / np.sqrt(patient_precision.max()) * fineness / step
    return Rule(step, fineness, max(1, int(stride)), sharpness, tolerance)
