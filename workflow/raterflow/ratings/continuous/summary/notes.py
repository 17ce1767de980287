"""What became of each fit, and whether outliers change a continuous scale's answer."""

from collections.abc import Iterator

import numpy as np

from raterflow.ratings.continuous.catalogue import robust_twin
from raterflow.ratings.continuous.limits import prior_widens_pairs
from raterflow.ratings.continuous.summary.stored import Fit
from raterflow.ratings.ordinal.summary.posterior import Row

MATERIAL_SHIFT = 0.05
"""Of an ICC or a CCC."""
MATERIAL_RATIO = 0.8
"""Of the robust SEM to the normal one."""
ADVICE = (
    "Look at the outlying readings and the data checks first. With few items, a simpler model may "
    "be all that the data support: list the scale's `models`. Another `seed` starts afresh."
)


def diagnostic_row(fit: Fit) -> Row:
    facts = fit.stored.diagnostics
    problem = " and ".join(facts["problems"])
    return facts | {
        "method": fit.method,
        "replicate": 0,
        "draws": facts["chains"] * facts["draws"],
        "problem": problem and f"After {facts['attempts']} runs of the sampler, {problem}.",
        "advice": problem and ADVICE,
        "fit": fit.stored.folder.name,
    }


def fit_rows(fits: list[Fit]) -> Iterator[Row]:
    by_name = {fit.method: fit for fit in fits}
    for fit in fits:
        robust = by_name.get(robust_twin(fit.method) or "")
        if robust and _differ_in_tails_alone(fit, robust):
            change = _change(fit, robust)
            yield {
                "method": fit.method,
                "kind": "outliers_matter" if change else "robust_agrees",
                "text": f"Outliers change the answer: in the robust fit, {change}."
                if change
                else "Outliers do not change the answer: the robust fit gives much the same.",
            }


def _differ_in_tails_alone(normal: Fit, robust: Fit) -> bool:
    """Otherwise their priors would be taken for outliers."""
    spec = normal.model.spec
    own_priors = spec.family == "concordance" and spec.prior == "conjugate"
    return not (own_priors or prior_widens_pairs(robust.model))


def _change(normal: Fit, robust: Fit) -> str:
    shown = {
        "icc_inter": "the inter-rater ICC",
        "icc_intra": "the intra-rater ICC",
        "ccc": "the CCC",
        "sem_inter": "the SEM between raters",
        "sem_intra": "the SEM within a rater",
    }
    for quantity, words in shown.items():
        names = [n for n in (f"{quantity}_these", f"{quantity}_new") if n in normal.draws]
        if names:
            before, after = (np.median(fit.draws[names[0]]) for fit in (normal, robust))
            if quantity.startswith("sem"):
                if after < MATERIAL_RATIO * before:
                    return f"{words} falls by {1 - after / before:.0%}"
            elif abs(after - before) >= MATERIAL_SHIFT:
                # Where the headline is for new raters, say that these figures are not.
                words += " of these raters" * (len(names) > 1)
                return f"{words} moves from {before:.2f} to {after:.2f}"
    return ""
