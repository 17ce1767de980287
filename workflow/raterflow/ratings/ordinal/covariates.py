"""The study's covariates as columns of numbers."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from raterflow.errors import UserError
from raterflow.ratings.ordinal.order import occasion_order
from raterflow.ratings.table import COVARIATE_PREFIX
from raterflow.study.schema import Study
from raterflow.study.text import fold


@dataclass(frozen=True)
class Term:
    """A numeric covariate, or one category of a categorical one."""

    covariate: str
    affects: str
    level: str = ""
    versus: str = ""

    @property
    def values(self) -> pl.Expr:
        column = pl.col(COVARIATE_PREFIX + self.covariate)
        return (column == self.level if self.level else column).cast(pl.Float64)


def terms_for(ratings: pl.DataFrame, study: Study, by_item: bool, in_group: bool) -> list[Term]:
    """The terms that these ratings can tell apart. Within one group, some may be constant."""
    terms: list[Term] = []
    for affects in ("score", "lean") if by_item else ("score",):
        kept: list[Term] = []
        for term in _declared(ratings, study, affects):
            if are_independent(ratings, [*kept, term]):
                kept.append(term)
            elif not in_group and are_independent(ratings, [term]):
                others = ", ".join(dict.fromkeys(other.covariate for other in kept))
                raise UserError(
                    f"On the scale {ratings['scale'][0]!r}, the covariate {term.covariate!r} "
                    f"follows exactly from {others}, so their effects cannot be told apart. "
                    "Remove one of them from `covariates`."
                )
        terms += kept
    return terms


def _declared(ratings: pl.DataFrame, study: Study, affects: str) -> list[Term]:
    terms = []
    for name, covariate in sorted(study.ratings.covariates.items()):
        if covariate.affects not in (affects, "both"):
            continue
        if covariate.type == "numeric":
            terms.append(Term(name, affects))
            continue
        levels = reference_first(ratings[COVARIATE_PREFIX + name], covariate.reference)
        terms += [Term(name, affects, level, levels[0]) for level in levels[1:]]
    return terms


def reference_first(values: pl.Series, reference: str | None) -> list[str]:
    wanted = fold(reference or "")
    return sorted(values.unique(), key=lambda value: (fold(value) != wanted, occasion_order(value)))


def are_independent(ratings: pl.DataFrame, terms: list[Term]) -> bool:
    columns = [term.values.alias(str(n)) for n, term in enumerate(terms)]
    rows = ratings.select(columns).unique().sort(pl.all()).to_numpy()
    spread = np.ptp(rows, axis=0)
    if not spread.all():
        return False
    return bool(np.linalg.matrix_rank((rows - rows[0]) / spread, tol=1e-8) == len(terms))
