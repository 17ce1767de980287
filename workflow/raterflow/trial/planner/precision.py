"""How wide the inter-rater ICC's interval will be, from the model's Fisher information."""

from bisect import bisect_left
from itertools import combinations_with_replacement

import numpy as np
from scipy import stats
from scipy.special import gammaln, logsumexp, ndtr, roots_hermitenorm

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.trial.planner.readers import Readers

FEWEST_ITEMS, MOST_ITEMS = 10, 100_000
SIMULATED_ITEMS = 2_000
DRAWS = 4_000
NUDGE = 1e-4


class Precision:
    """For a study in which each of `panel` raters reads every item `reads` times."""

    def __init__(
        self, readers: Readers, panel: int, reads: int, rater_scale: float, rng: np.random.Generator
    ) -> None:
        self._panel, self._reads = panel, reads
        # From here on the unit is the noise, which with one read includes the own view.
        unit = readers.noise_sd if reads > 1 else float(np.hypot(readers.noise_sd, readers.view_sd))
        self._var_cases = unit**-2
        self._var_view = (readers.view_sd / unit) ** 2 * (reads > 1)
        self._var_rater = (readers.severity_sd / unit) ** 2
        self._noise = 1 + (readers.drift_sd / unit) ** 2
        self._normal = rng.standard_normal((DRAWS, 2)) @ self._root(readers, unit, rng).T
        self._errors = rng.standard_normal((DRAWS, panel))
        self._uniform, self._rater_scale = rng.random(DRAWS), rater_scale

    def width(self, items: int, raters: str, level: float) -> float:
        log_cases, view = (self._normal / np.sqrt(items)).T
        cases = self._var_cases * np.exp(log_cases)
        view = np.abs(self._var_view + view)
        # The raters' spread in a typical study, and the error in each one's mean
        spread = self._var_rater * stats.chi2.median(self._panel - 1) / (self._panel - 1)
        error = (self._var_view + 1.3 / self._reads) / items
        if raters == "new":
            between = self._population(spread + error, error)
        else:
            effects = np.linspace(-1, 1, self._panel)
            effects *= np.sqrt(spread) / effects.std(ddof=1)
            between = (effects + np.sqrt(error) * self._errors).var(axis=1, ddof=1)
        icc = cases / (cases + between * np.exp(log_cases / 2) + view + self._noise)
        return float(np.ptp(np.quantile(icc, [(1 - level) / 2, (1 + level) / 2])))

    def items_needed(self, width: float, raters: str, level: float) -> int | None:
        items = bisect_left(
            range(MOST_ITEMS + 1), -width, FEWEST_ITEMS, key=lambda n: -self.width(n, raters, level)
        )
        return items if items <= MOST_ITEMS else None

    def _population(self, observed: float, error: float) -> Floats:
        """Draws of the variance between all raters, given that between the study's."""
        sd = np.geomspace(1e-3, 100, 400)
        total, freedom = sd**2 + error, self._panel - 1
        log_mass = np.log(sd) - 2 * np.log1p((sd / self._rater_scale) ** 2 / 3)
        log_mass -= freedom / 2 * (np.log(total) + observed / total)
        mass = np.cumsum(np.exp(log_mass - log_mass.max()))
        return np.asarray(np.interp(self._uniform, mass / mass[-1], sd) ** 2)

    def _root(self, readers: Readers, unit: float, rng: np.random.Generator) -> Floats:
        """A root of one item's share of the covariance of log var(cases) and var(view)."""
        between = bool((readers.edges[::2] < readers.edges[1::2]).any())
        edges = (readers.edges if between else readers.cuts) / unit
        truth = np.array([np.log(self._var_cases), self._var_view, *edges])
        to_labels = np.eye(len(edges) + 1) if between else _hedging(readers)
        step = min(0.5, 1 / np.sqrt(1 + self._var_cases * self._panel * self._reads))
        grid = np.arange(-4.5, 4.5, max(step, 0.02))
        log_weight = -(grid**2) / 2 - logsumexp(-(grid**2) / 2)
        here = self._log_cells(truth, grid, to_labels)
        points = rng.choice(len(grid), SIMULATED_ITEMS, p=np.exp(log_weight))
        below = np.exp(here).cumsum(axis=0).T[points]
        cells = np.array(
            [(below[:, :-1] < rng.random((len(points), 1))).sum(axis=1) for _ in range(self._panel)]
        )
        joint = here[cells].sum(axis=0) + log_weight
        posterior = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
        free = [n for n in range(len(truth)) if n != 1 or self._reads > 1]
        scores = np.zeros((SIMULATED_ITEMS, len(truth)))
        for n in free:
            slope = self._log_cells(truth + NUDGE * np.eye(len(truth))[n], grid, to_labels) - here
            scores[:, n] = (slope[cells].sum(axis=0) * posterior).sum(axis=1) / NUDGE
        covariance = np.linalg.pinv(scores.T @ scores / SIMULATED_ITEMS, hermitian=True)[:2, :2]
        return np.asarray(np.linalg.cholesky(covariance + 1e-12 * np.eye(2)))

    def _log_cells(self, parameters: Floats, grid: Floats, to_labels: Floats) -> Floats:
        """For each set of labels that a rater can give an item, at each point of the grid."""
        log_cases, var_view, *edges = parameters
        node, weight = roots_hermitenorm(15 if self._reads > 1 else 1)
        score = np.exp(log_cases / 2) * grid[:, None] + np.sqrt(var_view) * node
        label = np.diff(ndtr(edges - score[..., None]), prepend=0, append=1) @ to_labels
        sets = np.array(list(combinations_with_replacement(range(label.shape[-1]), self._reads)))
        repeats = (sets[:, :, None] == np.arange(label.shape[-1])).sum(axis=1)
        orders = np.exp(gammaln(self._reads + 1) - gammaln(repeats + 1).sum(axis=1))
        cells = np.einsum("gns,n->sg", label[..., sets].prod(axis=-1), weight / weight.sum())
        return np.asarray(np.log(orders[:, None] * cells.clip(1e-300)))


def _hedging(readers: Readers) -> Floats:
    """The chance of each label (columns) given each stage, for the average reader."""
    up, down = (
        (share[:, None] * readers.rate).mean(axis=0) for share in (readers.lean, 1 - readers.lean)
    )
    stages = np.arange(len(up) + 1)
    chances = np.zeros((len(stages), 2 * len(up) + 1))
    chances[stages[:-1], 2 * stages[:-1] + 1] = up
    chances[stages[1:], 2 * stages[1:] - 1] = down
    chances[stages, 2 * stages] = 1 - chances.sum(axis=1)
    return chances
