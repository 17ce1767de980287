"""From features and follow-up to the tables of `outcomes`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from raterflow.outcomes import clusters, combining
from raterflow.outcomes.concordance import concordance, limits
from raterflow.outcomes.curves import curve_rows
from raterflow.outcomes.reading import EVENT, TIME
from raterflow.outcomes.results import TABLES
from raterflow.outcomes.survival import FEWEST_EVENTS, Sample, cox
from raterflow.ratings.columns import frame_of
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.reading.header import key
from raterflow.study.outcomes import OutcomesSection

USUAL_CURVES = 3
FEW_EVENTS = 20


def outcome_tables(
    frames: Mapping[str, pl.DataFrame],
    section: OutcomesSection,
    level: float,
    each: Callable[..., Iterable[Any]] = map,
) -> dict[str, pl.DataFrame]:
    """`each` is `map`, or a pool's."""
    features = frames["features"].select(sorted(frames["features"].columns))
    tested = sorted(frames["tested"]["feature"])
    varying = [name for name in tested if features[name].drop_nulls().n_unique() > 1]
    rows: dict[str, list[Row]] = defaultdict(list)
    rows["outcome_notes"] += frames["unused"].to_dicts()
    cluster_of, correlations, rows["feature_tree"] = _clustered(
        features.select(varying), section.clusters
    )
    for name in section.endpoints:
        follow_up = frames["follow_up"].select(time=pl.col(TIME + name), event=pl.col(EVENT + name))
        analysis = _Endpoint(follow_up, features, cluster_of, level, each)
        for table, row in analysis.rows(section):
            rows[table].append({"endpoint": name} | row)
    tables = {name: frame_of(schema, rows[name]) for name, schema in TABLES.items()}
    return tables | {"feature_correlations": TABLES["feature_correlations"].validate(correlations)}


def feature_row(sample: Sample, level: float) -> Row:
    row: Row = {"patients": len(sample.time), "events": int(sample.event.sum())}
    row |= {"reason": fault} if (fault := sample.fault) else cox(sample, level)
    if not fault:
        index, influence = concordance(_as_risk(sample, row))
        row |= {"c_index": index, "c_se": np.linalg.norm(influence)}
        row["c_lower"], row["c_upper"] = limits(index, influence, level)
    return row


def _as_risk(sample: Sample, fitted: Row) -> Sample:
    direction = fitted.get("coefficient") or concordance(sample)[0] - 0.5
    return replace(sample, value=np.copysign(1, direction) * sample.value)


def _clustered(
    features: pl.DataFrame, count: int | None
) -> tuple[dict[str, int], pl.DataFrame, list[Row]]:
    if not features.width:
        return {}, frame_of(TABLES["feature_correlations"], []), []
    correlation = clusters.spearman(features.to_numpy())
    linkage = clusters.ward(correlation)
    order, numbers = clusters.cut(linkage, count or clusters.elbow(linkage))
    names = pl.Series(features.columns)[order]
    first, second = np.triu_indices(len(order))
    pairs = {"feature": names[first], "versus": names[second]}
    pairs["spearman"] = pl.Series(correlation[order[first], order[second]])
    place = np.append(np.argsort(order), np.arange(len(order), 2 * len(order)))
    tree = [
        {"branch": branch, "left": place[int(left)], "right": place[int(right)], "height": height}
        for branch, (left, right, height, _) in enumerate(linkage, len(order))
    ]
    return dict(zip(features.columns, numbers.tolist(), strict=True)), pl.DataFrame(pairs), tree


