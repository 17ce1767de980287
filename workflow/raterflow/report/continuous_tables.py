"""A continuous scale's tables, laid out for reading."""

import polars as pl

from raterflow.ratings.agreement.results import COEFFICIENTS
from raterflow.ratings.continuous.summary.choice import PARETO_LIMIT
from raterflow.report import wording
from raterflow.report.continuous_answer import LIMITS, Continuous, estimate, title
from raterflow.report.scale import Record, ScaleResults
from raterflow.report.table import Cell, Row, Table, heading

QUANTITIES = {
    "icc_inter": "Inter-rater ICC",
    "icc_intra": "Intra-rater ICC",
    "icc_intra_within": "Intra-rater ICC without severity",
    "ccc": "CCC",
    "ccc_total": "Total CCC",
    "ccc_inter": "Inter-CCC, of error-free readings",
    "ccc_intra": "Intra-CCC",
    "sem_inter": "SEM between raters",
    "reproducibility": "Reproducibility coefficient",
    "sem": "SEM",
    "sem_intra": "SEM within a rater",
    "repeatability": "Repeatability coefficient",
    "repeatability_relative": "Repeatability coefficient, over the mean",
    "wscv": "WSCV",
    "wscv_inter": "WSCV between raters",
    "bias": "Bias",
    "sd": "SD of differences",
    "lower_limit": "Lower limit",
    "upper_limit": "Upper limit",
}
CLASSICAL_METHODS = {
    "f": "F",
    "chi_square": "chi-square",
    "stabilised": "variance-stabilising",
    "delta": "delta method",
    "jackknife_z": "jackknife, Fisher's z",
    "jackknife": "jackknife",
    "bootstrap": "Lin's estimate, bootstrap",
    "moments": "moments, replicates as independent",
    "first_read": "first reads",
    "replicates": "replicates, as independent",
    "linked": "replicates, paired by read",
}
_MOST_COLUMNS = 4


def continuous_models(scale: ScaleResults) -> Table:
    """A column for each model while they are few, and otherwise a section for each."""
    models, rows = Continuous(scale).models, scale.rows("reliability", rater="").to_dicts()
    rows.sort(key=lambda row: list(QUANTITIES).index(row["quantity"]))
    both = {(row["quantity"], row["method"]) for row in rows if row["raters"] == "new"}
    both &= {(row["quantity"], row["method"]) for row in rows if row["raters"] == "these"}
    cells: dict[str, dict[str, str]] = {}
    for row in rows:
        is_split = any(quantity == row["quantity"] for quantity, _ in both)
        name = QUANTITIES[row["quantity"]] + f", {row['raters']} raters" * is_split
        cells.setdefault(name, {})[row["method"]] = estimate(row)
    if len(models) <= _MOST_COLUMNS:
        columns = [title(model) for model in models]
        body = [Row([name, *(own.get(m, "") for m in models)]) for name, own in cells.items()]
    else:
        columns, body = ["Estimate"], []
        for name, own in cells.items():
            body += [heading(name), *(Row([title(m), text]) for m, text in own.items())]
    note = f"Median ({scale.interval}). SEMs and coefficients are in the scale's own unit."
    return Table("Reliability by each model", ["Measure", *columns], body, note, "reliability")


def continuous_raters(scale: ScaleResults) -> Table:
    rows = scale.rows("reliability", method=Continuous(scale).for_ccc).filter(pl.col("rater") != "")
    cells = {(row["rater"], row["quantity"]): estimate(row) for row in rows.to_dicts()}
    shown = ("ccc_intra", "sem_intra", "repeatability", "wscv")
    return Table(
        "Each rater's repeatability",
        ["Rater", "Intra-CCC", "SEM", "Repeatability coefficient", "WSCV"],
        [
            Row([rater, *(cells.get((rater, quantity), "") for quantity in shown)])
            for rater in wording.naturally(rows["rater"])
        ],
        f"Median ({scale.interval}).",
        "reliability",
    )


def continuous_limits(scale: ScaleResults) -> Table:
    found = _differences(scale)
    note = (
        f"Estimate ({scale.interval}). The limits hold 95% of the differences between single "
        "readings."
    )
    if classical := [name for name, own in found.items() if "estimate" in own.get("sd", ())]:
        note += f" Classical estimates: {wording.listed(classical)}."
    return Table(
        "Bias and limits of agreement",
        ["Difference", *(QUANTITIES[quantity] for quantity in LIMITS)],
        [Row([name, *(estimate(own.get(q)) for q in LIMITS)]) for name, own in found.items()],
        note,
        "differences",
    )


def continuous_deviation(scale: ScaleResults) -> Table:
    tolerance = scale.settings.tolerance
    return Table(
        "How far apart two readings are",
        ["Difference", "Total deviation index", f"Within ±{tolerance:g}" if tolerance else ""],
        [
            Row([name, estimate(own.get("tdi")), estimate(own.get("coverage"))])
            for name, own in _differences(scale).items()
        ],
        f"Median ({scale.interval}). {wording.level(scale.settings.tdi)} of differences, in "
        "either direction, are smaller than the total deviation index.",
        "differences",
    )


