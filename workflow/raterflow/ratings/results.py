"""The result tables of the latent model, as Pandera schemas.

A key that does not apply is the empty string. Intervals are equal-tailed, at the study's level.
"""

import pandera.polars as pa
import polars as pl

from raterflow.ratings.columns import counts, keys, numbers, table

_POSTERIOR = ("median", "mean", "lower", "upper")

TABLES = {
    "counts": table(
        "How often each reader gave each stage and each bridge, zeros included.",
        keys("scale", "rater", "read") | counts("position"),
        keys("label") | {"bridge": pa.Column(pl.Boolean)} | counts("count"),
    ),
    "reliability": table(
        "ICCs on the latent scale, and the agreement on stages that the model implies.",
        keys("scale", "visit", "method", "raters", "rater", "quantity"),
        numbers(*_POSTERIOR, "ess_bulk", "rhat", "ess_tail", "width"),
    ),
    "method_comparison": table(
        "The probability that one treatment's ICC is greater than another's. Not a test.",
        keys("scale", "visit", "raters", "quantity", "method", "versus"),
        numbers("probability_greater"),
    ),
    "variance_components": table(
        "Variances on the latent scale, where the residual's is 1, and their shares of the total.",
        keys("scale", "visit", "method", "component"),
        numbers(*_POSTERIOR, "share", "share_lower", "share_upper"),
    ),
    "bridge_preference": table(
        "Each rater's lean p, and the share of their bridges that mean the lower stage.",
        keys("scale", "visit", "method", "rater", "read"),
        numbers("mean", "lower", "upper", "pd", "median")
        | numbers("share_mean", "share_lower", "share_upper")
        | counts("bridges"),
    ),
    "bridge_contrasts": table(
        "Differences in p: between one rater's reads, and between raters at one read.",
        keys("scale", "visit", "method", "rater", "read", "versus_rater", "versus_read"),
        numbers("mean", "lower", "upper", "pd"),
    ),
    "bridge_density": table(
        "The posterior density of p, on a grid.",
        keys("scale", "visit", "method", "rater", "read") | numbers("p"),
        numbers("density"),
    ),
    "random_replicates": table(
        "The ICCs of each random recoding, which `random` pools.",
        keys("scale", "visit", "raters", "quantity") | counts("replicate"),
        numbers(*_POSTERIOR),
    ),
    "rater_prior": table(
        "The inter-rater ICC as the prior scale of the SD between raters is narrowed.",
        keys("scale", "visit", "method", "raters", "quantity") | numbers("prior_scale"),
        numbers("median", "lower", "upper"),
    ),
    "diagnostics": table(
        "One row a fit: whether it converged, and if not what failed and what to try.",
        keys("scale", "method") | counts("replicate"),
        {"converged": pa.Column(pl.Boolean)}
        | keys("route")
        | counts("attempts", "chains", "draws", "divergences")
        | numbers("rhat", "ess_bulk", "ess_tail", "integration_error", nullable=True)
        | keys("problem", "advice", "fit"),
    ),
    "model_notes": table(
        "What a reader should know about a scale's fits, in plain words.",
        keys("scale", "method", "kind"),
        keys("text"),
    ),
}
