"""A continuous fit's rows of `reliability`."""

from collections.abc import Iterator

from raterflow.ratings.continuous.fitting.quantities import BY_RATER
from raterflow.ratings.continuous.summary.stored import Fit
from raterflow.ratings.ordinal.order import natural_order
from raterflow.ratings.ordinal.summary.posterior import Row, described, quantity_keys


def rows(fit: Fit, interval: float) -> Iterator[Row]:
    rereaders = [fit.raters[rater] for rater in fit.model.readings.replicated]
    for name, mixing in fit.stored.diagnostics["quantities"].items():
        keys, draws = quantity_keys(name), {"": fit.draws[name]}
        if name.endswith(BY_RATER):
            keys = {"quantity": name.removesuffix(BY_RATER), "raters": "these"}
            draws = dict(zip(rereaders, fit.draws[name].T, strict=True))
        for rater in sorted(draws, key=natural_order):
            row = described(draws[rater], interval) | mixing
            if name.startswith("wscv"):
                # Its denominator has some density at zero.
                row["mean"] = None
            row["width"] = row["upper"] - row["lower"]
            yield keys | row | {"method": fit.method, "rater": rater}
