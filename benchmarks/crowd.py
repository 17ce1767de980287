"""Time a whole run on the public crowd_websites data: 92,721 ratings by 825 raters.

    python benchmarks/crowd.py RATINGS_FILE OUTPUT_FOLDER

Exits non-zero past 30 minutes or 4 GB.
"""

import sys
from pathlib import Path

import yaml
from whole_run import measured_run

from raterflow.toolchain.compile import executable_for

ratings, folder = (Path(argument).resolve() for argument in sys.argv[1:])
section = {"file": str(ratings), "columns": {"item": "item", "rater": "rater"}, "repeats": True}
section["scales"] = {"rating": {"levels": ["G", "P", "R", "X"]}}
folder.mkdir(parents=True, exist_ok=True)
(study := folder / "study.yaml").write_text(yaml.safe_dump({"ratings": section}))
executable_for("ordinal")
cost = measured_run(study, "--forceall")
print(f"crowd_websites: {cost['wall_s'] / 60:.1f} minutes and {cost['mb']:.0f} MB")
sys.exit(cost["wall_s"] > 30 * 60 or cost["mb"] > 4096)
