"""Time and memory to read, validate and check a million simulated ratings and give their agreement.

    python benchmarks/million_ratings.py [name of a design ...]

Each design runs in a fresh process, from a long CSV with bridges, under the default methods.
"""

import resource
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

DESIGNS = {
    "4-raters": {"patients": 31_250, "items": 4, "raters": 4, "reads": 2},
    "2-raters": {"patients": 500_000, "raters": 2},
    "30-raters": {"patients": 8_334, "items": 2, "raters": 30, "reads": 2},
    "1000-raters": {"patients": 1_000, "raters": 1_000},
    "800-raters-sparse": {"patients": 12_500, "raters": 800, "missing": 0.9},
}
STUDY = """\
ratings:
  file: ratings.csv
  columns: {patient: patient, item: item, rater: rater, read: read}
  scales:
    stage: {levels: [0, 1, 2, 3, 4]}
"""


def write(name: str, folder: Path) -> None:
    import numpy as np
    import polars as pl
    from simulated_panels import Shape

    table = Shape(**DESIGNS[name], bridges=0.1).table(np.random.default_rng(1))
    bridge = pl.format("{}-{}", "low", "high")
    stage = pl.when(pl.col("high") > pl.col("low")).then(bridge).otherwise(pl.format("{}", "low"))
    table.select("patient", "item", "rater", "read", stage=stage).write_csv(folder / "ratings.csv")
    (folder / "study.yaml").write_text(STUDY)


def measure(name: str, folder: Path) -> None:
    marks = [time.perf_counter()]
    from raterflow.ratings.agreement import agreement_tables
    from raterflow.ratings.checks import run_checks
    from raterflow.reading import read_ratings
    from raterflow.study.load import load_study

    study = load_study(folder / "study.yaml")
    table = read_ratings(study).table
    marks.append(time.perf_counter())
    for step in (run_checks, agreement_tables):
        step(table, study)
        marks.append(time.perf_counter())
    seconds = [end - start for start, end in [*pairwise(marks), marks[::3]]]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    cells = [name, f"{table.height:,}", *(f"{each:.1f}" for each in seconds), f"{gigabytes:.2f}"]
    print("|", " | ".join(cells), "|")


def main() -> None:
    if sys.argv[1:2] in (["write"], ["measure"]):
        {"write": write, "measure": measure}[sys.argv[1]](sys.argv[2], Path(sys.argv[3]))
        return
    print("| Design | Ratings | Read (s) | Checks (s) | Agreement (s) | Total (s) | Peak (GB) |")
    print("|---" * 7 + "|", flush=True)
    for name in sys.argv[1:] or DESIGNS:
        with tempfile.TemporaryDirectory() as folder:
            for step in ("write", "measure"):
                subprocess.run([sys.executable, __file__, step, name, folder], check=True)


if __name__ == "__main__":
    main()
