"""How often the 95% intervals of the classical coefficients hold the truth, by simulation.

    python benchmarks/agreement_coverage.py [studies of each shape]

The truth is the coefficient of the same raters on 100,000 patients with nothing missing.
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl
from simulated_panels import Shape

from raterflow.ratings.agreement import agreement_tables

SHAPES = {
    "100 patients, 4 raters": Shape(),
    "20 patients, 2 raters": Shape(patients=20, raters=2),
    "kappa near 0": Shape(patients=50, raters=3, noise=5, cuts=(-6, -2, 2, 6)),
    "kappa near 0.95": Shape(patients=50, raters=3, noise=0.04, severity=0.01),
    "30% missing": Shape(patients=60, missing=0.3),
    "5 items a patient": Shape(patients=30, items=5, raters=3),
    "2 reads, 3 items, 20% missing": Shape(patients=40, items=3, raters=3, reads=2, missing=0.2),
    "binary, 8% positive": Shape(raters=3, cuts=(1.6,)),
}
KEYS = ["comparison", "rater", "versus", "coefficient", "weights"]
FAMILIES = {
    "Observed": ["raw", "within_one"],
    "Cohen": ["cohen"],
    "Conger, Fleiss, alpha": ["conger", "fleiss", "krippendorff"],
    "Gwet, B-P": ["gwet", "brennan_prediger"],
    "Category": ["specific", "category"],
    "Consensus": ["consensus"],
    "ICC(3,1)": ["icc3"],
}


def estimates(shape: Shape, rng: np.random.Generator) -> pl.DataFrame:
    tables = agreement_tables(shape.table(rng, fixed_raters=True), shape.study())
    by_category = tables["category_agreement"].with_columns(
        pl.col("coefficient").replace("fleiss", "category"), rater="label"
    )
    consensus = tables["consensus_agreement"].filter(coefficient="cohen")
    return pl.concat(
        [
            tables["agreement"].filter(read=""),
            by_category,
            consensus.with_columns(coefficient=pl.lit("consensus")),
        ],
        how="diagonal",
    ).select(pl.col(KEYS).fill_null(""), "estimate", "lower", "upper")


def coverage(shape: Shape, studies: int, rng: np.random.Generator) -> pl.DataFrame:
    truth = estimates(replace(shape, patients=100_000, missing=0), rng)
    # Who else rated an item changes its consensus, so that truth keeps the missing ratings.
    if shape.missing:
        is_consensus = pl.col("coefficient") == "consensus"
        consensus = estimates(replace(shape, patients=100_000), rng).filter(is_consensus)
        truth = pl.concat([truth.filter(~is_consensus), consensus])
    return (
        pl.concat(estimates(shape, rng) for _ in range(studies))
        .join(truth.select(*KEYS, truth="estimate"), on=KEYS)
        .group_by("comparison", "coefficient", "weights")
        .agg(covered=pl.col("truth").is_between("lower", "upper").mean())
    )


def main() -> None:
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print("| Design |", " | ".join(FAMILIES), "|\n" + "|---" * (len(FAMILIES) + 1) + "|")
    for seed, (name, shape) in enumerate(SHAPES.items()):
        covered = coverage(shape, studies, np.random.default_rng(seed))
        cells = []
        for family in FAMILIES.values():
            rates = 100 * covered.filter(pl.col("coefficient").is_in(family))["covered"].to_numpy()
            cells.append("–".join(dict.fromkeys([f"{rates.min():.0f}", f"{rates.max():.0f}"])))
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
