"""`python -m raterflow.pipeline JOB FOLDER [ARGUMENTS]`: how the rules start a job."""

import importlib
import os
import sys
from pathlib import Path

from raterflow.pipeline.console import EXPLAINED, INTERRUPTED, explained

# Sums in parallel round differently, and results must not depend on --cores.
for library in ("POLARS_MAX", "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM"):
    os.environ[f"{library}_THREADS"] = "1"
# Huge pages spare PyTorch a sixth of its time on a slide, which goes on page faults.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

job, folder, *arguments = sys.argv[1:]
try:
    with explained(EXPLAINED, Path(folder)):
        importlib.import_module(f"raterflow.pipeline.jobs.{job}").main(Path(folder), *arguments)
except KeyboardInterrupt:
    sys.exit(INTERRUPTED)
