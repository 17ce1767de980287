"""How often each reader gave each label: the paper's Table 1."""

from collections.abc import Iterator

import polars as pl

from raterflow.ratings.ordinal.order import natural_order
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.study.schema import Scale


def label_names(levels: tuple[str, ...]) -> list[str]:
    """Each stage and each bridge, in order."""
    return ["–".join(levels[n // 2 : (n + 1) // 2 + 1]) for n in range(2 * len(levels) - 1)]


def count_rows(readers: pl.DataFrame, name: str, scale: Scale) -> Iterator[Row]:
    tallies = readers.group_by("rater", "read", position=pl.col("low") + pl.col("high")).len()
    count = {(rater, read, position): n for rater, read, position, n in tallies.iter_rows()}
    slots = {(rater, read) for rater, read, _ in count}
    labels = list(enumerate(label_names(scale.levels)))[:: 1 if scale.type == "ordinal" else 2]
    for rater, read in sorted(slots, key=lambda slot: [natural_order(part) for part in slot]):
        for position, label in labels:
            yield {
                "scale": name,
                "rater": rater,
                "read": read,
                "position": position,
                "label": label,
                "bridge": position % 2 == 1,
                "count": count.get((rater, read, position), 0),
            }
