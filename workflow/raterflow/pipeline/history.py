"""Remember the last two different runs, and compare a run with the one before it."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from raterflow import files
from raterflow.pipeline.changes import Changes, DataChange, Estimate, HeadlineChange
from raterflow.pipeline.frames import read_frame
from raterflow.pipeline.layout import Output
from raterflow.pipeline.provenance import FORMAT_VERSION, Provenance
from raterflow.ratings.recode import PLAIN
from raterflow.ratings.table import IDENTITY, ITEM
from raterflow.study.schema import Study

Headlines = dict[tuple[str, str, str], Estimate]
_WHO = [name for name in IDENTITY if name != "repeat"]


@dataclass(frozen=True)
class Snapshot:
    ratings: pl.DataFrame
    """Each rating's ids, and its score as text: a level's position moves when levels are added."""
    headlines: Headlines
    provenance: Provenance

    @classmethod
    def of(
        cls,
        ratings: pl.DataFrame,
        reliability: pl.DataFrame | None,
        study: Study,
        provenance: Provenance,
        others: Iterable[dict[str, Any]] = (),
    ) -> "Snapshot":
        levels = {
            f"{name}\x1f{position}": level
            for name, scale in study.ratings.scales.items()
            for position, level in enumerate(scale.levels)
        }
        ends = [
            pl.concat_str("scale", end, separator="\x1f").replace(levels) for end in ("low", "high")
        ]
        score = pl.concat_str(*ends, "value", separator="\x1f", ignore_nulls=True)
        headlines: Headlines = {}
        for row in (*([] if reliability is None else _icc_rows(reliability, study)), *others):
            if (row["scale"], row["quantity"], "new") not in headlines:
                estimate = Estimate(row["method"], row["median"], row["lower"], row["upper"])
                headlines[row["scale"], row["quantity"], row["raters"]] = estimate
        return cls(ratings.select(*_WHO, score=score), headlines, provenance)


def _icc_rows(reliability: pl.DataFrame, study: Study) -> list[dict[str, Any]]:
    rows = reliability.filter(
        pl.col("method").is_in([study.ratings.methods[0], PLAIN]),
        pl.col("quantity").is_in(["icc_inter", "icc_intra"]),
        visit="",
        rater="",
    )
    # The headline is for new raters wherever the design allows that.
    return rows.sort(pl.col("raters") != "new", maintain_order=True).to_dicts()


def changes_before(now: Snapshot, output: Output) -> Changes | None:
    """What differs from the previous different run, or None if there was none."""
    for folder in reversed(_remembered(output)):
        before = _read(folder)
        if before and before.provenance != now.provenance:
            return compare(before, now)
    return None


def remember(now: Snapshot, output: Output) -> None:
    folders = _remembered(output)
    latest = _read(folders[-1]) if folders else None
    if latest and latest.provenance == now.provenance:
        return
    number = int(folders[-1].name) + 1 if folders else 0
    with files.atomic(output.work / "history" / f"{number:06}") as partial:
        headlines = [[list(key), asdict(estimate)] for key, estimate in now.headlines.items()]
        files.write_json(partial / "run.json", {"headlines": headlines, **now.provenance})
        now.ratings.write_parquet(partial / "ratings.parquet")
    for folder in folders[:-1]:
        files.remove(folder)


def compare(before: Snapshot, after: Snapshot) -> Changes:
    old, new = before.provenance, after.provenance
    software = list(_differences(old["versions"], new["versions"]))
    if old["code"] != new["code"] and "raterflow" not in software:
        software.insert(0, "raterflow")
    scales = pl.concat([after.ratings["scale"], before.ratings["scale"]]).unique(
        maintain_order=True
    )
    data = (
        _data_change(scale, before.ratings.filter(scale=scale), after.ratings.filter(scale=scale))
        for scale in scales
    )
    return Changes(
        data=tuple(change for change in data if change.added or change.removed or change.altered),
        settings=tuple(_differences(old["settings"], new["settings"])),
        software=tuple(software),
        files=tuple(
            name for name in new["inputs"] if old["inputs"].get(name) != new["inputs"][name]
        ),
        headlines=tuple(
            HeadlineChange(*key, before.headlines.get(key), after.headlines.get(key))
            for key in after.headlines | before.headlines
        ),
    )


def _data_change(scale: str, before: pl.DataFrame, after: pl.DataFrame) -> DataChange:
    # Repeats have no order, so scores are matched as multisets within each set of ids.
    surplus = pl.col("surplus")
    moves = (
        pl.concat([before.with_columns(surplus=-1), after.with_columns(surplus=1)])
        .group_by(*_WHO, "score")
        .agg(surplus.sum())
        .group_by(_WHO)
        .agg(came=surplus.clip(lower_bound=0).sum(), went=-surplus.clip(upper_bound=0).sum())
    )
    came, went, altered = moves.select(
        pl.sum("came"), pl.sum("went"), altered=pl.min_horizontal("came", "went").sum()
    ).row(0)
    old_items, new_items = before.select(ITEM).unique(), after.select(ITEM).unique()
    old_raters, new_raters = set(before["rater"]) - {""}, set(after["rater"]) - {""}
    return DataChange(
        scale=scale,
        before=before.height,
        after=after.height,
        added=came - altered,
        removed=went - altered,
        altered=altered,
        items_added=new_items.join(old_items, on=ITEM, how="anti").height,
        items_removed=old_items.join(new_items, on=ITEM, how="anti").height,
        raters_added=tuple(sorted(new_raters - old_raters)),
        raters_removed=tuple(sorted(old_raters - new_raters)),
    )


def _differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for name in new | old:
        if isinstance(old.get(name), dict) and isinstance(new.get(name), dict):
            yield from (f"{name}.{inner}" for inner in _differences(old[name], new[name]))
        elif old.get(name) != new.get(name):
            yield name


def _remembered(output: Output) -> list[Path]:
    return sorted(output.work.glob("history/" + "[0-9]" * 6))


def _read(folder: Path) -> Snapshot | None:
    """None for a damaged snapshot, which costs only the comparison."""
    try:
        provenance = files.read_json(folder / "run.json")
        ratings = read_frame(folder / "ratings.parquet")
    except (OSError, ValueError, pl.exceptions.PolarsError):
        return None
    if provenance["format_version"] > FORMAT_VERSION:
        return None
    headlines = {tuple(key): Estimate(**estimate) for key, estimate in provenance.pop("headlines")}
    return Snapshot(ratings, headlines, provenance)
