"""One run of Stan's sampler, and how a later run tries harder."""

import logging
import tempfile
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
import polars as pl
from cmdstanpy import CmdStanModel

from raterflow.ratings.ordinal.fitting.arrays import StanData
from raterflow.ratings.ordinal.fitting.cloud import Cloud
from raterflow.ratings.ordinal.fitting.diagnostics import Diagnosis
from raterflow.ratings.ordinal.fitting.program import Program, as_start, read_output

CHAINS = 4
MOST_DRAWS = 16_000
MOST_DENSE_PARAMETERS = 1_000
SAMPLED_EFFECTS = ("patient_z", "item_z", "cell_z", "lean_patient_z", "lean_item_z")


@dataclass(frozen=True)
class Effort:
    warmup: int
    draws: int
    """Kept from each chain."""
    acceptance: float

    def harder(self, diagnosis: Diagnosis) -> "Effort":
        """Smaller steps against divergences, and more draws against slow mixing."""
        growth = 1 if diagnosis.shortfall <= 1 else min(4, 1.5 * diagnosis.shortfall)
        return Effort(
            warmup=ceil(1.5 * self.warmup),
            draws=min(MOST_DRAWS, ceil(growth * self.draws)),
            acceptance=1 - (1 - self.acceptance) / (4 if diagnosis.divergences else 1),
        )


def joined(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    """Two runs as one, each chain of the first followed by its fellow in the second."""
    runs = (run.iter_slices(run.height // CHAINS) for run in (earlier, later))
    parts: list[pl.DataFrame] = [part for chain in zip(*runs, strict=True) for part in chain]
    return pl.concat(parts)


def sample(
    program: Program, effort: Effort, start: Cloud | StanData, seed: int, cores: int
) -> pl.DataFrame:
    """The draws of every chain, one after another."""
    if isinstance(start, Cloud):
        dense = len(start.names) <= MOST_DENSE_PARAMETERS
        # The metric is known already, so warm-up only has to find the step size.
        options: StanData = {
            "inits": [
                as_start(start.names, point) for point in start.draws[:: len(start.draws) // CHAINS]
            ],
            "metric": "dense_e" if dense else "diag_e",
            "inv_metric": start.covariance if dense else np.diag(start.covariance),
            "step_size": 0.3,
            "adapt_init_phase": 0,
            "adapt_metric_window": 0,
            "adapt_step_size": effort.warmup,
        }
    else:
        options = {"inits": {name: value for name, value in start.items() if np.size(value)}}
    # Divergences and poor mixing are for the diagnosis to report.
    logging.getLogger("cmdstanpy").disabled = True
    with tempfile.TemporaryDirectory(dir=program.folder) as folder:
        run = CmdStanModel(exe_file=program.executable).sample(
            program.data_file,
            chains=CHAINS,
            parallel_chains=min(cores, CHAINS),
            seed=seed,
            iter_warmup=effort.warmup,
            iter_sampling=effort.draws,
            adapt_delta=effort.acceptance,
            output_dir=folder,
            sig_figs=9,
            show_progress=False,
            force_one_process_per_chain=True,
            **options,
        )
        return pl.concat([read_output(Path(file), SAMPLED_EFFECTS) for file in run.csv_files])
