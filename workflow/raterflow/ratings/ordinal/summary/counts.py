"""How often each reader gave each label: the paper's Table 1."""

from collections.abc import Iterator

import polars as pl

from raterflow.ratings.ordinal.plan import natural_order
from raterflow.ratings.ordinal.summary.posterior import Row


def count_rows(
    readers: pl.DataFrame, name: str, levels: tuple[str, ...], ordinal: bool
) -> Iterator[Row]:
    tallies = readers.group_by("rater", "read", position=pl.col("low") + pl.col("high")).len()
    count = {(rater, read, position): n for rater, read, position, n in tallies.iter_rows()}
    slots = {(rater, read) for rater, read, _ in count}
    for rater, read in sorted(slots, key=lambda slot: [natural_order(part) for part in slot]):
        for position in range(0, 2 * len(levels) - 1, 1 if ordinal else 2):
            yield {
                "scale": name,
                "rater": rater,
                "read": read,
                "position": position,
                "label": "–".join(levels[position // 2 : (position + 1) // 2 + 1]),
                "bridge": position % 2 == 1,
                "count": count.get((rater, read, position), 0),
            }
