"""The compiled program with one set of data: its mode, its density and its output files."""

import json
import subprocess
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import stanio

from raterflow.ratings.ordinal.fitting.arrays import Floats, StanData

FIRST_TRANSFORMED = "var_item_rater"
SHOW_NOTHING = {"show_terms": 0, "show_patients": 0, "show_stages": 0}


class NoMode(Exception):
    """The optimiser found no point with a finite density to start from."""


class Program:
    """CmdStanPy samples; these calls are direct, as it evaluates only one point at a time."""

    def __init__(self, executable: Path, data: StanData, scratch: Path, seed: int) -> None:
        self.executable = executable
        self.seed = seed
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.data_file = self._write("data.json", SHOW_NOTHING | data)

    def mode(self, start: StanData) -> pl.DataFrame:
        """The parameters, and all that follows from them, at the posterior's mode."""
        init = f"init={self._write('start.json', start)}"
        method = ["optimize", "algorithm=lbfgs", "history_size=30", "tol_rel_grad=1e9"]
        return read_output(self._run([*method, "jacobian=1", "iter=500"], init))

    def log_density(self, points: Floats) -> tuple[Floats, Floats]:
        """The log density and its gradient at each row of `points`."""
        file = self._write("points.json", {"params_r": points})
        _, result = _read(self._run(["log_prob", f"unconstrained_params={file}"]))
        return result[:, 0], result[:, 1:]

    def generate(self, points: pl.DataFrame, *variables: str) -> list[Floats]:
        """Some generated quantities, each with a row for each row of `points`."""
        file = self.folder / "points.csv"
        points.write_csv(file)
        names, values = _read(self._run(["generate_quantities", f"fitted_params={file}"]))
        return [values[:, np.char.startswith(names, f"{name}.")] for name in variables]

    def _write(self, name: str, values: StanData) -> Path:
        path = self.folder / name
        # Stan takes a variable that is absent as empty, whatever its shape.
        present = {name: value for name, value in values.items() if np.size(value)}
        path.write_text(json.dumps(present, separators=(",", ":"), default=lambda a: a.tolist()))
        return path

    def _run(self, method: list[str], *options: str) -> Path:
        output = self.folder / "output.csv"
        output.unlink(missing_ok=True)
        command = [str(self.executable), *method, "data", f"file={self.data_file}", *options]
        command += ["random", f"seed={self.seed}", "output", f"file={output}", "sig_figs=14"]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        said = run.stdout + run.stderr
        if run.returncode and "Rejecting initial value" in said:
            raise NoMode
        # A line search that stalls on the grid's roughness has still come close enough.
        if run.returncode and "Line search failed" not in said:
            raise RuntimeError(f"Stan stopped with status {run.returncode}:\n{said[-1000:]}")
        return output


def read_output(path: Path, without: Collection[str] = ()) -> pl.DataFrame:
    """A CmdStan output file, less the variables named."""
    names, values = _read(path, without)
    return pl.DataFrame(values, schema=names, orient="row")


def _read(path: Path, without: Collection[str] = ()) -> tuple[list[str], Floats]:
    with path.open() as file:
        lines = (line.rstrip() for line in file if not line.startswith("#"))
        names = next(lines).split(",")
        kept = [n for n, name in enumerate(names) if name.split(".")[0] not in without]
        return [names[n] for n in kept], np.loadtxt(lines, delimiter=",", usecols=kept, ndmin=2)


def vector(output: pl.DataFrame, name: str) -> Floats:
    """A row for each draw. A matrix comes column by column."""
    columns = [column for column in output.columns if column.startswith(f"{name}.")]
    return output[columns].to_numpy() if columns else np.zeros((output.height, 0))


def parameter_names(output: pl.DataFrame) -> list[str]:
    names = output.columns[: output.columns.index(FIRST_TRANSFORMED)]
    return [name for name in names if not name.endswith("__")]


def as_start(names: list[str], point: Floats) -> dict[str, Any]:
    """One point, as starting values."""
    variables = stanio.parse_header(",".join(names))
    return {name: variable.extract_reshape(point) for name, variable in variables.items()}