class _Endpoint:
    def __init__(
        self,
        follow_up: pl.DataFrame,
        features: pl.DataFrame,
        cluster_of: dict[str, int],
        level: float,
        each: Callable[..., Iterable[Any]],
    ) -> None:
        known = follow_up["time"].is_not_null() & follow_up["event"].is_not_null()
        self._lost, self._level, self._cluster_of = int((~known).sum()), level, cluster_of
        self._time, self._event = (column.to_numpy() for column in follow_up.filter(known))
        self._features = features.filter(known)
        self._names = {key(name): name for name in features.columns}
        samples = (self._sample(name) for name in features.columns)
        fits = each(partial(feature_row, level=level), samples)
        self._fits: dict[str, Row] = dict(zip(features.columns, fits, strict=True))

    def rows(self, section: OutcomesSection) -> Iterator[tuple[str, Row]]:
        for name, fit in sorted(self._fits.items(), key=lambda pair: pair[1].get("p", 2)):
            missing = len(self._time) - fit["patients"]
            keys = {"feature": name, "missing": missing, "cluster": self._cluster_of.get(name)}
            yield "outcomes", keys | fit
        ranked, notes = self._cluster_rows(), list(self._notes())
        yield from (("outcome_clusters", row) for row in ranked)
        for contest, sides in section.contests.items():
            names = [self._names[key(name)] for name in (sides.model, sides.readers)]
            if "reason" in (row := self._contest(*names)):
                notes.append(f"There is no contest on {contest}: {row['reason']}.")
            else:
                yield "outcome_contests", {"contest": contest} | row
        drawn = [self._names[key(name)] for name in section.curves]
        for name in dict.fromkeys(drawn or [row["leading"] for row in ranked[:USUAL_CURVES]]):
            sample = self._sample(name)
            if sample.event.any() and np.ptp(sample.value):
                yield from ((table, {"feature": name} | row) for table, row in curve_rows(sample))
        yield from (("outcome_notes", {"text": text}) for text in notes)

    def _sample(self, name: str, *others: str) -> Sample:
        """Of the patients who have the others too."""
        values = self._features.select(list(dict.fromkeys([name, *others]))).to_numpy()
        return Sample(self._time, self._event, values[:, 0]).where(np.isfinite(values).all(axis=1))

    def _cluster_rows(self) -> list[Row]:
        members = defaultdict(list)
        for name, fit in self._fits.items():
            if "p" in fit and name in self._cluster_of:
                members[self._cluster_of[name]].append(name)
        rows = []
        for cluster, names in sorted(members.items()):
            p, events = np.array([[self._fits[n]["p"], self._fits[n]["events"]] for n in names]).T
            covariance = combining.aligned_covariance(self._features[names].to_numpy())
            row = {"cluster": cluster, "features": len(names), "leading": names[p.argmin()]}
            combined, *_ = combining.brown(combining.for_few_events(p, events), covariance)
            rows.append(row | {"p": combined})
        q = combining.q_values(np.array([row["p"] for row in rows]))
        rows = [row | {"q": value} for row, value in zip(rows, q, strict=True)]
        return sorted(rows, key=lambda row: row["p"])

    def _contest(self, model: str, readers: str) -> Row:
        row: Row = {}
        influences = []
        for side, names in {"model": (model, readers), "readers": (readers, model)}.items():
            sample = self._sample(*names)
            if "c_index" not in (fit := feature_row(sample, self._level)):
                return {"reason": f"for {names[0]}, {fit['reason']}"}
            influences.append(concordance(_as_risk(sample, fit))[1])
            row |= {"patients": fit["patients"], "events": fit["events"], side: fit["c_index"]}
            row |= {f"{side}_lower": fit["c_lower"], f"{side}_upper": fit["c_upper"]}
        difference, se = row["model"] - row["readers"], np.linalg.norm(np.subtract(*influences))
        margin = ndtri((1 + self._level) / 2) * se
        row |= {
            "difference": difference,
            "lower": difference - margin,
            "upper": difference + margin,
        }
        return row | {"p": 2 * ndtr(-abs(difference) / se) if se > 1e-12 else 1.0}

    def _notes(self) -> Iterator[str]:
        if self._lost:
            yield f"Patients left out for having no time or no status: {self._lost:,}."
        reasons = Counter(fit["reason"] for fit in self._fits.values() if "reason" in fit)
        for reason, count in sorted(reasons.items()):
            yield f"Features with no hazard ratio ({reason}): {count:,}. outcomes.csv names them."
        if gaps := sum(fit["patients"] < len(self._time) for fit in self._fits.values()):
            yield f"Features with missing values, each modelled on those who have it: {gaps:,}."
        if FEWEST_EVENTS <= (events := int(self._event.sum())) < FEW_EVENTS:
            yield f"With only {events} events, the intervals and p-values are rough."
