"""Whom to retrain, on what, and which items to look at again."""

from collections.abc import Sequence

import polars as pl

from raterflow.report import wording
from raterflow.report.scale import Record, ScaleResults
from raterflow.report.table import MAX_ROWS, Cell, Row, Table
from raterflow.report.wording import decimal, estimate, percent, span

TRAITS = {
    "severity": "Severity",
    "noise": "Noise",
    "repeatability": "Repeatability",
    "bridge_rate": "Bridge rate",
    "lean": "Lean",
}
_MEANINGS = {
    "severity": "Severity is the distance from the panel's mean, in SDs of the noise; higher means "
    "higher stages.",
    "noise": "Noise is 1 for a typical rater.",
    "repeatability": "Repeatability is the rater's own intra-rater ICC.",
}
MOST_DOUBTFUL = 10
_MOST_ACROSS = 5
_MOST_RATINGS = 90
"""Characters of an item's list of ratings."""
_STAR = "* Stands out, allowing for the number of comparisons."


def notable_raters(scale: ScaleResults, most: int) -> list[str]:
    """Everyone in natural order or, of too many, the standouts and the extremes by severity."""
    everyone = scale.rows("raters")["rater"].unique()
    if len(everyone) <= most:
        return wording.naturally(everyone)
    severities = scale.rows("raters", quantity="severity")
    named = pl.col("rater").is_in(scale.rows("raters", stands_out=True)["rater"].implode())
    # By the end of the interval that is nearer 0: a rater of few items is uncertain, not extreme.
    clear = pl.max_horizontal("lower", -pl.col("upper"))
    chosen = severities.sort(named, clear, descending=True, maintain_order=True).head(most)
    return chosen.sort("median", descending=True, maintain_order=True)["rater"].to_list()


def series(scale: ScaleResults, kind: str, most: int) -> dict[str, str]:
    """The labels of boundary_1, boundary_2 and so on: of too many, where raters differ most."""
    rows = scale.rows("raters").filter(pl.col("quantity").str.starts_with(f"{kind}_"))
    # Raters who missed a read compare different reads under one quantity.
    label = pl.when(pl.n_unique("label") == 1).then(pl.first("label"))
    spread = rows.group_by("quantity").agg(
        label.otherwise(pl.lit("a later read against the first")),
        pl.any("stands_out"),
        pl.col("median").abs().max(),
    )
    chosen = spread.sort("stands_out", "median", "quantity", descending=True).head(most)
    labels = dict(chosen.select("quantity", "label").rows())
    return {quantity: labels[quantity] for quantity in wording.naturally(labels)}


def profiles(scale: ScaleResults) -> Table:
    present = scale.rows("raters")["quantity"]
    note = " ".join(text for quantity, text in _MEANINGS.items() if quantity in present)
    return _by_rater(scale, "Each rater's profile", TRAITS, note)


def boundaries(scale: ScaleResults) -> Table:
    note = "Positive where the rater needs more than the others do to cross it, severity included."
    shown = series(scale, "boundary", _MOST_ACROSS)
    return _by_rater(scale, "Where each rater puts each boundary", shown, note)


def drift(scale: ScaleResults) -> Table:
    shown = {q: wording.opening(label) for q, label in series(scale, "drift", _MOST_ACROSS).items()}
    note = "Positive where the rater gave higher stages in the read that is named first."
    return _by_rater(scale, "Each rater's drift between reads", shown, note)


def _by_rater(scale: ScaleResults, title: str, columns: dict[str, str], note: str) -> Table:
    raters = notable_raters(scale, MAX_ROWS)
    frame = scale.rows("raters").filter(pl.col("quantity").is_in(list(columns)))
    everyone = frame["rater"].n_unique()
    frame = frame.filter(pl.col("rater").is_in(raters))
    cells = {(row["rater"], row["quantity"]): _trait(row) for row in frame.to_dicts()}
    notes = [f"Median ({scale.interval}).", note]
    notes += [_STAR] if frame["stands_out"].any() else []
    if everyone > len(raters):
        notes.append(f"Of {everyone:,} raters, those who stand out or are most extreme are shown.")
    rows = [Row([rater, *(cells.get((rater, q), "") for q in columns)]) for rater in raters]
    return Table(
        title, ["Rater", *columns.values()], rows if columns else [], " ".join(notes), "raters"
    )


def _trait(row: Record) -> str:
    show = percent if row["quantity"] == "bridge_rate" else decimal
    return f"{'* ' * row['stands_out']}{show(row['median'])} ({span(row, show)})"


def rater_model(scale: ScaleResults) -> Table:
    rows = []
    for row in scale.rows("rater_model").sort("quantity", "raters").to_dicts():
        if name := wording.icc_name(row):
            shared = scale.modelled(row["quantity"], row["method"], row["raters"])
            rows.append(Row([name, estimate(shared), estimate(row)]))
    return Table(
        "The ICCs when raters have their own cut points and noise",
        ["ICC", *wording.VARIANTS.values()],
        rows,
        f"Median ({scale.interval}). The headline is that of the shared model.",
        "rater_model",
    )


def adjudication(scale: ScaleResults) -> Table:
    everything = scale.tables["adjudication"]
    level = scale.settings.decision_level
    own_patient = everything.select((pl.col("patient") != pl.col("item")).any()).item()
    rows = []
    for row in everything.sort("rank").head(MOST_DOUBTFUL).to_dicts():
        ids: Sequence[Cell] = [row["patient"] if own_patient else "", row["visit"], row["item"]]
        likeliest = f"{row['likeliest']} ({percent(row['probability'])})"
        rows.append(Row([*ids, _cut(row["ratings"]), likeliest, percent(row["doubt"])]))
    doubt = (
        f"lies on the less likely side of the boundary below {level}"
        if level
        else "is not at its likeliest stage"
    )
    return Table(
        "The most doubtful items",
        ["Patient", "Visit", "Item", "Ratings", "Likeliest stage", "Doubt"],
        rows,
        f"The first {len(rows)} of {everything.height:,}. Doubt is the chance that an item "
        f"{doubt}.",
        "adjudication",
        labels=4,
    )


def _cut(text: str) -> str:
    return text if len(text) <= _MOST_RATINGS else text[:_MOST_RATINGS].rsplit(" ", 1)[0] + " …"
