"""`python -m calibration PART OUTPUT STUDY`, or `python -m calibration TOPIC OUTPUT FILES...`."""

import sys
from pathlib import Path

import polars as pl
from studies import markdown

from calibration import coverage, discoveries, findings, ranks, trials

PARTS = {
    "own": coverage.own_mechanism,
    "others": coverage.other_methods,
    "ranked": ranks.study,
    "planted": findings.study,
    "treated": trials.study,
    "features": discoveries.study,
}
TOPICS = {
    "coverage": coverage.tables,
    "ranks": ranks.tables,
    "findings": findings.tables,
    "trials": trials.tables,
    "discoveries": discoveries.tables,
}

name, output, *arguments = sys.argv[1:]
if name in PARTS:
    pl.DataFrame(PARTS[name](int(arguments[0]))).write_parquet(output)
else:
    folders = dict.fromkeys(Path(file).parent for file in arguments)
    parts = (pl.read_parquet([f for f in arguments if Path(f).parent == own]) for own in folders)
    tables = TOPICS[name](*parts).items()
    Path(output).write_text("".join(f"## {title}\n\n{markdown(t)}\n" for title, t in tables))
