"""Write the demo's simulated ratings and their true values: python config/simulate_demo.py"""

from pathlib import Path

import polars as pl

from raterflow.ratings.simulate import Truth, rater_effects, simulate
from raterflow.ratings.table import IS_BRIDGE

SEED = 1
RATERS = "ABCD"
TRUTH = Truth(
    bridge_rate=(0.25, 0.18, 0.34, 0.24),
    lean=(0.8, 0.8, 0.3, 0.7, 0.55, 0.5, 0.3, 0.3),
    missing=0.002,
)


def ratings() -> pl.DataFrame:
    stage = pl.when(IS_BRIDGE).then(pl.format("{}-{}", "low", "high"))
    return (
        simulate(TRUTH, SEED)
        .select(
            patient="P" + pl.col("patient").str.zfill(3),
            biopsy="B" + pl.col("item").str.zfill(3),
            pathologist=pl.col("rater").replace(list("1234"), list(RATERS)),
            test="read",
            stage=stage.otherwise(pl.col("low").cast(pl.String)),
        )
        .sort(pl.all())
    )


def true_values() -> pl.DataFrame:
    rows = []
    for raters, variance in {"new": None, "these": rater_effects(TRUTH, SEED).var(ddof=1)}.items():
        for quantity, value in zip(("icc_inter", "icc_intra"), TRUTH.icc(variance), strict=True):
            rows.append({"quantity": quantity, "raters": raters, "value": value})
    for component in ("patient", "item", "rater", "item_rater", "drift"):
        rows.append(
            {"quantity": f"var_{component}", "value": getattr(TRUTH, f"{component}_sd") ** 2}
        )
    for slot, lean in enumerate(TRUTH.lean):
        rater, read = divmod(slot, TRUTH.reads)
        rows.append({"quantity": "p", "rater": RATERS[rater], "read": read + 1, "value": lean})
    return pl.DataFrame(rows).select(
        "quantity", "raters", "rater", "read", pl.col("value").round(4)
    )


if __name__ == "__main__":
    ratings().write_csv(Path(__file__).with_name("ratings.csv"))
    true_values().write_csv(Path(__file__).with_name("true_values.csv"))
