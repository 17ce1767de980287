"""How often the data checks speak up on clean simulated studies, and find a planted fault.

python benchmarks/data_checks.py [studies of each shape]
"""

import sys

import numpy as np
import polars as pl
from simulated_panels import Shape

from raterflow.ratings.checks import run_checks

SHAPES = {
    "287 items, 4 raters, bridges, drift": Shape(287, reads=2, bridges=0.1, drift=0.08),
    "50 items, 3 raters": Shape(50, raters=3, reads=2),
    "12 items, 3 raters": Shape(12, raters=3, reads=2),
    "100 items, 2 raters, one read": Shape(raters=2),
    "5 items a patient, 25% missing": Shape(30, items=5, reads=2, missing=0.25),
    "kappa near 0.95": Shape(reads=2, noise=0.04, severity=0.01),
    "kappa near 0.95, 2 raters, one read": Shape(raters=2, noise=0.04, severity=0.01),
    "kappa near 0": Shape(60, reads=2, noise=5, cuts=(-6, -2, 2, 6)),
    "binary": Shape(reads=2, cuts=(0,)),
    "binary, 5% positive": Shape(reads=2, cuts=(1.9,)),
    "2,000 items, drift": Shape(2000, reads=2, drift=0.1),
    "60 raters, 90% missing": Shape(300, raters=60, missing=0.9),
}
RATER, READ = pl.col("rater"), pl.col("read")


def planted(table: pl.DataFrame, shape: Shape) -> dict[str, pl.DataFrame]:
    first, top = RATER == "R1", len(shape.cuts)

    def scored(low: pl.Expr, high: pl.Expr) -> pl.DataFrame:
        return table.with_columns(
            low=pl.when(first).then(low).otherwise("low"),
            high=pl.when(first).then(high).otherwise("high"),
        )

    copy = table.filter(RATER == "R2").with_columns(rater=pl.lit("R1"))
    faults = {
        "reversed_scale": scored(top - pl.col("high"), top - pl.col("low")),
        "constant_rater": scored(pl.lit(top // 2), pl.lit(top // 2)),
        "copied_column": pl.concat([table.filter(~first), copy]),
    }
    if shape.reads > 1:
        moved = RATER.replace({"R1": "R2", "R2": "R3", "R3": "R1"})
        faults["permuted_raters"] = table.with_columns(
            rater=pl.when(READ == "2").then(moved).otherwise(RATER)
        )
    return faults


def main() -> None:
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    checks = ["permuted_raters", "reversed_scale", "constant_rater", "copied_column"]
    print("| Design | False alarm | Permuted | Reversed | Constant | Copied |\n" + "|---" * 6 + "|")
    for seed, (name, shape) in enumerate(SHAPES.items()):
        rng, study = np.random.default_rng(seed), shape.study()
        alarms, found = 0, {check: [] for check in checks}
        for number in range(studies):
            table = shape.table(rng)
            alarms += not run_checks(table, study).is_empty()
            if number % 5 == 0:
                for check, faulty in planted(table, shape).items():
                    found[check].append(check in run_checks(faulty, study)["check"])
        rates = [f"{np.mean(hits):.0%}" if hits else "" for hits in found.values()]
        print(f"| {name} | {alarms / studies:.1%} |", " | ".join(rates), "|", flush=True)


if __name__ == "__main__":
    main()
