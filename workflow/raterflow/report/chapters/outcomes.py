"""Features against times to events."""

from collections.abc import Iterator

import polars as pl

from raterflow.outcomes.combining import FEWEST_FOR_NULL_SHARE
from raterflow.report import wording
from raterflow.report.chapters.chapter import (
    Block,
    Chapter,
    Tables,
    folded,
    notes,
    p_is,
    p_value,
    sentences,
    shown,
)
from raterflow.report.scale import Record
from raterflow.report.table import Row, Table, heading
from raterflow.report.wording import counted, decimal, precise, span
from raterflow.study.schema import Study

FALSE_DISCOVERY_RATE = 0.05
MOST_FINDINGS = 6
MOST_CLUSTERS = 15


def chapter(tables: Tables, study: Study) -> Chapter:
    section = study.outcomes
    assert section
    interval = f"{wording.level(study.interval)} interval"
    verdicts, findings = [], []
    blocks = [
        notes(tables["outcome_notes"].filter(endpoint="")["text"]),
        Block("figures", "dendrogram"),
    ]
    for number, name in enumerate(section.endpoints, 1):
        fits, clusters, contests, said = (
            tables[table].filter(endpoint=name)
            for table in ("outcomes", "outcome_clusters", "outcome_contests", "outcome_notes")
        )
        verdicts.append(_verdict(name, clusters))
        findings += [(name, text) for text in _findings(fits, clusters, contests)]
        blocks += [
            Block("heading", wording.opening(name)),
            notes(said["text"]),
            shown(_clusters(clusters, fits, name, interval)),
            folded(_features(fits, name, interval)),
            shown(_contests(contests, name, interval)),
            Block("figures", f"survival-{number}"),
        ]
    findings = findings[:MOST_FINDINGS]
    if not section.features:
        advice = "Every column of numbers was taken as a feature. Check that none is an outcome."
        findings.append(("Features", advice))
    methods = sentences(
        "After Taylor-Weiner et al. (2021), each feature was related to each endpoint by a Cox "
        "model (Efron's ties), among the patients who had it, and tested by the likelihood ratio.",
        "Hazard ratios are for one standard deviation. Proportional hazards were checked by a "
        "score test against Kaplan-Meier time. Intervals for Harrell's c-index, and for paired "
        "differences in it, came from the infinitesimal jackknife.",
        "Features were clustered by Ward's method on one minus the absolute Spearman correlation,",
        f"into at most {section.clusters} clusters." if section.clusters else "cut at the elbow.",
        "Each test was referred to F(1, events − 1).",
        "P-values were combined within clusters by empirical Brown's method, with signs aligned, "
        "and clusters were given Storey's q-values, taking the null share as 1 for fewer than "
        f"{FEWEST_FOR_NULL_SHARE} clusters. Tertiles were compared by the log-rank test.",
    )
    return Chapter(
        "outcomes",
        "Clinical outcomes",
        sentences(*verdicts),
        findings,
        blocks,
        methods,
    )


def _verdict(name: str, clusters: pl.DataFrame) -> str:
    if clusters.is_empty():
        return f"No feature could be modelled against {name}."
    found = clusters.filter(pl.col("q") < FALSE_DISCOVERY_RATE).height
    verb = "predicts" if found < 2 else "predict"
    of_all = f"{found or 'None'} of {counted(clusters.height, 'cluster')}"
    return f"{of_all} of features {verb} {name}, at q < {FALSE_DISCOVERY_RATE}."


def _hazard_ratio(fit: Record) -> str:
    def show(ratio: float) -> str:
        return "<0.01" if ratio < 0.005 else ">1,000" if ratio > 1000 else decimal(ratio)

    return "" if fit["reason"] else f"{show(fit['hazard_ratio'])} ({span(fit, show)})"


def _c_index(row: Record, point: str = "c_index", prefix: str = "c_") -> str:
    return "" if row[point] is None else f"{decimal(row[point])} ({span(row, prefix=prefix)})"


def _findings(fits: pl.DataFrame, clusters: pl.DataFrame, contests: pl.DataFrame) -> Iterator[str]:
    for cluster in clusters.filter(pl.col("q") < FALSE_DISCOVERY_RATE).head(1).to_dicts():
        fit = fits.filter(feature=cluster["leading"]).row(0, named=True)
        yield sentences(
            f"The strongest cluster is led by {fit['feature']}, with a c-index of {_c_index(fit)}.",
            not fit["reason"] and f"Its hazard ratio for one SD is {_hazard_ratio(fit)}.",
            (fit["p_proportional"] or 1) < 0.05
            and f"That ratio changes with time ({p_is(fit['p_proportional'])}), and is an average.",
        )
    for row in contests.to_dicts():
        yield (
            f"On {row['contest']}, the model's c-index is {decimal(row['model'])} and the readers' "
            f"{decimal(row['readers'])}: a difference of {precise(row['difference'])} "
            f"({span(row, precise)})."
        )


def _clusters(clusters: pl.DataFrame, fits: pl.DataFrame, name: str, interval: str) -> Table:
    rows = []
    for cluster in clusters.head(MOST_CLUSTERS).to_dicts():
        fit = fits.filter(feature=cluster["leading"]).row(0, named=True)
        cells = [str(cluster["cluster"]), fit["feature"], cluster["features"]]
        cells += [p_value(cluster["p"]), p_value(cluster["q"]), _hazard_ratio(fit), _c_index(fit)]
        rows.append(Row(cells))
    return Table(
        f"Clusters of features against {name}",
        ["Cluster", "Led by", "Features", "p", "q", "Hazard ratio", "C-index"],
        rows,
        sentences(
            clusters.height > MOST_CLUSTERS and f"The first {MOST_CLUSTERS} of {clusters.height}.",
            f"The hazard ratio, for one SD, and the c-index ({interval}) are those of the feature "
            "with the smallest p. Being chosen for that flatters them. A small q says that some "
            "of a cluster's features predict the outcome, not that all do.",
        ),
        "outcome_clusters",
        labels=2,
    )


def _features(fits: pl.DataFrame, name: str, interval: str) -> Table:
    rows = []
    for (reason,), own in fits.group_by("reason", maintain_order=True):
        rows += [heading(f"No hazard ratio: {reason}")] if reason else []
        rows += [
            Row(
                [fit["feature"], fit["patients"], fit["events"], _hazard_ratio(fit), _c_index(fit)]
                + [p_value(fit[p]) for p in ("p", "p_proportional")]
            )
            for fit in own.to_dicts()
        ]
    return Table(
        f"Each feature against {name}",
        ["Feature", "Patients", "Events", "Hazard ratio", "C-index", "p", "p, proportional"],
        rows,
        f"Estimate ({interval}). A small last p says that the hazard ratio changes with time.",
        "outcomes",
    )


def _contests(contests: pl.DataFrame, name: str, interval: str) -> Table:
    rows = [
        Row(
            [row["contest"], row["patients"], row["events"]]
            + [_c_index(row, side, f"{side}_") for side in ("model", "readers")]
            + [f"{precise(row['difference'])} ({span(row, precise)})"]
        )
        for row in contests.to_dicts()
    ]
    return Table(
        f"C-index for {name}: the model against the readers",
        ["Feature", "Patients", "Events", "Model", "Readers", "Difference"],
        rows,
        f"Estimate ({interval}), on the patients who have both. The difference is paired.",
        "outcome_contests",
    )
