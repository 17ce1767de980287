"""The result tables of the `outcomes` section, as Pandera schemas."""

import pandera.polars as pa
import polars as pl

from raterflow.ratings.columns import counts, keys, numbers, table

TABLES = {
    "outcomes": table(
        "A Cox model of each feature by itself, with its c-index, or why there is none.",
        keys("endpoint", "feature"),
        counts("patients", "missing", "events")
        | numbers("hazard_ratio", "lower", "upper", "sd", "coefficient", "se", nullable=True)
        | numbers("p", "p_wald", "p_proportional", nullable=True)
        | numbers("c_index", "c_lower", "c_upper", "c_se", nullable=True)
        | {"cluster": pa.Column(pl.Int64, nullable=True)}
        | keys("reason"),
    ),
    "outcome_clusters": table(
        "Each cluster's p-value by empirical Brown's method, and its Storey q-value.",
        keys("endpoint") | counts("cluster"),
        counts("features") | keys("leading") | numbers("p", "q"),
    ),
    "outcome_contests": table(
        "A model's c-index against the readers', on the patients who have both.",
        keys("endpoint", "contest"),
        counts("patients", "events")
        | numbers(
            *(f"{side}{end}" for side in ("model", "readers") for end in ("", "_lower", "_upper"))
        )
        | numbers("difference", "lower", "upper", "p"),
    ),
    "feature_correlations": table(
        "Spearman's correlation of each two features, in the dendrogram's order.",
        keys("feature", "versus"),
        numbers("spearman"),
    ),
    "feature_tree": table(
        "The dendrogram. A branch below the number of features is the feature at that place.",
        counts("branch"),
        counts("left", "right") | numbers("height"),
    ),
    "survival_curves": table(
        "Kaplan-Meier estimates in each third of a feature.",
        keys("endpoint", "feature") | counts("tertile") | numbers("time"),
        numbers("survival"),
    ),
    "survival_groups": table(
        "Each third's range, patients and events, its numbers at risk, and the log-rank test.",
        keys("endpoint", "feature") | counts("tertile") | numbers("time"),
        counts("at_risk", "patients", "events")
        | numbers("lowest", "highest")
        | numbers("p", nullable=True),
    ),
    "outcome_notes": table(
        "What was left out of the outcomes, and why.", keys("endpoint", "text"), {}
    ),
}
