"""How often each continuous model's 95% interval holds the truth, in small simulated studies.

    python benchmarks/continuous_recovery.py [studies of each kind]

The chains are short, and no study is set aside for its diagnostics.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from continuous.measured import TAILS
from continuous.truths import SCENARIOS

ITEMS, DRAWS = 40, 200


def main(studies: int) -> None:
    print("| Readings | Model | Truth | Bias | Intervals that hold it |")
    print("|---" * 5 + "|")
    for name, scenario in SCENARIOS.items():
        fits = (scenario.fitted(ITEMS, seed, DRAWS) for seed in range(studies))
        median, lower, upper = np.array([np.quantile(f[scenario.quantity], TAILS) for f in fits]).T
        truth = scenario.truth
        held = ((lower < truth) & (truth < upper)).sum()
        cells = [name, f"`{scenario.method}`", f"{truth:.3f}", f"{median.mean() - truth:+.3f}"]
        print("|", " | ".join([*cells, f"{held} of {studies}"]), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
