"""Where the files that are not Python live: in the checkout, or beside the package in a wheel.

Both hold the same layout, so one relative path serves either.
"""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "_bundle" if (PACKAGE / "_bundle").is_dir() else PACKAGE.parents[1]

SNAKEFILE = ROOT / "Snakefile"
STAN = ROOT / "stan"
REPORTS = ROOT / "reports"
PROFILES = ROOT / "workflow" / "profiles"
CONFIG = ROOT / "config"
DEMO_STUDY = CONFIG / "study.yaml"
