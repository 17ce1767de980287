"""Time `raterflow run` from the file to the report, with the memory of all its processes."""

import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from one_fit import CORES


def measured_run(study: Path, *options: str) -> dict[str, float]:
    command = [sys.executable, "-m", "raterflow", "run", study, f"--cores={CORES}", *options]
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                processes = [run, *run.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in processes))
            with suppress(psutil.TimeoutExpired):
                run.wait(0.25)
    if run.returncode:
        sys.exit("The run failed.")
    return {"wall_s": time.perf_counter() - started, "mb": peak / 2**20}
