"""CPU time and memory of one fit, at ten times the items and on other shapes of study.

    python benchmarks/scaling.py

Exits non-zero if ten times the items cost more than ten times the time or memory.
"""

import sys
from dataclasses import replace

import polars as pl
from one_fit import measured_fit
from studies import markdown, planned

from raterflow.ratings.simulate import Truth, simulate
from raterflow.toolchain.compile import executable_for

SEED = 8001
PAPER = Truth()
SHAPES = {
    "the paper's design": PAPER,
    "ten times the items": replace(PAPER, patients=2_730, items=2_870),
    "30 items": replace(PAPER, patients=30, items=30),
    "2 raters": replace(PAPER, raters=2),
    "30 raters, 60 items, one read": replace(PAPER, raters=30, patients=60, items=60, reads=1),
    "10 levels": replace(PAPER, shares=(1,) * 10),
    "ICC 0.2": replace(PAPER, patient_sd=0.47, item_sd=0.34),
    "ICC 0.98": replace(PAPER, patient_sd=6.5, item_sd=4.8),
    "two items a patient": replace(PAPER, patients=144, items=288),
}


def main() -> None:
    rows = []
    for shape, truth in SHAPES.items():
        plan = planned(simulate(truth, SEED), "mixture", levels=len(truth.shares))
        rows.append({"study": shape} | measured_fit(plan.model_input, executable_for("ordinal")))
        print(rows[-1], file=sys.stderr, flush=True)
    print(markdown(pl.DataFrame(rows).drop("divergences"), 0))
    sys.exit(any(rows[1][cost] > 10 * rows[0][cost] for cost in ("cpu_s", "mb")))


if __name__ == "__main__":
    main()
