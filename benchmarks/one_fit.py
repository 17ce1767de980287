"""Make one fit in a process of its own, so that start-up and memory count too."""

import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

CORES = 2
KEPT_DRAWS = 1_000
ONE_THREAD = os.environ | {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def measured_fit(model_input: bytes, executable: Path) -> dict[str, float]:
    """CPU seconds, peak memory, and the bulk ESS of the worse of the two ICCs."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "input.json").write_bytes(model_input)
        command = [sys.executable, __file__, str(executable), folder]
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, ONE_THREAD), 0)
        if status:
            sys.exit("The fit failed.")
        found = json.loads(Path(folder, "diagnostics.json").read_text())
    if not found["converged"]:
        sys.exit(f"The fit did not converge: {found['problems']}")
    iccs = [found["quantities"].get(f"icc_{kind}_new") for kind in ("inter", "intra")]
    return {
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "mb": usage.ru_maxrss / 1024,
        "ess": min(icc["ess_bulk"] for icc in iccs if icc),
        "divergences": found["divergences"],
        "runs": found["attempts"],
    }


if __name__ == "__main__":
    from raterflow.ratings.ordinal.fitting.job import first_effort, fit
    from raterflow.ratings.ordinal.fitting.model import Model

    executable, folder = map(Path, sys.argv[1:])
    model_input = (folder / "input.json").read_bytes()
    effort = replace(first_effort(Model(model_input)), draws=KEPT_DRAWS)
    fit(model_input, executable, folder, CORES, lambda _: None, effort)
