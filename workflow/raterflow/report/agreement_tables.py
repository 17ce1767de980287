"""One scale's classical coefficients, laid out for reading."""

from collections.abc import Sequence

import polars as pl

from raterflow.ratings.agreement.results import COEFFICIENTS
from raterflow.ratings.recode import PLAIN
from raterflow.report import wording
from raterflow.report.model_tables import read_name
from raterflow.report.scale import Record, ScaleResults, in_natural_order
from raterflow.report.table import MAX_ROWS, Cell, Row, Table, heading
from raterflow.report.wording import COMPARISONS, estimate, method_name

_WEIGHTS = {"none": "Unweighted", "linear": "Linear weights", "quadratic": "Quadratic weights"}
_BOTH_COMPARISONS = ["", *(name for name in COMPARISONS.values() for _ in range(2))]


def _note(scale: ScaleResults, text: str = "") -> str:
    bridges = scale.bridge_taken_as and f"A bridge is taken as {scale.bridge_taken_as}."
    return " ".join(filter(None, [f"Estimate ({scale.interval}).", bridges, text]))


def coefficients(scale: ScaleResults) -> Table:
    names = {key: name for key, name in COEFFICIENTS.items() if not key.startswith("icc")}
    rows = []
    for comparison, title in COMPARISONS.items():
        rows.append(heading(title))
        for key, name in names.items():
            found = (scale.observed(comparison, key, weights=weights) for weights in _WEIGHTS)
            rows.append(Row([name, *map(estimate, found)]))
    columns = ["Coefficient", *_WEIGHTS.values()]
    return Table("Agreement of all raters", columns, rows, _note(scale), "agreement")


def classical_iccs(scale: ScaleResults) -> Table:
    wanted = [(name, key, "none") for key, name in COEFFICIENTS.items() if key.startswith("icc")]
    for metric in ("ordinal", "ratio"):
        wanted.append((f"{COEFFICIENTS['krippendorff']}, {metric}", "krippendorff", metric))
    return Table(
        "Classical ICCs and further alphas",
        ["Coefficient", *COMPARISONS.values()],
        [
            Row([name, *(estimate(scale.observed(c, key, weights=weights)) for c in COMPARISONS)])
            for name, key, weights in wanted
        ],
        _note(scale, "The ICCs are Shrout and Fleiss's, on the scores as observed."),
        "agreement",
    )


def _agreement_and_kappa(scale: ScaleResults, **keys: str) -> list[Cell]:
    return [
        estimate(row)
        for comparison in COMPARISONS
        for row in (scale.observed(comparison, "raw", **keys), scale.kappa(comparison, **keys))
    ]


def by_recoding(scale: ScaleResults) -> Table | None:
    methods = scale.methods_in("agreement")
    if len(methods) < 2:
        return None
    note = f"Estimate ({scale.interval})."
    if "expanded" in methods:
        note += " “Expanded” has more categories, so fewer exact matches."
    if "random" in methods:
        note += " Here “random” counts a bridge as half of each stage."
    if "consensus" in methods:
        note += " “Consensus” moves bridges toward the other raters, which flatters agreement."
    return Table(
        "Agreement by treatment of bridges",
        ["Method", *["Same rating", scale.kappa_name] * 2],
        [Row([method_name(m), *_agreement_and_kappa(scale, method=m)]) for m in methods],
        note,
        "agreement",
        _BOTH_COMPARISONS,
    )


def by_occasion(scale: ScaleResults) -> Table:
    frame = scale.tables["agreement"].filter(method=scale.recoding, rater="")
    reads, visits = (wording.naturally(filter(None, frame[key])) for key in ("read", "visit"))
    rows = [Row([read_name(read), *_agreement_and_kappa(scale, read=read)]) for read in reads]
    rows += [Row([f"Visit: {name}", *_agreement_and_kappa(scale, visit=name)]) for name in visits]
    return Table(
        "Agreement at each " + wording.listed(["read"] * bool(reads) + ["visit"] * bool(visits)),
        ["Occasion", *["Same rating", scale.kappa_name] * 2],
        rows,
        _note(scale),
        "agreement",
        _BOTH_COMPARISONS,
    )


