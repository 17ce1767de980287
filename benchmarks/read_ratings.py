"""Times reading and validating a million simulated ratings, each case in a process of its own.

python benchmarks/read_ratings.py [CASE ...]
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ITEMS, RATERS = 100_000, 10
CASES = ("long.csv", "wide.csv", "continuous.csv", "long.parquet", "wide.xlsx")
LABELS = ["0", "0-1", "1", "1-2", "2", "2-3", "3", "3-4", "4", "F2", "3-Feb"]
NAMES = [f"Rater {number}" for number in range(RATERS)]


def write(path: Path) -> None:
    import numpy as np
    import polars as pl

    random = np.random.default_rng(1)
    continuous = path.stem == "continuous"
    table = pl.DataFrame(
        {"biopsy": [f"biopsy-{number:07}" for number in range(ITEMS)]}
        | {
            name: random.gamma(2, 5, ITEMS) if continuous else random.choice(LABELS, ITEMS)
            for name in NAMES
        }
    )
    if path.stem != "wide":
        table = table.unpivot(index="biopsy", variable_name="rater", value_name="stage")
    writers = {".csv": table.write_csv, ".parquet": table.write_parquet, ".xlsx": table.write_excel}
    writers[path.suffix](path)


def read(path: Path) -> None:
    from raterflow.reading import read_ratings
    from raterflow.study.load import parse_study

    wide = path.stem == "wide"
    scale = {"type": "continuous"} if path.stem == "continuous" else {"levels": [0, 1, 2, 3, 4]}
    section = {
        "file": path,
        "columns": {"item": "biopsy", "rater": None if wide else "rater"},
        "wide": NAMES if wide else [],
        "scales": {"stage": scale},
    }
    start = time.perf_counter()
    ratings = read_ratings(parse_study({"ratings": section}, path.parent))
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    print(f"{path.name:<16}{ratings.table.height:>10,} ratings{seconds:>7.1f} s{peak:>7.0f} MB")


def main(arguments: list[str]) -> None:
    steps = {"--write": write, "--read": read}
    if arguments and arguments[0] in steps:
        steps[arguments[0]](Path(arguments[1]))
        return
    with tempfile.TemporaryDirectory() as folder:
        for case in arguments or CASES:
            for step in steps:
                subprocess.run([sys.executable, __file__, step, Path(folder, case)], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
