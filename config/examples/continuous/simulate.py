"""Write this example's simulated readings: python config/examples/continuous/simulate.py"""

from pathlib import Path

import numpy as np
import polars as pl

SEED, BIOPSIES = 1, 40
SEVERITY = {"A": 0.0, "B": -0.5, "C": 2.0}
OWN_VIEW_SD, ERROR_SD = 1.2, 1.5


def readings() -> pl.DataFrame:
    rng = np.random.default_rng(SEED)
    true = rng.normal(30, 8, BIOPSIES)
    columns = {}
    for rater, severity in SEVERITY.items():
        seen = true + severity + rng.normal(0, OWN_VIEW_SD, BIOPSIES)
        for read in (1, 2):
            columns[f"{rater}{read}"] = rng.normal(seen, ERROR_SD).round(1)
    columns["B2"][6] += 20  # a slip of the keyboard
    columns["C2"][-4:] = np.nan
    biopsies = [f"B{number:03}" for number in range(1, BIOPSIES + 1)]
    return pl.DataFrame({"biopsy": biopsies} | columns, nan_to_null=True)


if __name__ == "__main__":
    readings().write_csv(Path(__file__).with_name("ratings.csv"))
