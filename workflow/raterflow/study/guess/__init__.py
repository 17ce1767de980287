"""A best reading of a file that has no study yet. Whatever is in doubt becomes a question."""

from pathlib import Path

from raterflow.reading.formats import read_sheets
from raterflow.study.guess.draft import Draft
from raterflow.study.guess.layout import guess_layout
from raterflow.study.guess.levels import guess_scale
from raterflow.study.guess.table import find_table


def guess_study(path: Path) -> Draft:
    table = find_table(read_sheets(path, path.name))
    draft = Draft(path.name, header=table.has_header)
    for name, columns in guess_layout(table, draft).items():
        guess_scale(name, columns, draft)
    return draft
