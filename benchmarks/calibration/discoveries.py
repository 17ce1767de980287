"""False discoveries among clusters of correlated features of mixed sign."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import polars as pl

from raterflow.outcomes.tables import outcome_tables
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.study.outcomes import OutcomesSection

PATIENTS, SOURCES, FEATURES, STUDIES_A_JOB = 150, 6, 24, 5
SECTION = OutcomesSection(file="", endpoints={"event": {"time": "time", "event": "event"}})


def study(number: int) -> Iterator[Row]:
    """Of each source's four features, one is skewed and one is binary."""
    for place, (predictive, _) in enumerate(product((0, 2), range(STUDIES_A_JOB))):
        rng = np.random.default_rng([number, place, 9])
        sources, owner = rng.standard_normal((PATIENTS, SOURCES)), np.arange(FEATURES) % SOURCES
        values = rng.normal(sources[:, owner], rng.uniform(0.3, 1, FEATURES))
        values[:, :SOURCES] = np.exp(values[:, :SOURCES] / 2)
        values[:, -SOURCES:] = values[:, -SOURCES:] > 0.5
        features = pl.DataFrame(
            values * rng.choice([-1, 1], FEATURES), [f"{n:02}" for n in range(FEATURES)]
        )
        to_event = rng.exponential(np.exp(0.5 * sources[:, :predictive].sum(axis=1)))
        followed = rng.exponential(0.7, PATIENTS)
        follow_up = {
            "time:event": np.minimum(to_event, followed),
            "event:event": to_event < followed,
        }
        frames = {
            "features": features,
            "follow_up": pl.DataFrame(follow_up),
            "unused": pl.DataFrame(),
        }
        frames["tested"] = pl.DataFrame({"feature": features.columns})
        tables = outcome_tables(frames, SECTION, 0.95)
        true = tables["outcomes"].filter(pl.col("feature").cast(int) % SOURCES < predictive)[
            "cluster"
        ]
        clusters = tables["outcome_clusters"].with_columns(
            is_null=~pl.col("cluster").is_in(true.implode())
        )
        found = clusters.filter(pl.col("q") < 0.05)["is_null"]
        yield {
            "predictive_sources": predictive,
            "false_discovery_rate": found.mean() or 0.0,
            "null_p_under_5": (clusters.filter("is_null")["p"] < 0.05).mean(),
            "true_discoveries": (~found).sum(),
        }


def tables(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    error = pl.std("false_discovery_rate") / pl.len().sqrt()
    means = rows.group_by("predictive_sources").agg(pl.all().mean(), se=error, studies=pl.len())
    return {"Clusters at q < 0.05": means.sort("predictive_sources")}
