"""A continuous scale's leading rows, and how its numbers are written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import floor, isfinite, log10

import polars as pl

from raterflow.ratings.continuous.catalogue import MODELS, robust_twin
from raterflow.report import wording
from raterflow.report.scale import Record, ScaleResults, scales_of
from raterflow.study.schema import Study
from raterflow.study.text import fold

LIMITS = ("bias", "lower_limit", "upper_limit")
_SHARES = ("wscv", "coverage", "repeatability_relative")
_MISFIT = 0.01
_MOST_LEADING_PAIRS = 3


def amount(value: float, size: float) -> str:
    """In the scale's own unit, to the third digit of `size`."""
    place = floor(log10(size)) if size > 0 else 0
    if not -5 < place < 9:
        return f"{value:z.3g}".replace("-", "−")
    return f"{value:z,.{max(0, 2 - place)}f}".replace("-", "−")


def shown(row: Record) -> Callable[[float], str]:
    if row["quantity"].startswith(("icc", "ccc")):
        return wording.decimal
    if row["quantity"].startswith(_SHARES):
        return lambda share: f"{share:z.1%}".replace("-", "−")
    ends = [abs(row[end]) for end in ("lower", "upper") if row[end] is not None]
    size = max(abs(wording.point_of(row)), min(ends, default=0), max(ends, default=0) / 2)
    return lambda value: amount(value, size)


def point(row: Record) -> str:
    return shown(row)(wording.point_of(row))


def estimate(row: Record | None) -> str:
    if row is None:
        return ""
    if row["lower"] is None:
        return point(row)
    upper = "∞" if row["upper"] is None or not isfinite(row["upper"]) else shown(row)(row["upper"])
    return f"{point(row)} ({shown(row)(row['lower'])} to {upper})"


def title(method: str) -> str:
    return MODELS[method].title


@dataclass(frozen=True)
class Continuous:
    scale: ScaleResults

    @cached_property
    def models(self) -> list[str]:
        """Those that converged, in the study's order."""
        return self.scale.rows("diagnostics", converged=True)["method"].to_list()

    @cached_property
    def for_ccc(self) -> str:
        """A two-way model's CCC makes the raters' variances equal, so any other's comes first."""
        others = [m for m in self.models if not MODELS[m].spec.has_components]
        like = [m for m in others if MODELS[m].spec.heavy == MODELS[self.scale.headline].spec.heavy]
        return next(iter(like), self.scale.headline)

    @cached_property
    def raters(self) -> int:
        rows = self.scale.rows("predictive_p", method=self.scale.headline, statistic="maximum")
        return rows.height

    def lead(self, quantity: str, raters: str | None = None) -> Record | None:
        """The headline model's row, or else that of the first model to have one."""
        first = self.for_ccc if quantity.startswith("ccc") else self.scale.headline
        rows = (self.scale.modelled(quantity, m, raters) for m in (first, *self.models))
        return next(filter(None, rows), None)

    def headlines(self, comparison: str) -> dict[str, Record]:
        """The rows of one comparison's card by their names, the lead first."""
        inter = comparison == "inter"
        # Two raters, who are often two methods, say little about any others.
        order = ("these", "new") if self.raters == 2 else ("new", "these")
        rows = {f"ICC, {r} raters": self.lead(f"icc_{comparison}", r) for r in order}
        shown_first = next(filter(None, rows.values()), None)
        if shown_first and self.robust:
            keys = shown_first["quantity"], self.robust, shown_first["raters"]
            whose = f", {shown_first['raters']} raters" * (self.raters > 1)
            rows[f"Robust ICC{whose}"] = self.scale.modelled(*keys)
        rows["ICC without severity"] = None if inter else self.lead("icc_intra_within")
        retest = self.lead("icc_intra") is not None and self.lead("icc_inter") is None
        rows["CCC"] = self.lead("ccc") if inter != retest else self.lead("ccc_intra")
        rows["SEM"] = self.lead(f"sem_{comparison}")
        name = "reproducibility" if inter else "repeatability"
        rows[f"{name.capitalize()} coefficient"] = self.lead(name)
        if not any(rows[f"ICC, {r} raters"] for r in order) and rows["CCC"] is None:
            return {}
        if rows["SEM"]:
            rows["WSCV"] = (inter and self.lead("wscv_inter")) or self.lead("wscv")
        if self.raters == 1:
            rows = {name.partition(",")[0]: row for name, row in rows.items() if row}
        return {name: row for name, row in rows.items() if row}

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        tables = (self.scale.rows(name, quantity="sd") for name in ("classical", "differences"))
        found = [pair for table in tables for pair in table.select("rater", "versus").rows()]
        return [pair for pair in dict.fromkeys(found) if pair[0]]

    @property
    def leading_pairs(self) -> list[tuple[str, str]]:
        """The only pair or, while they are few, those with a reference or a model in them."""
        roles = self.scale.study.ratings.roles
        others = {fold(rater) for rater, role in roles.items() if role != "reader"}
        mixed = [pair for pair in self.pairs if others & set(map(fold, pair))]
        if len(self.pairs) == 1:
            return self.pairs
        return mixed if len(mixed) <= _MOST_LEADING_PAIRS else []

    def differences(self, rater: str, versus: str) -> dict[str, Record]:
        """By the leading model that has this pair; failing any, by Bland and Altman."""
        sources = [("differences", method) for method in (self.for_ccc, *self.models)]
        sources += [("classical", method) for method in ("linked", "replicates", "first_read")]
        for table, method in sources:
            if rows := self.scale.rows(table, rater=rater, versus=versus, method=method).to_dicts():
                return {row["quantity"]: row for row in rows}
        return {}

    def notes(self, *kinds: str) -> list[Record]:
        return self.scale.rows("model_notes").filter(pl.col("kind").is_in(kinds)).to_dicts()

    @property
    def robust(self) -> str | None:
        """The headline model's twin with t errors."""
        twin = robust_twin(self.scale.headline) if self.models else None
        return twin if twin in self.models else None

    @property
    def misfit(self) -> bool:
        p = self.scale.rows("predictive_p", method=self.scale.headline)["p"].to_numpy()
        return bool(len(p) and min(p.min(), 1 - p.max()) < _MISFIT / len(p))


def headline_rows(tables: Mapping[str, pl.DataFrame], study: Study) -> list[Record]:
    """The leading ICCs and the CCC of every continuous scale, to compare between runs."""
    rows: list[Record | None] = []
    for scale in scales_of(tables, study):
        if scale.settings.type == "continuous" and not scale.failed:
            own = Continuous(scale)
            rows += [next(iter(own.headlines(c).values()), None) for c in wording.COMPARISONS]
            rows.append(own.lead("ccc"))
    return [row for row in rows if row]