def pairs_of(scale: ScaleResults, comparison: str) -> pl.DataFrame:
    frame = scale.rows("agreement", method=scale.recoding, comparison=comparison, read="")
    return frame.filter(pl.col("rater") != "")


def pairs(scale: ScaleResults) -> Table:
    keys = {"rater": "Rater", "versus": "With"}
    return _by_rater(scale, "Each pair of raters", pairs_of(scale, "inter"), keys, "agreement")


def rereads(scale: ScaleResults) -> Table:
    title = "Each rater against their own re-read"
    return _by_rater(scale, title, pairs_of(scale, "intra"), {"rater": "Rater"}, "agreement")


def consensus(scale: ScaleResults) -> Table:
    frame = scale.rows("consensus_agreement", method=scale.recoding)
    if frame.filter(pl.col("role") != "reader").is_empty():
        frame = frame.with_columns(role=pl.lit(""))
    return _by_rater(
        scale,
        "Each rater against the consensus of the other readers",
        frame,
        {"rater": "Rater", "role": "Role"},
        "consensus_agreement",
    )


def _by_rater(
    scale: ScaleResults, title: str, frame: pl.DataFrame, keys: dict[str, str], source: str
) -> Table:
    """One row a rater or pair. Of too many, those that rest on the most items come first."""
    wanted = {
        "Same rating": ("raw", "none"),
        "Within one": ("within_one", "none"),
        "Kappa": ("cohen", "none"),
        scale.kappa_name: ("cohen", scale.weights),
    }
    who = in_natural_order(frame.group_by(*keys).agg(pl.max("n")), keys)
    note = ""
    if who.height > MAX_ROWS:
        note = f"Of {who.height:,} rows, those with the most items are shown."
        who = who.sort("n", descending=True, maintain_order=True)
    if "role" in keys:
        note = f"“All readers” counts an item once for each of its readers. {note}".strip()
        who = who.sort(pl.col("role") == "reader", pl.col("rater") != "", maintain_order=True)
    who = who.head(MAX_ROWS)
    found = _index(frame.join(who, on=list(keys), how="semi"), [*keys, "coefficient", "weights"])
    rows = []
    for *names, items in who.iter_rows():
        values = [estimate(found.get((*names, *key))) for key in wanted.values()]
        cells = [names[0] or "All readers", *names[1:], items, *values]
        rows.append(Row(cells, "body" if names[0] else "total"))
    columns = [*keys.values(), "Items", *wanted]
    return Table(title, columns, rows, _note(scale, note), source, labels=len(keys))


def _index(frame: pl.DataFrame, keys: Sequence[str]) -> dict[tuple[object, ...], Record]:
    return {tuple(row[key] for key in keys): row for row in frame.to_dicts()}


def by_category(scale: ScaleResults) -> Table:
    frame = scale.rows("category_agreement", method=scale.recoding).sort("position")
    found = _index(frame, ["label", "comparison", "coefficient"])
    wanted = [(comparison, name) for comparison in COMPARISONS for name in ("specific", "fleiss")]
    return Table(
        "Agreement on each category",
        ["Category", *["Repeated", "Kappa"] * 2],
        [
            Row([label, *(estimate(found.get((label, *key))) for key in wanted)])
            for label in frame["label"].unique(maintain_order=True)
        ],
        _note(
            scale,
            "“Repeated” is how often a second rating gives the category when one has. Kappa is "
            "for the category against all others.",
        ),
        "category_agreement",
        _BOTH_COMPARISONS,
    )


def spearman(scale: ScaleResults) -> Table:
    frame = in_natural_order(scale.rows("spearman"), ["rater", "versus_scale"])
    rows = []
    for row in frame.to_dicts():
        method = "" if row["method"] == PLAIN else method_name(row["method"])
        rows.append(Row([row["rater"], row["versus_scale"], method, row["n"], estimate(row)]))
    return Table(
        "Correlation with the readers' consensus stage",
        ["Scored by", "Stage of", "Bridges", "Items", "Spearman's correlation"],
        rows,
        f"Estimate ({scale.interval}).",
        "spearman",
        labels=3,
    )