def _differences(scale: ScaleResults) -> dict[str, dict[str, Record]]:
    results = Continuous(scale)
    return {
        " − ".join(pair) if pair[0] else "Any two readings": results.differences(*pair)
        for pair in results.pairs or [("", "")]
    }


def continuous_choice(scale: ScaleResults) -> Table:
    scores, p = scale.rows("model_choice").to_dicts(), scale.rows("predictive_p")
    rows = []
    for row in sorted(scores, key=lambda row: -row["elpd_loo"]):
        behind = f"{wording.decimal(row['elpd_difference'], 1)} ± {row['se']:.1f}"
        cells: list[Cell] = [title(row["method"]), behind if row["elpd_difference"] else "best"]
        cells += [row["unreliable"], *(wording.decimal(row[n], 1) for n in ("dic", "nu"))]
        for statistic in ("maximum", "widest_range"):
            own = p.filter(method=row["method"], statistic=statistic)["p"].to_list()
            cells.append(" to ".join(dict.fromkeys(f"{end(own):.2f}" for end in (min, max))))
        rows.append(Row(cells))
    return Table(
        "Which model fits best",
        [
            "Model",
            "Left-out score",
            "Unreliable",
            "DIC",
            "Tails (df)",
            "p, maxima",
            "p, widest gap",
        ],
        rows,
        "The left-out score is the log density of each patient's (or item's) readings given the "
        "others', less the best model's (± SE); within two SEs, there is little to choose. "
        f"Unreliable counts those with a Pareto k over {PARETO_LIMIT}. A lower DIC is better. A "
        "predictive p near 0 or 1 means that the model misses raters' highest values, or the "
        "widest gap within an item.",
        "model_choice",
    )


def continuous_outliers(scale: ScaleResults) -> Table:
    rows = [
        Row(
            [row["patient"] if row["patient"] != row["item"] else "", row["visit"], row["item"]]
            + [f"{row[end]:.6g}".replace("-", "−") for end in ("lowest", "highest")]
            + [wording.decimal(row["robust_sds"], 1)]
        )
        for row in scale.tables["outlying_readings"].to_dicts()
    ]
    return Table(
        "Items whose readings lie far apart",
        ["Patient", "Visit", "Item", "Lowest", "Highest", "Robust SDs"],
        rows,
        "Check these against their source. Every model keeps them.",
        "outlying_readings",
        labels=3,
    )


def continuous_classical(scale: ScaleResults) -> Table:
    """The readers together, and each pair's CCC."""
    rows = scale.rows("classical").filter(
        (pl.col("rater") == "") | pl.col("method").is_in(["jackknife_z", "bootstrap"])
    )
    note = "The CCCs take the items that all their raters read, and Lin's takes first reads. "
    note += "Jackknife estimates are corrected for bias."
    return _classical(scale, "Classical estimates", rows, note)


def continuous_classical_raters(scale: ScaleResults) -> Table:
    rows = scale.rows("classical", versus="").filter(
        pl.col("rater") != "", pl.col("quantity") != "repeatability_relative"
    )
    return _classical(scale, "Classical repeatability of each rater", rows, "")


def continuous_classical_limits(scale: ScaleResults) -> Table:
    rows = []
    limits = scale.rows("classical").filter(pl.col("quantity").is_in(LIMITS))
    for pair in limits.partition_by("rater", "versus"):
        rows.append(heading(" − ".join(pair.select("rater", "versus").row(0))))
        for own in pair.partition_by("method"):
            found = {row["quantity"]: estimate(row) for row in own.to_dicts()}
            name = CLASSICAL_METHODS[own["method"][0]].capitalize()
            rows.append(Row([name, *(found.get(quantity, "") for quantity in LIMITS)]))
    return Table(
        "Bland and Altman's limits of agreement",
        ["From", *(QUANTITIES[quantity] for quantity in LIMITS)],
        rows,
        f"Estimate ({scale.interval}). The limits lie 1.96 SDs from the bias.",
        "classical",
    )


def _classical(scale: ScaleResults, name: str, estimates: pl.DataFrame, note: str) -> Table:
    rows: list[Row] = []
    for part in estimates.partition_by("rater", "versus"):
        whose = " and ".join(filter(None, part.select("rater", "versus").row(0)))
        rows += [heading(whose or "All readers"), *map(_classical_row, part.to_dicts())]
    columns = ["Measure", "Method", "Estimate", "Items"]
    return Table(name, columns, rows, f"Estimate ({scale.interval}). {note}", "classical", labels=2)


def _classical_row(row: Record) -> Row:
    name = (COEFFICIENTS | QUANTITIES)[row["quantity"]]
    return Row([name, CLASSICAL_METHODS[row["method"]], estimate(row), row["n"]])


BUILDERS = {
    continuous_models: "ICC, CCC and WSCV",
    continuous_limits: "Limits of agreement",
    continuous_deviation: "Total deviation",
    continuous_raters: "Repeatability",
    continuous_outliers: "Outlying items",
    continuous_choice: "Model choice",
    continuous_classical: "Classical estimates",
    continuous_classical_limits: "Classical limits",
    continuous_classical_raters: "Classical repeatability",
}
