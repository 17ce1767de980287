"""The table of data checks, as a Pandera schema.

`check` is permuted_raters, reversed_scale, constant_rater, copied_column, disconnected_raters or
thin_overlap. `rater` is empty where a finding is not about one rater.
"""

from raterflow.ratings.columns import keys, table

TABLES = {
    "data_checks": table(
        "Patterns in the ratings that suggest a mistake in the file.",
        keys("scale", "check", "rater", "text"),
        {},
    )
}
