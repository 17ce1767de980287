"""Time a whole run on 10,000 simulated items x 3 raters x 3 reads, under the normal models.

    python benchmarks/continuous_speed.py

It uses one core, from reading the file to writing the report. Compiling is left out.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from raterflow.api import Results
from raterflow.toolchain.compile import executable_for

ITEMS, RATERS, READS = 10_000, 3, 3
SEVERITY = np.array([-2.0, 0.0, 2.0])
ITEM_SD, OWN_VIEW_SD, ERROR_SD = 8, 2, 3
STUDY = """\
simulated: true
ratings:
  file: ratings.csv
  columns: {item: item, rater: rater, read: read}
  scales:
    value: {type: continuous, models: [twoway, concordance]}
"""


def readings() -> pl.DataFrame:
    rng = np.random.default_rng(1)
    true = rng.normal(50, ITEM_SD, (ITEMS, 1, 1)) + SEVERITY[:, None]
    values = rng.normal(rng.normal(true, OWN_VIEW_SD), ERROR_SD, (ITEMS, RATERS, READS))
    ids = dict(zip(("item", "rater", "read"), np.indices(values.shape).reshape(3, -1), strict=True))
    return pl.DataFrame(ids | {"value": values.ravel().round(2)})


def children_seconds() -> float:
    return os.times().children_user + os.times().children_system


def main() -> None:
    executable_for("continuous", print)
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.yaml")
        study.write_text(STUDY)
        readings().write_csv(study.with_name("ratings.csv"))
        before = children_seconds()
        subprocess.run([sys.executable, "-m", "raterflow", "run", study, "--cores=1"], check=True)
        print(f"The whole run took {children_seconds() - before:.0f} CPU seconds.")
        rows = Results(study).table("reliability").filter(quantity="ccc")
    truth = ITEM_SD**2 / (ITEM_SD**2 + SEVERITY.var(ddof=1) + OWN_VIEW_SD**2 + ERROR_SD**2)
    for method, *found in rows.select("method", "median", "lower", "upper").rows():
        print(
            "{}: CCC {:.3f} ({:.3f} to {:.3f}); the truth is {:.3f}.".format(method, *found, truth)
        )


if __name__ == "__main__":
    main()
