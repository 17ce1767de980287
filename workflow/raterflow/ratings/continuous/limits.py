"""Why a model cannot be fitted to some readings, in plain words. Empty where it can."""

from itertools import combinations

import numpy as np

from raterflow.ratings.continuous.arrange import Arranged
from raterflow.ratings.continuous.fitting.model import Model, Readings, Spec, means
from raterflow.ratings.ordinal.fitting.arrays import Floats

FEWEST_ITEMS = 3
MOST_COLUMNS = 10
MOST_ITEM_READINGS = 60
_NEGLIGIBLE = 1e-14
_MOST_WIDENING = 1.05
_MOST_TIES = 0.7
"""A t likelihood with 4 degrees of freedom is unbounded once 80% of the errors are zero."""


def no_reliability(readings: Readings) -> str:
    if len(readings.value) == readings.items:
        return "No item has two readings that can be compared, so reliability cannot be estimated."
    if readings.items < FEWEST_ITEMS:
        return f"The models compare items with each other, and need at least {FEWEST_ITEMS}."
    item = means(readings.item, readings.value)
    if not readings.value.any():
        return "Every reading is the same, so there is no ICC: nothing tells the items apart."
    if np.var(readings.value - item[readings.item]) < _NEGLIGIBLE:
        return "Each item's readings are identical. With no error to estimate, no model is fitted."
    if np.var(item) < _NEGLIGIBLE:
        return "The items' means are identical, so there is no ICC: nothing tells them apart."
    return ""


def obstacle(spec: Spec, arranged: Arranged) -> str:
    if spec.family == "oneway" and arranged.readings.has_inter and arranged.readings.has_intra:
        return "The one-way model would mix re-reads with other raters' readings. Use `twoway`."
    readings, _ = arranged.seen_by(spec)
    if spec.family == "twoway" and readings.raters < 2:
        return "The two-way model needs two or more named raters."
    reason = "" if spec.has_components else _for_columns(spec, readings)
    if spec.family in ("twoway", "lognormal") and not reason:
        reason = _for_rater_effects(readings)
    if spec.heavy and not reason and _is_tied(spec, readings):
        reason = "Most readings agree exactly, and a t model would take all others for outliers."
    return reason


def prior_widens_pairs(model: Model) -> bool:
    """Under Jeffreys's prior, each further rater costs a pair's variance a degree of freedom."""
    items, raters = len(model.readings.complete), model.readings.raters
    return model.spec.has_jeffreys_covariance and items - 1 > _MOST_WIDENING**2 * (
        items - raters + 1
    )


def _for_columns(spec: Spec, readings: Readings) -> str:
    if not readings.has_inter:
        return "A CCC needs items read by two named raters, or at two labelled reads."
    if readings.raters > MOST_COLUMNS or np.bincount(readings.item).max() > MOST_ITEM_READINGS:
        return (
            f"The multivariate and skewed models take up to {MOST_COLUMNS} raters, and "
            f"{MOST_ITEM_READINGS} readings of an item."
        )
    if spec.family != "concordance" or spec.prior not in ("default", "jeffreys"):
        if readings.has_intra:
            return "This model takes one reading by each rater. Keep one read, with `exclude`."
        if readings.has_patients:
            return "This model takes one item for each patient. Keep one, with `exclude`."
    if spec.prior == "centred" and len(readings.complete) < readings.items:
        return "The centred prior is for complete data. `concordance` takes missing cells."
    if spec.adjusted and not readings.covariates.size:
        return "There is nothing to adjust for: name `covariates` that have one value an item."
    if spec.family == "lognormal" or spec.prior == "conjugate":
        return ""
    table, design = readings.table[readings.complete], readings.design[readings.complete]
    if len(table) < (needed := readings.raters + design.shape[1]):
        return (
            f"A covariance for each pair of raters needs {needed} items that all of them read, "
            f"and there {'is' if len(table) == 1 else 'are'} {len(table)}."
        )
    if np.linalg.matrix_rank(design) < design.shape[1]:
        return "The items that every rater read do not cover every value of the covariates."
    if _is_singular(table - design @ np.linalg.lstsq(design, table)[0]):
        return (
            "The raters' covariance is singular: one rater's values are constant, or follow "
            "exactly from the others'. The multivariate models have no proper posterior."
        )
    if readings.linked and _is_singular(readings.moment_errors):
        return "The covariance of re-reads is singular: two raters' re-reads move exactly in step."
    return ""


def _is_singular(residuals: Floats) -> bool:
    variances = np.linalg.eigvalsh(residuals.T @ residuals / len(residuals))
    return bool(variances[0] < _NEGLIGIBLE)


def _for_rater_effects(readings: Readings) -> str:
    if readings.has_intra:
        return ""
    residual = readings.value - readings.rater_levels[readings.rater]
    if np.var(residual - means(readings.item, residual)[readings.item]) < _NEGLIGIBLE:
        return "Constant differences between raters explain every reading, and leave no error."
    return ""


def _is_tied(spec: Spec, readings: Readings) -> bool:
    value, rater = readings.value, readings.rater
    group = readings.cell if readings.has_intra else readings.item
    order = np.lexsort((value, group))
    ties = np.diff(value[order])[np.diff(group) == 0] == 0
    if spec.has_components:
        return bool(ties.mean() > _MOST_TIES)
    shares = [ties.mean()]
    if readings.has_intra:
        shares += [ties[rater[1:][np.diff(group) == 0] == j].mean() for j in readings.replicated]
    table = readings.table[readings.complete]
    if len(table):
        shares += [np.mean(one == other) for one, other in combinations(table.T, 2)]
        # Items that are all alike, such as those with nothing to measure, do the same harm.
        alike = np.unique(table, axis=0, return_counts=True)[1].max() - 1
        shares.append(alike / len(table) * (1 + len(value) / readings.items / 4) * 0.8)
    return bool(max(shares) > _MOST_TIES)
