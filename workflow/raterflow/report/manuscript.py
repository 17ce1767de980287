"""Which tables a scale has, in the order of a paper."""

from raterflow.report import (
    agreement_tables,
    check_tables,
    continuous_tables,
    group_tables,
    model_tables,
    rater_tables,
)
from raterflow.report.scale import ScaleResults
from raterflow.report.table import Table, finished

_BUILDERS = {
    model_tables.counts: "Ratings given",
    model_tables.inter_icc: "Inter-rater ICC",
    model_tables.intra_icc: "Intra-rater ICC",
    group_tables.by_condition: "By condition",
    group_tables.between_conditions: "Between conditions",
    group_tables.by_visit: "By visit",
    group_tables.between_visits: "Between visits",
    group_tables.covariate_effects: "Covariates",
    group_tables.adjusted_icc: "Adjusted ICCs",
    rater_tables.profiles: "Rater profiles",
    rater_tables.boundaries: "Boundaries",
    rater_tables.drift: "Drift",
    rater_tables.rater_model: "Own cut points",
    rater_tables.adjudication: "Doubtful items",
    model_tables.lean: "Lean",
    model_tables.lean_between_reads: "Lean between reads",
    model_tables.lean_between_raters: "Lean between raters",
    model_tables.variance: "Variance",
    model_tables.implied_agreement: "Implied agreement",
    model_tables.rater_prior: "Prior's influence",
    check_tables.model_comparison: "Models compared",
    check_tables.prior_sensitivity: "Other priors",
    agreement_tables.coefficients: "Coefficients",
    agreement_tables.classical_iccs: "Classical ICCs",
    agreement_tables.by_recoding: "By treatment",
    agreement_tables.by_occasion: "By read or visit",
    agreement_tables.pairs: "Pairs",
    agreement_tables.rereads: "Re-reads",
    agreement_tables.by_category: "By category",
    agreement_tables.consensus: "Against consensus",
    agreement_tables.spearman: "Correlations",
}
_CONTINUOUS = continuous_tables.BUILDERS | {agreement_tables.spearman: "Correlations"}
SHEET_NAMES = {build.__name__: name for build, name in (_BUILDERS | _CONTINUOUS).items()}


def tables_of(scale: ScaleResults) -> dict[str, Table]:
    """The tables that have something to show, each under its builder's name."""
    builders = _CONTINUOUS if scale.settings.type == "continuous" else _BUILDERS
    return {build.__name__: table for build in builders if (table := finished(build(scale)))}
