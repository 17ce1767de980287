"""Write this example's simulated ratings: python config/examples/conditions/simulate.py"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from raterflow.ratings.simulate import Truth, simulate, true_stages
from raterflow.ratings.table import IS_BRIDGE

SEED = 1
RATERS = "ABC"
GLASS = Truth(
    patients=70,
    items=70,
    raters=3,
    reads=1,
    patient_sd=2.2,
    rater_sd=0,
    drift_sd=0,
    severity=(0, 0, 1),
)
MEDIA = {"glass": GLASS, "digital": replace(GLASS, noise=1.05)}


def ratings() -> pl.DataFrame:
    rng = np.random.default_rng(SEED)
    ages = np.rint(rng.normal(45 + 4 * true_stages(GLASS, SEED), 9)).astype(int)
    stage = pl.when(IS_BRIDGE).then(pl.format("{}-{}", "low", "high"))
    return pl.concat(
        simulate(truth, SEED, occasion=occasion).select(
            biopsy="B" + pl.col("item").str.zfill(3),
            age=pl.lit(pl.Series(ages)).gather(pl.col("item").cast(int) - 1),
            pathologist=pl.col("rater").replace(list("123"), list(RATERS)),
            medium=pl.lit(medium),
            stage=stage.otherwise(pl.col("low").cast(pl.String)),
        )
        for occasion, (medium, truth) in enumerate(MEDIA.items())
    ).sort(pl.all())


if __name__ == "__main__":
    ratings().write_csv(Path(__file__).with_name("ratings.csv"))
