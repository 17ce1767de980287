"""Time reruns of a copy of the demo, and the other ways of using a finished study.

    python benchmarks/reruns.py [--cores 2] [--repeats 3]

It reuses the fits of `make demo`, if any. Exits non-zero if a median misses its target.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from raterflow import bundle

TARGET_SECONDS = {"nothing to do": 3, "change of interval": 15}


def timed_run(study: Path, cores: int, interval: float) -> float:
    command = [sys.executable, "-m", "raterflow", "run", str(study), "--cores", str(cores)]
    started = time.perf_counter()
    run = subprocess.run(
        [*command, "--config", "output=results", f"interval={interval}"],
        capture_output=True,
        text=True,
        check=False,
    )
    if run.returncode:
        sys.exit(run.stderr)
    return time.perf_counter() - started


def other_interfaces(study: Path) -> dict[str, list[str]]:
    opened = f"import raterflow; results = raterflow.open_results({str(study)!r})"
    snakemake = ["-m", "snakemake", "-c2", "--snakefile", str(bundle.SNAKEFILE)]
    return {
        "snakemake, nothing to do": [*snakemake, "--configfile", study.name],
        "raterflow check": ["-m", "raterflow", "check", study.name],
        "Python, a table": ["-c", f"{opened}; results.table('reliability')"],
        "Python, draws": ["-c", f"{opened}; results.draws()"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "demo")
        shutil.copytree(bundle.CONFIG, folder, ignore=shutil.ignore_patterns("results", ".*"))
        if (fits := bundle.ROOT / "results" / "fits").is_dir():
            shutil.copytree(fits, folder / "results" / "fits")
        study = folder / bundle.DEMO_STUDY.name
        timed_run(study, options.cores, 0.95)
        intervals = {
            "nothing to do": [0.95] * options.repeats,
            "change of interval": [(0.9, 0.8)[n % 2] for n in range(options.repeats)],
        }
        missed = False
        for case, target in TARGET_SECONDS.items():
            times = [timed_run(study, options.cores, interval) for interval in intervals[case]]
            median = statistics.median(times)
            missed |= median >= target
            print(f"{case}: {median:.1f} s (median of {len(times)}; target under {target} s)")
        timed_run(study, options.cores, 0.95)
        for case, arguments in other_interfaces(study).items():
            started = time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], cwd=folder, capture_output=True, check=True
            )
            print(f"{case}: {time.perf_counter() - started:.1f} s")
    sys.exit(missed)


if __name__ == "__main__":
    main()
