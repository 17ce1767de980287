"""The rows that say which model fits best, and what each one misses."""

from collections.abc import Iterator

import numpy as np

from raterflow.ratings.continuous.summary.stored import Fit
from raterflow.ratings.ordinal.order import natural_order
from raterflow.ratings.ordinal.summary.posterior import Row

PARETO_LIMIT = 0.7


def score_rows(fits: list[Fit]) -> Iterator[Row]:
    """Every model scores the same patients in the same order, so their differences are paired."""
    elpd = {fit.method: fit.checks["elpd_loo"].to_numpy() for fit in fits if "dic" in fit.checks}
    for fit in fits:
        if (own := elpd.get(fit.method)) is not None:
            behind = own - max(elpd.values(), key=np.sum)
            yield {
                "method": fit.method,
                "elpd_loo": own.sum(),
                "elpd_difference": behind.sum(),
                "se": np.sqrt(len(own) * behind.var()),
                "nu": np.median(fit.draws["nu"]) if "nu" in fit.draws else None,
                "patients": len(own),
                "unreliable": int((fit.checks["pareto_k"] > PARETO_LIMIT).sum()),
            } | {
                name: float(fit.checks[name]) if name in fit.checks else None
                for name in ("dic", "dic_parameters", "dic_conditional")
            }


def predictive_rows(fit: Fit) -> Iterator[Row]:
    for statistic in ("maximum", "minimum"):
        p = dict(zip(fit.raters, fit.checks[f"p_{statistic}"].to_numpy(), strict=True))
        for rater in sorted(p, key=natural_order):
            yield {"method": fit.method, "statistic": statistic, "rater": rater, "p": p[rater]}
    yield {"method": fit.method, "statistic": "widest_range", "p": float(fit.checks["p_range"])}
