"""Which of two models predicts a left-out patient's ratings better."""

from collections.abc import Iterator

import numpy as np

from raterflow.ratings.ordinal.fitting.evaluation import PARETO_K_LIMIT
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.ratings.ordinal.summary.stored import Treatment

CLEAR_IN_SES = 2
CLEAR_DIFFERENCE = 2

MEANINGS = {
    "mixture": "bridges as hedges (mixture)",
    "expanded": "bridges as in-between grades (expanded)",
    "by_rater": "each rater's own cut points and noise",
    "shared": "shared cut points and noise",
}


def is_cross_validated(treatment: Treatment) -> bool:
    """Whether every patient has a prediction that can be trusted."""
    cases = treatment.fits[0].cases
    return bool(cases) and bool(((cases["pareto_k"] <= PARETO_K_LIMIT) | cases["refitted"]).all())


def comparison_rows(models: dict[str, Treatment | None]) -> Iterator[Row]:
    """The first of two named models against the second, if both can be cross-validated."""
    (model, one), (versus, other) = models.items()
    if not (one and other and is_cross_validated(one) and is_cross_validated(other)):
        return
    first, second = (t.fits[0].by_patient("elpd", "refitted") for t in (one, other))
    gains = (first["elpd"] - second["elpd"]).to_numpy()
    gain, se = gains.sum(), np.sqrt(len(gains)) * gains.std(ddof=1) if len(gains) > 1 else np.inf
    ahead, behind = (model, versus) if gain > 0 else (versus, model)
    clear = abs(gain) > max(CLEAR_IN_SES * se, CLEAR_DIFFERENCE)
    size = f"{abs(gain):.1f} in log predictive density, standard error {se:.1f}"
    yield {
        "scale": one.scale,
        "model": model,
        "versus": versus,
        "elpd_difference": gain,
        "se": se,
        "patients": len(gains),
        "refitted": (first["refitted"] | second["refitted"]).sum(),
        "better": ahead if clear else "",
        "text": (
            f"The ratings fit {MEANINGS[ahead]} better than {MEANINGS[behind]}, by {size}."
            if clear
            else f"Cross-validation puts {MEANINGS[ahead]} ahead of {MEANINGS[behind]} by {size}: "
            "too little to choose."
        ),
    }
