"""Whether the model fits, which model predicts better, and how much the priors matter."""

import polars as pl

from raterflow.report import wording
from raterflow.report.scale import ScaleResults
from raterflow.report.table import Row, Table, heading
from raterflow.report.wording import decimal, estimate, precise

MODELS = {"by_rater": wording.VARIANTS["by_rater"], "shared": wording.VARIANTS[""]}
IS_MISSED = ~pl.col("observed").is_between(pl.col("lower") - 1e-9, pl.col("upper") + 1e-9)


def predictions_of(scale: ScaleResults) -> pl.DataFrame:
    """Both variants' predictive checks, for one method."""
    frame = scale.tables["predictive_checks"]
    methods = frame["method"].unique(maintain_order=True).to_list()
    return frame.filter(
        method=methods[0] if methods and scale.headline not in methods else scale.headline
    )


def misses(scale: ScaleResults) -> list[tuple[str, int, int]]:
    """For each variant, how many observed values lie outside their intervals, and of how many."""
    tally = predictions_of(scale).group_by("variant").agg(IS_MISSED.sum(), pl.len())
    return tally.sort("variant").rows()


def model_comparison(scale: ScaleResults) -> Table:
    def name(model: str) -> str:
        return MODELS.get(model) or wording.method_name(model)

    rows = []
    for row in scale.rows("model_comparison").to_dicts():
        better = name(row["better"]) if row["better"] else "Cannot tell"
        cells = [name(row["model"]), name(row["versus"]), better]
        cells += [decimal(row["elpd_difference"], 1), decimal(row["se"], 1)]
        rows.append(Row([*cells, row["patients"], row["refitted"]]))
    return Table(
        "Which model predicts a new patient's ratings better",
        ["Model", "Against", "Better", "Difference", "SE", "Patients", "Refitted"],
        rows,
        "The difference is in expected log predictive density, leaving out one patient at a time, "
        "and positive where the first model is better. Patients for whom importance sampling fails "
        "are left out of a refit instead.",
        "model_comparison",
        labels=3,
    )


def sensitivities_of(scale: ScaleResults) -> pl.DataFrame:
    """The headline ICCs under other priors."""
    leads = filter(None, (scale.modelled(f"icc_{c}") for c in wording.COMPARISONS))
    frame = scale.rows("prior_sensitivity", method=scale.headline)
    parts = [frame.filter(quantity=lead["quantity"], raters=lead["raters"]) for lead in leads]
    return pl.concat([frame.clear(), *parts])


def prior_sensitivity(scale: ScaleResults) -> Table:
    rows = []
    for icc in sensitivities_of(scale).partition_by("quantity"):
        first = icc.row(0, named=True)
        rows.append(
            heading(f"{wording.icc_name(first)}: {estimate(scale.modelled(first['quantity']))}")
        )
        for prior in icc.partition_by("prior"):
            found = {row["change"]: row for row in prior.to_dicts()}
            cells = [prior["prior"][0]]
            for row in map(found.get, ("narrower", "wider")):
                cells += [estimate(row), precise(row["shift"] if row else None)]
            rows.append(Row(cells))
    return Table(
        "How much the headline ICCs depend on each prior",
        ["Prior", *["ICC", "Shift"] * 2],
        rows,
        f"Median ({scale.interval}) with one of the study's priors changed, and its shift.",
        "prior_sensitivity",
        ["", "Narrower", "Narrower", "Wider", "Wider"],
    )
