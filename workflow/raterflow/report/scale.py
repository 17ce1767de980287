"""One scale's share of the result tables, and which of its rows lead."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from raterflow.ratings.recode import PLAIN
from raterflow.report import wording
from raterflow.study.schema import Scale, Study

Record = dict[str, Any]

MIXTURES = ("mixture", "mixture_by_item", "mixture_published")


@dataclass(frozen=True)
class ScaleResults:
    name: str
    slug: str
    study: Study
    tables: Mapping[str, pl.DataFrame]

    @property
    def settings(self) -> Scale:
        return self.study.ratings.scales[self.name]

    @property
    def interval(self) -> str:
        return f"{wording.level(self.study.interval)} interval"

    def rows(self, table: str, **keys: object) -> pl.DataFrame:
        """The rows that have these keys, by default of the main fits to all visits together."""
        frame = self.tables[table]
        keys = {name: "" for name in ("visit", "variant") if name in frame.columns} | keys
        return frame.filter(**keys) if keys else frame

    def row(self, table: str, **keys: object) -> Record | None:
        return next(self.rows(table, **keys).iter_rows(named=True), None)

    def methods_in(self, table: str) -> list[str]:
        """The methods that a table has rows for, in the study's order."""
        present = self.rows(table)["method"].unique(maintain_order=True).to_list()
        order = dict.fromkeys([PLAIN, *self.study.ratings.methods, *present])
        return [method for method in order if method in present]

    @cached_property
    def headline(self) -> str:
        """The method of the headline numbers, whether or not its fit converged."""
        if self.settings.type == "continuous":
            return next(iter(self.methods_in("diagnostics")), PLAIN)
        bridged = self.rows("counts", bridge=True)["count"].sum() > 0
        return self.study.ratings.methods[0] if bridged else PLAIN

    @property
    def failed(self) -> bool:
        return not self.rows("diagnostics", method=self.headline, converged=False).is_empty()

    def modelled(
        self, quantity: str, method: str | None = None, raters: str | None = None
    ) -> Record | None:
        """A row of `reliability`: by default the headline method's, for new raters if any."""
        rows = self.rows("reliability", method=method or self.headline, quantity=quantity, rater="")
        rows = rows.filter(raters=raters) if raters else rows.sort(pl.col("raters") != "new")
        return next(rows.iter_rows(named=True), None)

    @cached_property
    def recoding(self) -> str:
        """The recoding whose classical coefficients lead.

        The mixtures have none of their own. Beside them stand the ratings as they were given,
        which `expanded` keeps, and `consensus`, which flatters, only as a last resort.
        """
        present = self.methods_in("agreement")
        preferred = [self.headline, "expanded", *sorted(present, key=lambda m: m == "consensus")]
        return next((method for method in preferred if method in present), PLAIN)

    @property
    def bridge_taken_as(self) -> str:
        """How the leading classical coefficients count a bridge; empty without bridges."""
        treatments = wording.TREATMENTS | {"random": "half of each of its two stages"}
        return treatments.get(self.recoding, "")

    @property
    def weights(self) -> str:
        """The weights of the leading kappa. With two categories all weights give the same one."""
        categories = len(self.settings.levels) + (self.recoding == "expanded")
        return "quadratic" if self.settings.type == "ordinal" and categories > 2 else "none"

    @property
    def kappa_name(self) -> str:
        return "Kappa" if self.weights == "none" else "Quadratic kappa"

    @cached_property
    def _pooled(self) -> pl.DataFrame:
        return self.tables["agreement"].filter(rater="", versus="")

    def observed(self, comparison: str, coefficient: str, **keys: str) -> Record | None:
        """A classical coefficient for all readers: by default unweighted, over all reads."""
        keys = {"method": self.recoding, "weights": "none", "visit": "", "read": ""} | keys
        rows = self._pooled.filter(comparison=comparison, coefficient=coefficient, **keys)
        return next(rows.iter_rows(named=True), None)

    def kappa(self, comparison: str, **keys: str) -> Record | None:
        """Cohen's kappa for a whole panel (Conger's), or Fleiss's where raters have no names."""
        keys = {"weights": self.weights} | keys
        found = (self.observed(comparison, name, **keys) for name in ("conger", "cohen", "fleiss"))
        return next(filter(None, found), None)


def scales_of(tables: Mapping[str, pl.DataFrame], study: Study) -> list[ScaleResults]:
    by_scale = {name: frame for name, frame in tables.items() if "scale" in frame.columns}
    return [
        ScaleResults(scale, slug, study, {n: t.filter(scale=scale) for n, t in by_scale.items()})
        for scale, slug in wording.slugs(study.ratings.scales).items()
    ]


def in_natural_order(frame: pl.DataFrame, columns: Iterable[str]) -> pl.DataFrame:
    return frame.sort(
        [pl.col(name).cast(pl.Enum(wording.naturally(frame[name].unique()))) for name in columns],
        maintain_order=True,
    )
