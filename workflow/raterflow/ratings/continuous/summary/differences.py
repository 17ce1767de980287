"""The difference between two readings of an item, where a model makes it normal or t."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from raterflow.ratings.continuous.fitting.checks import evenly
from raterflow.ratings.continuous.fitting.quantities import Z, concordance, gaps, moments, widening
from raterflow.ratings.continuous.limits import prior_widens_pairs
from raterflow.ratings.continuous.pairs import pairs_of
from raterflow.ratings.continuous.summary.stored import Fit
from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.summary.posterior import Row, described
from raterflow.study.schema import Scale

_MOST_DRAWS = 4_000


def rows(fit: Fit, scale: Scale, interval: float) -> Iterator[Row]:
    spec = fit.model.spec
    if spec.adjusted or spec.family == "skew" or (spec.heavy and spec.has_components):
        return
    if prior_widens_pairs(fit.model):
        return
    for (rater, versus), quantities in _by_pair(fit, scale):
        for quantity, draws in quantities.items():
            keys = {"method": fit.method, "rater": rater, "versus": versus, "quantity": quantity}
            yield keys | described(draws, interval)


def _by_pair(fit: Fit, scale: Scale) -> Iterator[tuple[tuple[str, str], dict[str, Floats]]]:
    chosen = evenly(len(fit.draws["mean"]), _MOST_DRAWS)
    draws = {name: own[chosen] for name, own in fit.draws.items()}
    pairs = pairs_of(fit.arranged.columns) if len(fit.raters) > 1 else []
    if "cov" in draws:
        mean, _, total = moments(draws)
        for pair in pairs:
            cov, own = total[:, pair.raters][:, :, pair.raters], mean[:, pair.raters]
            sd = np.sqrt(cov @ [1, -1] @ [1, -1])
            found = of_difference(own @ [1, -1], sd, draws.get("nu"), scale)
            yield pair.names, found | {"ccc": concordance(cov, gaps(own))}
        return
    sem = next(
        draws[n] for n in ("sem_inter_new", "sem_inter_these", "sem_intra_these") if n in draws
    )
    found = of_difference(np.zeros_like(sem), np.sqrt(2) * sem, None, scale)
    yield ("", ""), {name: own for name, own in found.items() if name != "bias"}
    sd = np.sqrt(2 * (draws["var_error"] + draws.get("var_item_rater", 0)))
    for pair in pairs:
        yield pair.names, of_difference(draws["mean"][:, pair.raters] @ [1, -1], sd, None, scale)


def of_difference(bias: Floats, sd: Floats, nu: Floats | None, scale: Scale) -> dict[str, Floats]:
    spread = sd if nu is None else sd / np.sqrt(widening({"nu": nu}))

    def cdf(x: Floats) -> Floats:
        return np.asarray(special.ndtr(x) if nu is None else special.stdtr(nu, x))

    def quantile(p: float) -> Floats:
        return np.asarray(spread * (special.ndtri(p) if nu is None else special.stdtrit(nu, p)))

    def within(size: Floats | float) -> Floats:
        return cdf((size - bias) / spread) - cdf((-size - bias) / spread)

    low, high = (np.abs(bias) + quantile(p) for p in (scale.tdi, (1 + scale.tdi) / 2))
    for _ in range(20):
        middle = (low + high) / 2
        short = within(middle) < scale.tdi
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    reach = Z * sd if nu is None else quantile(0.975)
    return {
        "bias": bias,
        "sd": sd,
        "lower_limit": bias - reach,
        "upper_limit": bias + reach,
        "tdi": high,
    } | ({"coverage": within(scale.tolerance)} if scale.tolerance else {})
