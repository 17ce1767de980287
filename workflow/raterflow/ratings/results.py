"""The result tables of the latent model, as Pandera schemas.

A key that does not apply is the empty string. Intervals are equal-tailed, at the study's level.
"""

import pandera.polars as pa
import polars as pl


def _keys(*names: str) -> dict[str, pa.Column]:
    return {name: pa.Column(pl.String) for name in names}


def _numbers(*names: str, nullable: bool = False) -> dict[str, pa.Column]:
    return {name: pa.Column(pl.Float64, nullable=nullable) for name in names}


def _counts(*names: str) -> dict[str, pa.Column]:
    return {name: pa.Column(pl.Int64, pa.Check.ge(0)) for name in names}


def _table(
    description: str, keys: dict[str, pa.Column], values: dict[str, pa.Column]
) -> pa.DataFrameSchema:
    return pa.DataFrameSchema(
        keys | values, description=description, unique=list(keys), strict=True, ordered=True
    )


_POSTERIOR = ("median", "mean", "lower", "upper")

TABLES = {
    "counts": _table(
        "How often each reader gave each stage and each bridge, zeros included.",
        _keys("scale", "rater", "read") | _counts("position"),
        _keys("label") | {"bridge": pa.Column(pl.Boolean)} | _counts("count"),
    ),
    "reliability": _table(
        "ICCs on the latent scale, and the agreement on stages that the model implies.",
        _keys("scale", "visit", "method", "raters", "rater", "quantity"),
        _numbers(*_POSTERIOR, "ess_bulk", "rhat", "ess_tail", "width"),
    ),
    "method_comparison": _table(
        "The probability that one treatment's ICC is greater than another's. Not a test.",
        _keys("scale", "visit", "raters", "quantity", "method", "versus"),
        _numbers("probability_greater"),
    ),
    "variance_components": _table(
        "Variances on the latent scale, where the residual's is 1, and their shares of the total.",
        _keys("scale", "visit", "method", "component"),
        _numbers(*_POSTERIOR, "share", "share_lower", "share_upper"),
    ),
    "bridge_preference": _table(
        "Each rater's lean p, and the share of their bridges that mean the lower stage.",
        _keys("scale", "visit", "method", "rater", "read"),
        _numbers("mean", "lower", "upper", "pd", "median")
        | _numbers("share_mean", "share_lower", "share_upper")
        | _counts("bridges"),
    ),
    "bridge_contrasts": _table(
        "Differences in p: between one rater's reads, and between raters at one read.",
        _keys("scale", "visit", "method", "rater", "read", "versus_rater", "versus_read"),
        _numbers("mean", "lower", "upper", "pd"),
    ),
    "bridge_density": _table(
        "The posterior density of p, on a grid.",
        _keys("scale", "visit", "method", "rater", "read") | _numbers("p"),
        _numbers("density"),
    ),
    "random_replicates": _table(
        "The ICCs of each random recoding, which `random` pools.",
        _keys("scale", "visit", "raters", "quantity") | _counts("replicate"),
        _numbers(*_POSTERIOR),
    ),
    "rater_prior": _table(
        "The inter-rater ICC as the prior scale of the SD between raters is narrowed.",
        _keys("scale", "visit", "method", "raters", "quantity") | _numbers("prior_scale"),
        _numbers("median", "lower", "upper"),
    ),
    "diagnostics": _table(
        "One row a fit: whether it converged, and if not what failed and what to try.",
        _keys("scale", "method") | _counts("replicate"),
        {"converged": pa.Column(pl.Boolean)}
        | _keys("route")
        | _counts("attempts", "chains", "draws", "divergences")
        | _numbers("rhat", "ess_bulk", "ess_tail", "integration_error", nullable=True)
        | _keys("problem", "advice", "fit"),
    ),
    "model_notes": _table(
        "What a reader should know about a scale's fits, in plain words.",
        _keys("scale", "method", "kind"),
        _keys("text"),
    ),
}
