"""From the table of ratings to every table of classical agreement."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from raterflow.ratings.agreement import selection
from raterflow.ratings.agreement.comparisons import Comparisons, Layout
from raterflow.ratings.agreement.consensus import median_stages
from raterflow.ratings.agreement.distances import distances_of
from raterflow.ratings.agreement.rows import Rows
from raterflow.ratings.agreement.scores import Scores, starts_of
from raterflow.ratings.agreement.spearman import spearman
from raterflow.ratings.recode import KEEPS_BRIDGES, category_count, methods_for, recode
from raterflow.ratings.table import IDENTITY, ITEM
from raterflow.study.schema import Study

_IS_READER = pl.col("role") == "reader"
_UNEVEN = 10
"""The busiest reader's load, over the median, from which Conger's kappa gets a caution."""


def agreement_tables(table: pl.DataFrame, study: Study) -> dict[str, pl.DataFrame]:
    """Every table of `results.TABLES`, whatever the order of the rows of `table`."""
    table = table.sort(*IDENTITY[1:], "scale").with_columns(
        patient_number=pl.col("patient").rle_id(), item_number=pl.struct(ITEM).rle_id()
    )
    rows = Rows()
    for name, scale in study.ratings.scales.items():
        if scale.type != "continuous":
            _add_scale(rows, table, study, name)
    return rows.tables()


def recodings(ratings: pl.DataFrame, study: Study) -> list[str]:
    """The study's methods that give each rating a category; failing any, `expanded`."""
    methods = methods_for(ratings, study.ratings.methods)
    return [method for method in methods if method not in KEEPS_BRIDGES] or ["expanded"]


def _add_scale(rows: Rows, table: pl.DataFrame, study: Study, name: str) -> None:
    scale = study.ratings.scales[name]
    ratings, layout = _numbered(table.filter(pl.col("scale") == name))
    readers = ratings.filter(_IS_READER)
    named = "" not in layout.raters or study.ratings.unnamed_raters == "same"
    for text in _limits(readers, layout, named):
        rows.note(name, text)
    if readers.is_empty():
        return
    # A reference's bridges call for recodings that the readers' own coefficients may not need.
    of_readers, of_everyone = recodings(readers, study), recodings(ratings, study)
    for method in dict.fromkeys(of_readers + of_everyone):
        recoded = ratings if method in of_everyone else readers
        # Splitting each bridge in half is the mean over all tosses of the coin.
        recoded = recoded if method == "random" else recode(recoded, method, study.seed)
        everyone = Scores.of(recoded, category_count(method, len(scale.levels)), named)
        is_reader = recoded.select(_IS_READER).to_series().to_numpy()[everyone.rating]
        if not is_reader.any():
            rows.note(name, f"Every reader's rating is a bridge, so `{method}` leaves none.")
            continue
        scores = everyone if is_reader.all() else everyone.take(is_reader)
        labels, distances = _labels(scale.levels, method), distances_of(scale, method)
        compare = Comparisons(rows, name, method, layout, labels, distances, study.interval)
        if method in of_readers:
            compare.between_readers(scores)
            compare.within_readers(scores)
            if distances.ordered:
                _add_correlations(compare, scores, table, study)
        if method in of_everyone:
            compare.against_consensus(everyone, recoded["rater_number"].to_numpy())


def _numbered(ratings: pl.DataFrame) -> tuple[pl.DataFrame, Layout]:
    roles = ratings.select("rater", "role").unique().sort("rater")
    labels = {name: ratings[name].unique().sort().to_list() for name in ("rater", "visit", "read")}
    numbers = {
        f"{name}_number": pl.col(name).cast(pl.Enum(values)).to_physical()
        for name, values in labels.items()
    }
    return ratings.with_columns(**numbers), Layout(
        labels["rater"],
        roles["role"].to_list(),
        labels["visit"],
        labels["read"],
        labelled_reads=not (ratings.filter(_IS_READER)["repeat"] > 0).any(),
    )


def _labels(levels: tuple[str, ...], method: str) -> list[str]:
    if method != "expanded":
        return list(levels)
    return [
        f"{levels[position // 2]}–{levels[position // 2 + 1]}"
        if position % 2
        else levels[position // 2]
        for position in range(category_count(method, len(levels)))
    ]


def _limits(readers: pl.DataFrame, layout: Layout, named: bool) -> Iterator[str]:
    """What the design leaves out of the tables."""
    items = readers["item_number"].n_unique()
    cells = readers.n_unique(["item_number", "rater_number"]) if named else readers.height
    if readers.height == items:
        yield "No item has two ratings by readers, so their agreement cannot be estimated."
    elif cells == items:
        yield "No item was rated by two readers, so there are no inter-rater coefficients."
    elif not named:
        yield (
            "Raters are not named, so there are no pairs, and no coefficients that follow each "
            "rater: Cohen's and Conger's kappa, and the two-way ICCs."
        )
    if readers.height > cells and not layout.labelled_reads:
        yield (
            "Re-reads are not all labelled, so their order is unknown. The intra-rater Cohen's "
            "kappa counts each pair in both orders, and the intra-rater ICCs are one-way."
        )
    if readers["patient_number"].n_unique() == 1:
        yield "All items come from one patient, so the intervals say little or nothing."
    loads = readers["rater_number"].unique_counts().to_numpy()
    if len(loads) and loads.max() > _UNEVEN * np.median(loads):
        yield (
            "Some readers rated far more items than others. Conger's kappa counts every reader "
            "equally in its chance term, so prefer Fleiss's kappa or Krippendorff's alpha."
        )
    if not layout.small_panel:
        yield selection.LARGE_PANEL_NOTE
    for occasions, labels in (("visits", layout.visits), ("reads", layout.reads)):
        if len(labels) > selection.MOST_OCCASIONS:
            yield f"With more than {selection.MOST_OCCASIONS} {occasions}, none is given singly."


def _add_correlations(
    compare: Comparisons, readers: Scores, table: pl.DataFrame, study: Study
) -> None:
    """Each continuous score against this scale's median stage."""
    continuous = [
        name for name, scale in study.ratings.scales.items() if scale.type == "continuous"
    ]
    if not continuous:
        return
    stages = pl.DataFrame(
        {
            "item_number": readers.item[starts_of(readers.item)],
            "stage": median_stages(readers.cells()),
        },
        schema_overrides={"item_number": table.schema["item_number"]},
    )
    for name in continuous:
        scores = (
            table.filter(pl.col("scale") == name)
            .group_by("rater", "visit", "patient_number", "item_number", maintain_order=True)
            .agg(pl.col("value").median())
            .join(stages, on="item_number", maintain_order="left")
        )
        by_rater = sorted(scores.partition_by("rater", as_dict=True).items())
        items = np.array([own.height for _, own in by_rater], dtype=np.int64)
        for position in selection.busiest(items, len(items) <= selection.SMALL_PANEL):
            (rater,), own = by_rater[position]
            visits = own.partition_by("visit", as_dict=True)
            separately = 1 < len(visits) <= selection.MOST_OCCASIONS
            parts = {("",): own} | {
                key: visits[key] for key in sorted(visits) if separately and key[0]
            }
            for (visit,), part in parts.items():
                value, stage, patient = (
                    part[column].to_numpy() for column in ("value", "stage", "patient_number")
                )
                compare.rows.add(
                    "spearman",
                    [spearman(value, stage, patient, study.interval)],
                    f"{rater or 'the score'} with {compare.scale}",
                    scale=name,
                    visit=visit,
                    rater=rater,
                    versus_scale=compare.scale,
                    method=compare.method,
                )
