"""Choose an integration rule from a pilot, and measure its error."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import Mask
from raterflow.ratings.ordinal.fitting.bridging import Bridging
from raterflow.ratings.ordinal.fitting.cloud import POINTS, Cloud
from raterflow.ratings.ordinal.fitting.integrated import Integral
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.fitting.parameters import parameter_data, rough_start
from raterflow.ratings.ordinal.fitting.patterns import Patterns
from raterflow.ratings.ordinal.fitting.program import (
    NoMode,
    Program,
    as_start,
    parameter_names,
    vector,
)
from raterflow.ratings.ordinal.fitting.rule import Rule, rule_for

ERROR_LIMIT = 0.1
"""The largest SD allowed of the difference in log density from a finer, unpruned rule."""
MOST_PILOTS = 5
MOST_COST = 40_000_000
MOST_PARAMETERS = 3_000
# With covariates, ratings may share so little work that sampling their effects is quicker.
MOST_TAIL_AREAS_PER_RATING = 60
CHEAP_TAIL_AREAS = 100_000


class CannotIntegrate(Exception):
    """No affordable rule is accurate enough."""


class Integrator:
    def __init__(self, model: Model, executable: Path, scratch: Path) -> None:
        if model.by_item:
            raise CannotIntegrate
        self.model, self._executable, self._scratch = model, executable, scratch
        self._patterns = Patterns(model)
        self._parameters = parameter_data(model)
        # The pilot understates the tails of a small study, where a finer rule costs little.
        self._least_rank = int(model.is_small)

    def start(self) -> Cloud:
        """Fit an unpruned pilot, and settle on a first rule."""
        if self.model.slots + len(self.model.lean_slots) > MOST_PARAMETERS:
            raise CannotIntegrate
        try:
            cloud = self._pilot()
        except NoMode as error:
            raise CannotIntegrate from error
        self.adapt(cloud)
        areas = self.integral.data["tails"] * self.integral.data["nodes"]
        most = max(CHEAP_TAIL_AREAS, MOST_TAIL_AREAS_PER_RATING * len(self.model.label))
        if self.model.covariates.count and areas > most:
            raise CannotIntegrate
        return cloud

    def adapt(self, cloud: Cloud, finer: bool = False) -> None:
        """Take the coarsest rule that passes the check at these points, with room to spare."""
        self._least_rank += finer
        for rank, rule in enumerate(self._rules(cloud)):
            if rank >= self._least_rank:
                self._use(rule, cloud)
                if self.error(cloud) < 0.7 * ERROR_LIMIT:
                    self._least_rank = rank
                    return
        raise CannotIntegrate

    def error(self, cloud: Cloud) -> float:
        """The larger of the errors on the draws and on the wider points."""
        points = cloud.points
        difference = self.program.log_density(points)[0] - self._reference.log_density(points)[0]
        if not np.isfinite(difference).all():
            return np.inf
        return float(difference.reshape(2, POINTS).std(axis=1, ddof=1).max())

    def program_for(self, patterns: Patterns, rule: Rule, **shown: int) -> Program:
        return self._program(self._unpruned(patterns, rule), **shown)

    def program_without(self, patients: Mask) -> Program:
        """The present program, with some patients' ratings left out."""
        counts = self._patterns.counts(~patients)
        reports = Bridging(self.model).report_count(~patients)
        return self._program(self.integral, **counts, report_count=reports)

    def _rules(self, cloud: Cloud) -> Iterator[Rule]:
        """Ever finer. A posterior with long tails needs a rule for its widest points."""
        (spread,) = self.program.generate(cloud.frame, "spread")
        for quantile in (0.8, 0.95, 1):
            yield (rule := rule_for(self.model, spread, quantile))
        for _ in range(3):
            yield (rule := rule.refined())

    def _use(self, rule: Rule, cloud: Cloud) -> None:
        unpruned = self._unpruned(self._patterns, rule)
        (log_terms,) = self._program(unpruned, show_terms=1).generate(cloud.frame, "log_term")
        self.integral = unpruned.pruned(log_terms)
        self.program = self._program(self.integral)
        self._reference = self.program_for(self._patterns, rule.refined())

    def _pilot(self) -> Cloud:
        model = self.model
        guess = np.array([[model.rough_var_cases, 0.3 * model.has_item_rater, 0.5]])
        rule = rule_for(model, guess)
        start = rough_start(model, model.rough_var_cases)
        for _ in range(MOST_PILOTS):
            self.program = self.program_for(self._patterns, rule)
            output = self.program.mode(start)
            names = parameter_names(output)
            mode = output.select(names).to_numpy()[0]
            used, rule = rule, rule_for(model, vector(output, "spread"))
            if used.is_nearly_as_fine_as(rule):
                break
            start = as_start(names, mode)
        nudge = 1e-3
        _, gradients = self.program.log_density(np.vstack([mode, mode + nudge * np.eye(len(mode))]))
        if not np.isfinite(gradients).all():
            raise CannotIntegrate
        hessian = (gradients[1:] - gradients[0]) / nudge
        return Cloud.around_mode(
            names, mode, hessian, lambda points: self.program.log_density(points)[0], model.seed
        )

    def _unpruned(self, patterns: Patterns, rule: Rule) -> Integral:
        integral = Integral.unpruned(self.model, patterns, rule)
        if integral.cost > MOST_COST:
            raise CannotIntegrate
        return integral

    def _program(self, integral: Integral, **changes: object) -> Program:
        data = self._parameters | integral.data | changes
        return Program(self._executable, data, self._scratch, self.model.seed)
