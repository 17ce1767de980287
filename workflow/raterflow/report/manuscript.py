"""Which tables a scale has, in the order of a paper."""

from raterflow.report import agreement_tables, model_tables
from raterflow.report.scale import ScaleResults
from raterflow.report.table import Table, finished

_BUILDERS = (
    model_tables.counts,
    model_tables.inter_icc,
    model_tables.intra_icc,
    model_tables.lean,
    model_tables.lean_between_reads,
    model_tables.lean_between_raters,
    model_tables.variance,
    model_tables.implied_agreement,
    model_tables.rater_prior,
    agreement_tables.coefficients,
    agreement_tables.classical_iccs,
    agreement_tables.by_recoding,
    agreement_tables.by_occasion,
    agreement_tables.pairs,
    agreement_tables.rereads,
    agreement_tables.by_category,
    agreement_tables.consensus,
    agreement_tables.spearman,
)


def tables_of(scale: ScaleResults) -> dict[str, Table]:
    """The tables that have something to show, each under its builder's name."""
    return {build.__name__: table for build in _BUILDERS if (table := finished(build(scale)))}
