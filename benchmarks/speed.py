"""Effective samples of the worse ICC per CPU second: raterflow and its peers, side by side.

    python benchmarks/speed.py BASELINE_FOLDER [--rscript PATH] [--studies 5]

The folder holds literal.stan and study.csv. Without R, only literal.stan is run. Each peer is
charged for its sampling alone, and raterflow for its whole job. Exits non-zero on a missed target.
"""

import argparse
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from arviz_stats.base import array_stats
from cmdstanpy import CmdStanModel
from one_fit import CORES, KEPT_DRAWS, measured_fit
from studies import markdown, planned
from whole_run import measured_run

from raterflow import bundle
from raterflow.ratings.simulate import Truth, simulate
from raterflow.toolchain.compile import executable_for

PEERS = Path(__file__).parent / "peers"
FIRST_SEED = 7001
TARGETS = {"literal.stan": ("mixture", 50), "brms": ("down", 120), "MCMCglmm": ("down", 20)}


def worse_ess(variances: np.ndarray) -> float:
    """From chains of draws of the patient, item, rater and item x rater variances."""
    total = variances.sum(axis=-1) + 1
    iccs = [variances[..., :2].sum(axis=-1) / total, 1 - 1 / total]
    return float(array_stats.ess(np.array(iccs), method="bulk").min())


def sampled(executable: Path, data: object, sds: list[str], folder: Path) -> dict[str, float]:
    before, started = sum(os.times()[2:4]), time.perf_counter()
    run = CmdStanModel(exe_file=executable).sample(
        data,
        chains=4,
        parallel_chains=CORES,
        iter_sampling=KEPT_DRAWS,
        inits=0.5,
        seed=1,
        output_dir=folder,
        show_progress=False,
    )
    cost = {"cpu_s": sum(os.times()[2:4]) - before, "wall_s": time.perf_counter() - started}
    draws = run.draws()[:, :, [run.column_names.index(name) for name in sds]]
    ess = worse_ess(draws.swapaxes(0, 1) ** 2)
    return cost | {"ess": ess, "divergences": int(run.divergences.sum())}


def literal(numbered: pl.DataFrame, baseline: Path, folder: Path) -> dict[str, float]:
    sizes = {"C": "patient", "B": "item", "R": "rater", "T": "read", "K": "high"}
    columns = {"biopsy": "item", "rater": "rater", "test": "read", "lo": "low", "hi": "high"}
    data = {name: numbered[column].max() for name, column in sizes.items()}
    data |= {name: numbered[column].to_list() for name, column in columns.items()}
    data |= {"N": numbered.height}
    data |= {"patient_of": numbered.unique("item").sort("item")["patient"].to_list()}
    sds = [f"sigma[{n}]" for n in range(1, 5)]
    return sampled(executable_for("literal", stan=baseline), data, sds, folder)


def brms(ratings: Path, rscript: str, folder: Path) -> dict[str, float]:
    subprocess.run([rscript, PEERS / "brms.R", ratings, folder], check=True)
    # brms numbers its terms alphabetically: item, item:rater, patient, rater.
    sds = [f"sd_{n}[1]" for n in (3, 1, 4, 2)]
    return sampled(executable_for("brms", stan=folder), folder / "brms.json", sds, folder)


def mcmcglmm(ratings: Path, rscript: str, folder: Path) -> dict[str, float]:
    command = [rscript, PEERS / "mcmcglmm.R", ratings, folder / "draws.csv"]
    seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return {"cpu_s": seconds, "ess": worse_ess(pl.read_csv(folder / "draws.csv").to_numpy()[None])}


def peers(table: pl.DataFrame, baseline: Path, rscript: str | None) -> Iterator[tuple[str, dict]]:
    ids = pl.col("patient", "item", "rater", "read")
    numbered = table.select(ids.cast(int), pl.col("low", "high") + 1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield "literal.stan", literal(numbered, baseline, folder)
        if rscript:
            numbered.select(ids, stage="low").write_csv(ratings := folder / "ratings.csv")
            yield "MCMCglmm", mcmcglmm(ratings, rscript, folder)
            yield "brms", brms(ratings, rscript, folder)


def own(table: pl.DataFrame, *_: object) -> Iterator[tuple[str, dict]]:
    for method in ("mixture", "down"):
        yield method, measured_fit(planned(table, method).model_input, executable_for("ordinal"))


def demo_seconds() -> float:
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(bundle.CONFIG, folder := Path(scratch, "demo"))
        return measured_run(folder / bundle.DEMO_STUDY.name, "--forceall")["wall_s"]


def baseline_study(baseline: Path) -> pl.DataFrame:
    return pl.read_csv(baseline / "study.csv").select(
        pl.col("patient", "rater").cast(str),
        item=pl.col("biopsy").cast(str),
        read=pl.col("test").cast(str),
        low=pl.col("lo").cast(pl.Int16) - 1,
        high=pl.col("hi").cast(pl.Int16) - 1,
        scale=pl.lit("stage"),
        role=pl.lit("reader"),
        visit=pl.lit(""),
        repeat=0,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("--rscript")
    parser.add_argument("--studies", type=int, default=5)
    options = parser.parse_args()
    logging.getLogger("cmdstanpy").disabled = True
    studies = [("study.csv", baseline_study(options.baseline), None)] + [
        ("simulated", simulate(Truth(), FIRST_SEED + n), options.rscript)
        for n in range(options.studies)
    ]
    rows = []
    for fits, (number, (data, table, rscript)) in product((peers, own), enumerate(studies)):
        for fit, measures in fits(table, options.baseline, rscript):
            rows.append({"data": data, "study": number, "fit": fit} | measures)
            print(rows[-1], file=sys.stderr, flush=True)
    results = pl.DataFrame(rows).with_columns(ess_per_s=pl.col("ess") / pl.col("cpu_s"))
    measures = pl.col("cpu_s", "ess", "ess_per_s", "divergences").median()
    print(markdown(results.group_by("data", "fit", maintain_order=True).agg(measures), 1))
    demo, one_fit = demo_seconds(), results.filter(fit="literal.stan")["wall_s"].median()
    print(f"Wall time: the whole demo {demo:.0f} s, and one literal.stan fit {one_fit:.0f} s")
    missed = demo > one_fit
    for (data,), part in results.group_by("data", maintain_order=True):
        speeds = part.pivot("fit", index="study", values="ess_per_s")
        for peer, (ours, target) in TARGETS.items():
            if peer in speeds.columns:
                ratios = speeds[ours] / speeds[peer]
                missed |= ratios.median() < target
                print(
                    f"{data}: {ours} is {ratios.median():.0f} x {peer} "
                    f"({ratios.min():.0f} to {ratios.max():.0f}; target {target})"
                )
    sys.exit(missed)


if __name__ == "__main__":
    main()
