"""The tables that only continuous scales have. They also fill `reliability` and `diagnostics`."""

from raterflow.ratings.columns import counts, keys, numbers, table

TABLES = {
    # An empty `rater` and `versus` mean any two readings of an item, by different raters if any.
    "differences": table(
        "The difference between two readings (rater minus versus), by each model: bias, limits of "
        "agreement, total deviation index and coverage probability.",
        keys("scale", "method", "rater", "versus", "quantity"),
        numbers("median", "lower", "upper"),
    ),
    "classical": table(
        "Classical estimates on continuous scales. An empty limit is unbounded or undefined.",
        keys("scale", "rater", "versus", "quantity", "method"),
        numbers("estimate") | numbers("lower", "upper", nullable=True) | counts("n"),
    ),
    "model_choice": table(
        "DIC and leave-one-patient-out scores of a continuous scale's models.",
        keys("scale", "method"),
        numbers("elpd_loo", "elpd_difference", "se", "dic", "dic_parameters")
        | numbers("dic_conditional", "nu", nullable=True)
        | counts("patients", "unreliable"),
    ),
    "predictive_p": table(
        "The chance that readings drawn from a model give a statistic no greater than the data's. "
        "Near 0 or 1, the model misses it.",
        keys("scale", "method", "statistic", "rater"),
        numbers("p"),
    ),
    "outlying_readings": table(
        "Items whose readings lie far further apart than is usual, the furthest first.",
        keys("scale", "patient", "visit", "item"),
        numbers("lowest", "highest", "robust_sds"),
    ),
    "paired_readings": table(
        "The points of the scatter and Bland-Altman plots.",
        keys("scale", "rater", "versus") | counts("point"),
        numbers("value", "versus_value"),
    ),
}
