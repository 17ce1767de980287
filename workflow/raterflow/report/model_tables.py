"""One scale's counts and latent-model results, laid out as in Levy et al."""

import polars as pl

from raterflow.ratings.recode import PLAIN
from raterflow.report import wording
from raterflow.report.scale import MIXTURES, Record, ScaleResults, in_natural_order
from raterflow.report.table import MAX_ROWS, Cell, Row, Table, heading
from raterflow.report.wording import decimal, estimate, method_name, percent, precise, span

_MAX_LABELS_ACROSS = 21


def counts(scale: ScaleResults) -> Table | None:
    frame = in_natural_order(scale.rows("counts"), ["read", "rater"])
    if frame.is_empty():
        return None
    if frame.filter("bridge")["count"].sum() == 0:
        frame = frame.filter(~pl.col("bridge"))
    labels = frame.group_by("bridge", "position", "label").agg(pl.sum("count"))
    labels = labels.sort("bridge", "position")
    reads = frame.partition_by("read", as_dict=True)
    each_rater = frame.n_unique(["read", "rater"]) + 2 * len(reads) < MAX_ROWS
    # A large panel's totals need wider columns than one rater's counts.
    if labels.height > (_MAX_LABELS_ACROSS if each_rater else _MAX_LABELS_ACROSS // 2):
        totals = labels.sort("position").select("label", "count").rows()
        return Table("Ratings given", ["Rating", "Count"], list(map(Row, totals)), source="counts")

    columns, groups = ["Rater"], [""]
    for (bridge,), part in labels.group_by("bridge", maintain_order=True):
        columns += [*part["label"], "Total"]
        group = "Bridges" if bridge else "Stages" if scale.settings.type == "ordinal" else "Levels"
        groups += [group] * (part.height + 1)

    rows: list[Row] = []
    for (read,), part in reads.items():
        raters = part.filter(pl.col("rater") != "")
        if not each_rater:
            rows += [Row([read_name(read), *_tally(part)])] if 1 < len(reads) < MAX_ROWS else []
            continue
        rows += [heading(read_name(read))] if len(reads) > 1 else []
        rows += [Row([own["rater"][0], *_tally(own)]) for own in raters.partition_by("rater")]
        rows += [Row(["Total", *_tally(part)], "total")] if len(reads) > 1 else []
    rows.append(Row(["All ratings", *_tally(frame)], "total"))
    note = "" if each_rater else "There are too many raters and reads to list each."
    return Table("Ratings given", columns, rows, note, "counts", groups)


def _tally(frame: pl.DataFrame) -> list[Cell]:
    sums = frame.group_by("bridge", "position").agg(pl.sum("count")).sort("bridge", "position")
    return [n for part in sums.partition_by("bridge") for n in (*part["count"], sum(part["count"]))]


def read_name(read: str) -> str:
    """A bare number or letter needs the word; a label such as "Test 1" reads well alone."""
    return f"Read {read}" if len(read) <= 2 else read


def inter_icc(scale: ScaleResults) -> Table:
    return _icc(scale, "icc_inter", "Inter-rater ICC")


def intra_icc(scale: ScaleResults) -> Table:
    return _icc(scale, "icc_intra", "Intra-rater ICC")


def _icc(scale: ScaleResults, quantity: str, title: str) -> Table:
    methods = scale.methods_in("diagnostics")
    reference = next((method for method in methods if method in MIXTURES), scale.headline)
    sections = [(name, quantity, raters) for raters, name in wording.RATERS.items()]
    if quantity == "icc_intra":
        sections.append(("Without differences in severity", "icc_intra_within", ""))
    plain = methods == [PLAIN]
    rows: list[Row] = []
    for name, shown, raters in sections:
        found = {
            row["method"]: row
            for row in scale.rows("reliability", quantity=shown, raters=raters, rater="").to_dicts()
        }
        if not found:
            continue
        compared = scale.rows("method_comparison", quantity=shown, raters=raters, method=reference)
        greater = dict(compared.select("versus", "probability_greater").rows())
        rows += [] if plain else [heading(name)]
        for method in methods:
            if method not in found:
                continue
            row = found[method]
            cells = [name if plain else method_name(method), precise(row["median"])]
            cells += [precise(row["mean"]), span(row, precise), precise(row["width"])]
            cells += [wording.probability(greater[method]) if method in greater else ""]
            leads = row == scale.modelled(quantity)
            rows.append(Row(cells, "headline" if leads else "body"))
    rival = reference
    notes = ["On the latent scale."]
    if len(scale.methods_in("reliability")) > 1:
        title += ", by treatment of bridges"
        if reference in scale.methods_in("reliability"):
            notes.append(
                f"The last column is the probability that the ICC under “{rival}” is greater than "
                "the row's. It compares separate fits to the same data, and is not a test."
            )
    if "consensus" in methods:
        notes.append("“Consensus” moves bridges toward the other raters, which flatters agreement.")
    if quantity == "icc_intra" and scale.modelled("icc_intra_within"):
        notes.append(
            "This ICC rises when raters differ in severity, so the last rows leave that out."
        )
    if failed := [m for m in methods if m not in scale.methods_in("reliability")]:
        notes.append(f"Did not converge, and not shown: {wording.listed(failed)}.")
    columns = ["For" if plain else "Method", "Median", "Mean", scale.interval, "Width"]
    columns.append(f"P({rival} greater)")
    return Table(title, columns, rows, " ".join(notes), "reliability")


def implied_agreement(scale: ScaleResults) -> Table:
    quantities = [f"{q}_{c}" for c in wording.COMPARISONS for q in ("agreement", "kappa_quadratic")]
    return Table(
        "Agreement that the model implies",
        ["Method", *["Same category", "Quadratic kappa"] * 2],
        [
            Row([method_name(method), *(estimate(scale.modelled(q, method)) for q in quantities)])
            for method in scale.methods_in("reliability")
        ],
        f"Median ({scale.interval}), on each method's own categories. For a mixture these are the "
        "stages that raters had in mind, so they are not the agreement on ratings as written.",
        "reliability",
        ["", *(name for name in wording.COMPARISONS.values() for _ in range(2))],
    )


def lean_method(scale: ScaleResults) -> str:
    """The default mixture if it was fitted: the published one is biased for p."""
    present = scale.methods_in("bridge_preference")
    return next((method for method in MIXTURES if method in present), "")


def lean(scale: ScaleResults) -> Table:
    methods = scale.methods_in("bridge_preference")
    rows = []
    for method in methods:
        frame = in_natural_order(scale.rows("bridge_preference", method=method), ["rater", "read"])
        if frame.height > MAX_ROWS:
            frame = frame.sort("bridges", descending=True, maintain_order=True)
        rows += [heading(method_name(method))] if len(methods) > 1 else []
        for row in frame.to_dicts():
            share = share_of(row, "share_mean")
            cells = [row["rater"], row["read"], row["bridges"], decimal(row["mean"]), span(row)]
            rows.append(Row([*cells, decimal(row["upper"] - row["lower"]), _pd(row), share]))
    return Table(
        "Each rater's lean, p",
        ["Rater", "Read", "Bridges", "Mean", scale.interval, "Width", "pd", "Meant the lower"],
        rows,
        "pd is the probability that p lies on its more likely side of 0.5: from 0.5 (no evidence "
        "of a lean) to 1. Levy et al. print 1 − pd. The last column is the share of the rater's "
        "bridges that meant the lower stage. A read without bridges has no p.",
        "bridge_preference",
        labels=2,
    )


def lean_between_reads(scale: ScaleResults) -> Table:
    frame = _contrasts(scale).filter(pl.col("rater") == pl.col("versus_rater"))
    keys = {"rater": "Rater", "read": "Read", "versus_read": "Minus read"}
    return _contrast_table(scale, "Change in lean between reads", frame, keys)


def lean_between_raters(scale: ScaleResults) -> Table:
    frame = _contrasts(scale).filter(pl.col("rater") != pl.col("versus_rater"))
    keys = {"read": "Read", "rater": "Rater", "versus_rater": "Minus rater"}
    return _contrast_table(scale, "Differences in lean between raters", frame, keys)


def _contrasts(scale: ScaleResults) -> pl.DataFrame:
    return scale.rows("bridge_contrasts", method=lean_method(scale))


def _contrast_table(
    scale: ScaleResults, title: str, frame: pl.DataFrame, keys: dict[str, str]
) -> Table:
    frame = in_natural_order(frame, keys)
    if frame.height > MAX_ROWS:
        frame = frame.sort("pd", descending=True, maintain_order=True)
    return Table(
        title,
        [*keys.values(), "Mean difference", scale.interval, "pd"],
        [
            Row([*(row[key] for key in keys), decimal(row["mean"]), span(row), _pd(row)])
            for row in frame.to_dicts()
        ],
        f"Method: {method_name(lean_method(scale)).lower()}. pd is the probability that the "
        "difference has its more likely sign. Among many, some have a high pd by chance.",
        "bridge_contrasts",
        labels=len(keys),
    )


def share_of(row: Record, point: str = "share") -> str:
    return f"{percent(row[point])} ({span(row, percent, 'share_')})"


def clear_leans(scale: ScaleResults) -> dict[str, list[str]]:
    """Who leans to the lower stage and who to the higher, by an interval that excludes 0.5."""
    frame = in_natural_order(
        scale.rows("bridge_preference", method=lean_method(scale)), ["rater", "read"]
    )
    sides = {"lower": pl.col("lower") > 0.5, "higher": pl.col("upper") < 0.5}
    return {
        side: [
            (rater or "the raters") + (f" ({read_name(read)})" if read else "")
            for rater, read in frame.filter(leans).select("rater", "read").rows()
        ]
        for side, leans in sides.items()
    }


def _pd(row: Record) -> str:
    return wording.probability(row["pd"])


def components_of(scale: ScaleResults) -> list[Record]:
    rows = scale.rows("variance_components", method=scale.headline).to_dicts()
    found = {row["component"]: row for row in rows}
    return [found[name] for name in wording.COMPONENTS if name in found]


def variance(scale: ScaleResults) -> Table:
    rows = []
    for row in components_of(scale):
        name = row["component"]
        label = wording.COMPONENTS[name]
        label = f"of which {label.lower()}" if name in ("patient", "item") else label
        size = "1 (fixed)" if name == "residual" else estimate(row)
        rows.append(Row([label, size, share_of(row)]))
    return Table(
        "Variance components",
        ["Source", "Variance", "Share of the total"],
        rows,
        f"Median ({scale.interval}) on the latent scale. Method: "
        f"{method_name(scale.headline).lower()}.",
        "variance_components",
    )


def rater_prior(scale: ScaleResults) -> Table:
    frame = scale.rows("rater_prior", method=scale.headline, quantity="icc_inter")
    found = {(row["prior_scale"], row["raters"]): row for row in frame.to_dicts()}
    return Table(
        "How much the inter-rater ICC depends on the prior",
        ["Prior scale of the SD between raters", *wording.RATERS.values()],
        [
            Row([f"{prior:g}", *(estimate(found.get((prior, who))) for who in wording.RATERS)])
            for prior in frame["prior_scale"].unique(maintain_order=True)
        ],
        f"Median ({scale.interval}). The first row is this study's prior. The narrower ones "
        "expect raters to be more alike.",
        "rater_prior",
    )
