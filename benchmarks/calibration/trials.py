"""Coverage, false positives and power in simulated trials that screen on a noisy baseline."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import polars as pl
from scipy.special import ndtri
from statsmodels.regression.linear_model import OLS

from calibration.quick import stored
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.ratings.simulate import hedged
from raterflow.ratings.table import SCHEMA
from raterflow.study.schema import Study
from raterflow.trial.effects import effect_rows
from raterflow.trial.endpoints import Endpoints
from raterflow.trial.model import plan_fits, recodings

PATIENTS, TRIALS_A_JOB = 120, 2
CUTS = ndtri([0.1, 0.3, 0.6, 0.9])
NOISE_SD, CHANGE_SD, HEDGING = 0.6, 0.4, 0.25
EFFECTS = (0.0, -0.3)
"""All in SDs of the screened patients' severity."""
SEVERITY = np.array([0, 0.15, -0.15])
STUDY = Study.model_validate(
    {
        "ratings": {
            "file": "ratings.csv",
            "columns": {"patient": "patient", "visit": "visit"},
            "scales": {"stage": {"levels": [*"01234"]}},
            "methods": "mixture",
        },
        "trial": {"arm": "arm", "control": "0", "visits": ["0", "1"]},
    }
)


def labels_of(
    effect: float,
    readers: int,
    count: int,
    rng: np.random.Generator,
    later_hedging: float = HEDGING,
) -> np.ndarray:
    """By visit, patient and reader. The first admits stages 2 and 3. Odd patients are treated."""

    def read(severity: np.ndarray, rate: float = HEDGING) -> np.ndarray:
        stage = np.digitize(rng.normal(severity[:, None] + SEVERITY[:readers], NOISE_SD), CUTS)
        return hedged(stage, np.array(0.5), rate * (stage > 0), rate * (stage < 4), rng)

    severity = rng.standard_normal(4 * count)
    before = read(severity)
    enrolled = np.flatnonzero(np.isin((before[:, 0] + 1) // 2, (2, 3)))[:count]
    later = rng.normal(severity[enrolled] + effect * (np.arange(count) % 2), CHANGE_SD)
    return np.array([before[enrolled], read(later, later_hedging)])


def ancova_finds(labels: np.ndarray) -> bool:
    """Least squares on the readers' mean label: a yardstick for the luck of these very trials."""
    before, after = labels.mean(axis=2)
    design = np.column_stack([np.arange(PATIENTS) % 2, before, np.ones(PATIENTS)])
    return bool(OLS(after, design).fit().pvalues[0] < 0.05)


def study(number: int) -> Iterator[Row]:
    for place, (readers, effect, _) in enumerate(product((1, 3), EFFECTS, range(TRIALS_A_JOB))):
        labels = labels_of(effect, readers, PATIENTS, np.random.default_rng([number, place, 8]))
        ids = dict(
            zip(("visit", "patient", "rater"), np.indices(labels.shape).reshape(3, -1), strict=True)
        )
        table = pl.DataFrame(ids | {"low": labels.ravel() // 2, "high": (labels.ravel() + 1) // 2})
        table = (
            table.with_columns(
                scale=pl.lit("stage"),
                item="patient",
                read=pl.lit(""),
                repeat=0,
                role=pl.lit("reader"),
                value=None,
            )
            .select(SCHEMA.names())
            .cast(SCHEMA)
        )
        patients = pl.DataFrame({"patient": range(PATIENTS), "arm": np.arange(PATIENTS) % 2}).cast(
            str
        )
        given = table, patients, STUDY, STUDY.trial
        with stored(next(plan_fits(*given))) as fit:
            rows = effect_rows([(fit, next(recodings(*given)))], ["0", "1"], STUDY.trial, 0.95)
            found = {row["quantity"]: row for row in rows if row["versus"]}
        rates = Endpoints(*given).responder_rows()
        rounded = next(row for row in rates if "p" in row)
        yield {
            "readers": readers,
            "effect": effect,
            "model_finds": found["latent"]["lower"] * found["latent"]["upper"] > 0,
            "responders_find": rounded["p"] < 0.05,
            "ancova_finds": ancova_finds(labels),
            **{
                f"{name}_{end}": found[name][end]
                for name in ("latent", "improving")
                for end in ("median", "lower", "upper")
            },
        }


def true_gain(effect: float, readers: int) -> float:
    """In the chance that a reader's later stage is below their baseline rating."""
    labels = labels_of(effect, readers, 1_000_000, np.random.default_rng(0), later_hedging=0)
    improves = np.mean([labels[1] // 2 < (labels[0] + up) // 2 for up in (0, 1)], axis=(0, 2))
    return effect and improves[1::2].mean() - improves[::2].mean()


def tables(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    truths = [
        # With one reader, the latent effect's unit is the whole of what the baseline leaves over.
        (readers, effect, true_gain(effect, readers), effect / NOISE_SD if readers > 1 else None)
        for readers, effect in rows["readers", "effect"].unique().rows()
    ]
    known = pl.DataFrame(truths, ["readers", "effect", "improving", "latent"], orient="row")
    measures = {"trials": pl.len()} | {
        n: pl.mean(n) for n in ("model_finds", "ancova_finds", "responders_find")
    }
    for name in ("latent", "improving"):
        measures[f"{name}_true"] = pl.first(name)
        measures[f"{name}_mean"] = pl.mean(f"{name}_median")
        measures[f"{name}_coverage"] = (
            pl.col(name).is_between(f"{name}_lower", f"{name}_upper").mean()
        )
    joined = rows.join(known, on=["readers", "effect"])
    return {
        "Trials": joined.group_by("readers", "effect").agg(**measures).sort("readers", "effect")
    }
