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
        "Each model's ICCs, with the agreement on stages that it implies, or on a continuous "
        "scale the CCC, SEM and WSCV. A WSCV has no mean.",
        keys("scale", "visit", "method", "raters", "rater", "quantity"),
        numbers(*_POSTERIOR, "ess_bulk", "rhat", "ess_tail", "width")
        | numbers("mean", nullable=True),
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
    "covariate_effects": table(
        "Effects on the latent score (in residual SDs) or on logit p: of a category against the "
        "reference, or of one unit of a number.",
        keys("scale", "method", "affects", "covariate", "level"),
        keys("versus", "varies_by") | numbers(*_POSTERIOR, "pd"),
    ),
    "raters": table(
        "Each reader's profile.",
        keys("scale", "rater", "quantity"),
        numbers("median", "lower", "upper") | keys("label") | {"stands_out": pa.Column(pl.Boolean)},
    ),
    "rater_findings": table(
        "Who stands out, allowing for the number of comparisons, in plain words.",
        keys("scale", "rater", "quantity"),
        keys("text"),
    ),
    "rater_model": table(
        "The ICCs when each rater has their own cut points and noise.",
        keys("scale", "method", "raters", "quantity"),
        numbers(*_POSTERIOR),
    ),
    "item_stages": table(
        "The probability of each stage for each item.",
        keys("scale", "patient", "visit", "item", "level"),
        numbers("probability"),
    ),
    "adjudication": table(
        "Items, the most doubtful first. `doubt` is the chance that the likeliest stage is wrong, "
        "or, with a `decision_level`, that the item lies on the other side of it.",
        keys("scale") | counts("rank"),
        keys("patient", "visit", "item", "likeliest")
        | numbers("probability", "doubt")
        | keys("ratings"),
    ),
    "adjudication_blind": table(
        "The same list, with no rater's name, score or stage: to hand to an adjudicator.",
        keys("scale") | counts("rank"),
        keys("patient", "visit", "item"),
    ),
    "group_reliability": table(
        "The ICCs of each visit and each condition, fitted by itself.",
        keys("scale", "grouping", "group", "method", "raters", "quantity"),
        numbers(*_POSTERIOR) | counts("items"),
    ),
    "group_comparison": table(
        "A group's ICC less another's, paired through the patients that they share.",
        keys("scale", "grouping", "group", "versus", "method", "raters", "quantity"),
        numbers(*_POSTERIOR, "probability_greater", "correlation")
        | counts("shared_patients")
        | numbers("margin", "probability_non_inferior", nullable=True)
        | {"non_inferior": pa.Column(pl.Boolean, nullable=True)},
    ),
    "predictive_checks": table(
        "Each rater's use of labels and agreement, beside those in studies drawn from the model.",
        keys("scale", "method", "variant", "rater", "statistic", "label"),
        numbers("observed", "median", "lower", "upper"),
    ),
    "model_comparison": table(
        "How much better one model predicts a left-out patient's ratings than another does.",
        keys("scale", "model", "versus"),
        numbers("elpd_difference", "se") | counts("patients", "refitted") | keys("better", "text"),
    ),
    "prior_sensitivity": table(
        "The headline ICCs with one prior made narrower or wider. `shift` is the median's move.",
        keys("scale", "method", "raters", "quantity", "prior", "change"),
        numbers("median", "lower", "upper", "shift", "effective_draws"),
    ),
    "diagnostics": table(
        "One row a fit: whether it converged, and if not what failed and what to try.",
        keys("scale", "method") | counts("replicate") | keys("variant", "group"),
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
