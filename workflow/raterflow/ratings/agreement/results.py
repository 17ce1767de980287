"""The tables of classical agreement, as Pandera schemas.

A key that does not apply is the empty string, as are `visit`, `rater` and `read` in a row for all
of them. Rows for single visits or reads exist only where a scale has several. A coefficient that
is undefined has no row, and `agreement_notes` says why: no number here is null or NaN.

method       plain (no bridges), expanded, up, down, random, drop or consensus
comparison   inter (between readers) or intra (a reader against their own re-read)
rater/versus both empty: all readers. Both given: one pair, listed once, `rater` sorting first.
             `rater` alone: that reader's re-reads.
coefficient  a key of COEFFICIENTS. A pair has raw, within_one and cohen; all readers together have
             the rest in place of cohen; re-reads have cohen in place of conger.
weights      none, linear or quadratic. within_one, the ICCs and nominal scales have only none.
             krippendorff also has ordinal, and ratio where the levels are numbers from 0 up.
n            items compared, once for each reader where a row pools re-reads or a consensus;
             `patients` counts their patients
se           the standard error, clustered by patient; empty for ICCs, whose intervals use F
"""

from raterflow.ratings.columns import counts, keys, numbers, table

COEFFICIENTS = {
    "raw": "Observed agreement",
    "within_one": "Agreement within one stage",
    "cohen": "Cohen's kappa",
    "conger": "Conger's kappa",
    "fleiss": "Fleiss's kappa",
    "gwet": "Gwet's AC1 (AC2 if weighted)",
    "brennan_prediger": "Brennan-Prediger",
    "krippendorff": "Krippendorff's alpha",
    "icc1": "ICC(1,1): one-way, one rater",
    "icc2": "ICC(2,1): absolute agreement, one rater",
    "icc3": "ICC(3,1): consistency, one rater",
    "icc1k": "ICC(1,k): one-way, mean of the raters",
    "icc2k": "ICC(2,k): absolute agreement, mean of the raters",
    "icc3k": "ICC(3,k): consistency, mean of the raters",
    "specific": "Specific agreement",
    "spearman": "Spearman's correlation",
}
"""Each coefficient's name for a reader, in the order of the tables' rows."""

_ESTIMATE = numbers("estimate", "lower", "upper") | counts("n")
_PRECISION = numbers("se", nullable=True) | counts("patients")

TABLES = {
    "agreement": table(
        "Classical coefficients: for all readers, each pair, and each reader's own re-reads.",
        keys("scale", "visit", "method", "comparison", "rater", "versus", "read")
        | keys("coefficient", "weights"),
        _ESTIMATE | _PRECISION,
    ),
    # For all readers and reads. `position` counts the recoding's categories from 0. `coefficient`
    # is specific or fleiss (this category against the rest). `n` counts items given the category.
    "category_agreement": table(
        "Agreement on each category: how often a second rating repeats it, and its kappa.",
        keys("scale", "visit", "method", "comparison") | counts("position") | keys("coefficient"),
        keys("label") | numbers("share") | _ESTIMATE | _PRECISION,
    ),
    # `role` is reader, reference or model. `coefficient` is raw, within_one or cohen. The row
    # with an empty `rater` pools the readers.
    "consensus_agreement": table(
        "Each reader, reference or model against the consensus of the other readers.",
        keys("scale", "visit", "method", "role", "rater", "coefficient", "weights"),
        _ESTIMATE | _PRECISION,
    ),
    # For all visits and reads, zeros included. `comparison` is inter (rows: `rater`, columns:
    # `versus`), intra (rows: the first of two labelled reads) or consensus (rows: `rater`).
    # An empty `rater` pools the readers; single raters and pairs appear only in small panels.
    "confusion": table(
        "Confusion matrices. An item counts once, shared equally among its pairs of ratings.",
        keys("scale", "method", "comparison", "rater", "versus") | counts("row", "column"),
        keys("row_label", "column_label") | numbers("count"),
    ),
    # `scale` and `rater` are the continuous score's; `method` recodes `versus_scale`.
    "spearman": table(
        "Spearman's correlation of a continuous score with the readers' consensus stage.",
        keys("scale", "visit", "rater", "versus_scale", "method"),
        _ESTIMATE | _PRECISION,
    ),
    # `method` is empty in a note that holds for every recoding.
    "agreement_notes": table(
        "Which coefficients are undefined or left out, and why, in plain words.",
        keys("scale", "method", "text"),
        {},
    ),
}
