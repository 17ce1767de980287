"""From one scale's ratings to numbered, standardised readings.

Raters and items are ordered by their values, so that neither names nor the order of rows can
change a fit, and values are rounded once standardised, so that their unit cannot.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from raterflow.ratings.continuous.fitting.model import Readings, Spec, means
from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, distinct, starts
from raterflow.ratings.ordinal.order import natural_order
from raterflow.ratings.table import COVARIATE_PREFIX, ITEM
from raterflow.study.schema import Study

_DIGITS = 10
_LINK_EVIDENCE = 2.0


@dataclass(frozen=True)
class Arranged:
    readings: Readings
    raters: list[str]
    items: pl.DataFrame
    reads: list[str]
    label: Ints | None
    """Each reading's place in `reads`; None where re-reads are in no known order."""
    covariates: list[str]
    comparison: str
    """What an item's readings compare, taken all together: `inter` or `intra`."""

    @cached_property
    def by_read(self) -> "Arranged | None":
        """One rater's labelled reads, standing as raters: test against retest."""
        if len(self.raters) > 1 or self.label is None or len(self.reads) < 2:
            return None
        zeros = np.zeros_like(self.label)
        readings = replace(self.readings, rater=self.label, read=zeros)
        names = [f"read {read}" if read[:1].isdigit() else read for read in self.reads]
        return replace(self, readings=readings, raters=names, reads=[""], label=zeros)

    @property
    def columns(self) -> "Arranged":
        """With whatever can be compared in pairs as its raters."""
        return self.by_read or self

    def seen_by(self, spec: Spec) -> tuple[Readings, list[str]]:
        """The readings as a model takes them, and the names of its raters."""
        view = self if spec.has_components else self.columns
        readings, names = view.readings, view.raters
        if spec.family == "oneway":
            place = _places(readings.item)
            readings = replace(readings, rater=np.zeros_like(place), read=place, linked=False)
            names = names if len(names) == 1 else [""]
        if not spec.adjusted:
            readings = replace(readings, covariates=readings.covariates[:, :0])
        return readings, names


def copied_rereads(ratings: pl.DataFrame) -> list[str]:
    """The named raters whose re-reads all repeat their first value exactly."""
    cells = ratings.filter(pl.col("rater") != "").group_by(*ITEM, "rater")
    raters = cells.agg(pl.len(), pl.n_unique("value")).group_by("rater").agg(pl.max("len", "value"))
    return raters.filter(pl.col("len") > 1, pl.col("value") == 1)["rater"].sort().to_list()


def arrange(ratings: pl.DataFrame, study: Study, scale: str) -> Arranged:
    is_copy = pl.col("rater").is_in(copied_rereads(ratings))
    ratings = ratings.filter(~is_copy | pl.struct(*ITEM, "rater").is_first_distinct())
    values = np.sort(ratings["value"].to_numpy())
    centre, spread = float(values.mean()), float(values.std()) or 1.0
    value = pl.col("value")
    ratings = ratings.with_columns(((value - centre) / spread).round(_DIGITS) + 0.0)
    by_rater = ratings.group_by("rater").agg(value.sort())
    raters = by_rater.sort("value", "rater")["rater"].to_list()
    reads = sorted(ratings["read"].unique(), key=natural_order)
    covariates = _item_covariates(ratings, study)
    columns = [COVARIATE_PREFIX + name for name in covariates]
    items = (
        ratings.with_columns(
            pl.col(name).cast(pl.Enum(order)).to_physical().cast(pl.Int64)
            for name, order in (("rater", raters), ("read", reads))
        )
        .sort("rater", "read", "value")
        .group_by(ITEM)
        .agg("value", "rater", "read", *(pl.first(column) for column in columns))
        .sort("value", "rater", "read", *columns, *ITEM)
        .with_row_index("place")
        .sort(pl.min("place").over("patient"), "place")
    )
    rater, label, standardised = (items[n].explode().to_numpy() for n in ("rater", "read", "value"))
    item = np.repeat(np.arange(items.height), items["value"].list.len())
    readings = Readings(
        patient=items["patient"].rle_id().to_numpy().astype(np.int64)[item],
        item=item,
        rater=rater,
        read=_places(distinct(item, rater)[1]),
        value=standardised,
        centre=centre,
        spread=spread,
        linked=False,
        covariates=_whitened(items, columns),
    )
    labelled = not (ratings["repeat"] > 0).any()
    if labelled and len(readings.replicated) > 1:
        asked = study.ratings.scales[scale].linked
        linked = replace(readings, read=label, linked=True)
        if linked.moment.max() + 1 < len(item) and (asked or (asked is None and _in_step(linked))):
            readings = linked
    one_rater = len(raters) == 1 and (raters != [""] or study.ratings.unnamed_raters == "same")
    return Arranged(
        readings,
        raters,
        items.select(ITEM),
        reads,
        label if labelled else None,
        covariates,
        "intra" if one_rater or (len(raters) > 1 and not readings.has_inter) else "inter",
    )


def _places(group: Ints) -> Ints:
    return np.arange(len(group)) - starts(np.bincount(group))[group]


def _in_step(readings: Readings) -> bool:
    """Whether raters are high or low at the same reads of an item, by a sign test over items."""
    deviation = readings.value - means(readings.cell, readings.value)[readings.cell]
    sign = np.sign(deviation.round(_DIGITS - 1))
    others = np.bincount(readings.moment, sign)[readings.moment] - sign
    products = np.bincount(readings.item, sign * others)
    return bool(products.sum() > _LINK_EVIDENCE * np.sqrt((products**2).sum()))


def _item_covariates(ratings: pl.DataFrame, study: Study) -> list[str]:
    """Those with one value for each item. Any other is part of what raters disagree about."""
    return [
        name
        for name, covariate in study.ratings.covariates.items()
        if covariate.affects != "lean"
        and ratings.select(pl.n_unique(COVARIATE_PREFIX + name).over(ITEM).max()).item() == 1
        and ratings[COVARIATE_PREFIX + name].n_unique() > 1
        and not ratings[COVARIATE_PREFIX + name].has_nulls()
    ]


def _whitened(items: pl.DataFrame, columns: list[str]) -> Floats:
    if not columns:
        return np.zeros((items.height, 0))
    parts = (
        items[c].to_frame() if items[c].dtype.is_float() else items[c].to_dummies() for c in columns
    )
    terms = np.hstack([part.to_numpy() for part in parts]).astype(float)
    terms = ((terms - terms.mean(axis=0)) / terms.std(axis=0)).round(_DIGITS)
    axes, sizes, _ = np.linalg.svd(terms, full_matrices=False)
    return np.asarray(axes[:, sizes > 1e-7 * sizes[0]] * np.sqrt(items.height)).round(_DIGITS)
