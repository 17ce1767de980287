"""Whether a run of the sampler can be trusted."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from raterflow.ratings.ordinal.fitting.arrays import Floats

RHAT_LIMIT = 1.01
SOUND_RHAT = 1.05
ESS_FLOOR = 400
ICC_BULK_ESS_FLOOR = 1_000


@dataclass(frozen=True)
class Diagnosis:
    quantities: dict[str, dict[str, float]]
    """Each reported quantity's worst `rhat`, `ess_bulk` and `ess_tail`."""
    divergences: int

    def worst(self, measure: str) -> float:
        values = [measures[measure] for measures in self.quantities.values()]
        return max(values) if measure == "rhat" else min(values)

    @property
    def ess_shortfall(self) -> float:
        """How many times more effective draws are needed; at most 1 if there are enough."""
        return max(
            max(_bulk_floor(name) / measures["ess_bulk"], ESS_FLOOR / measures["ess_tail"])
            for name, measures in self.quantities.items()
        )

    @property
    def shortfall(self) -> float:
        """The same for every check of mixing, as R-hat less 1 falls in step with more draws."""
        return max(self.ess_shortfall, (self.worst("rhat") - 1) / (RHAT_LIMIT - 1))

    @property
    def is_sound(self) -> bool:
        """Whether the draws are worth keeping, even if there are too few."""
        return not self.divergences and self.worst("rhat") <= SOUND_RHAT

    @property
    def problems(self) -> list[str]:
        problems = []
        if self.divergences:
            problems.append(f"{self.divergences} of the sampler's steps diverged")
        if (rhat := self.worst("rhat")) > RHAT_LIMIT:
            problems.append(f"the chains disagree (R-hat {rhat:.3f}, limit {RHAT_LIMIT})")
        if self.ess_shortfall > 1:
            percent = int(100 / self.ess_shortfall)
            problems.append(f"there are only {percent}% of the effective draws needed")
        return problems


def diagnose(reported: xr.Dataset, divergences: int) -> Diagnosis:
    quantities = {
        str(name): _measures(np.moveaxis(draws.to_numpy(), (0, 1), (-2, -1)))
        for name, draws in reported.items()
    }
    return Diagnosis(quantities, divergences)


def _bulk_floor(name: str) -> int:
    return ICC_BULK_ESS_FLOOR if name.startswith("icc") else ESS_FLOOR


def _measures(draws: Floats) -> dict[str, float]:
    with np.errstate(all="ignore"):
        rhat = array_stats.rhat(draws)
        bulk = array_stats.ess(draws, method="bulk")
        tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
    # Chains that never moved have no diagnostics, and must not pass for that.
    return {
        "rhat": float(np.nan_to_num(rhat, nan=99, posinf=99).max()),
        "ess_bulk": float(np.nan_to_num(bulk, nan=1).min()),
        "ess_tail": float(np.nan_to_num(tail, nan=1).min()),
    }
