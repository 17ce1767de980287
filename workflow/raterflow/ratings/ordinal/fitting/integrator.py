"""Choose an integration rule from a pilot, and measure its error."""

from pathlib import Path

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.fitting.cloud import POINTS, Cloud
from raterflow.ratings.ordinal.fitting.integrated import Integral
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.fitting.parameters import parameter_data, rough_start
from raterflow.ratings.ordinal.fitting.patterns import Patterns
from raterflow.ratings.ordinal.fitting.program import (
    Program,
    ProgramError,
    as_start,
    parameter_names,
)
from raterflow.ratings.ordinal.fitting.rule import Rule, rule_for

ERROR_LIMIT = 0.1
"""The largest SD allowed of the difference in log density from a finer, unpruned rule."""
MOST_REFINEMENTS = 3
MOST_PILOTS = 5
MOST_COST = 40_000_000
MOST_PARAMETERS = 3_000


class CannotIntegrate(Exception):
    """No affordable rule is accurate enough."""


class Integrator:
    def __init__(self, model: Model, executable: Path, scratch: Path) -> None:
        self._model, self._executable, self._scratch = model, executable, scratch
        self._patterns = Patterns(model)
        self._parameters = parameter_data(model)
        self._refinements = 0

    def start(self) -> Cloud:
        """Fit an unpruned pilot, and settle on a first rule."""
        if self._model.slots + len(self._model.lean_slots) > MOST_PARAMETERS:
            raise CannotIntegrate
        try:
            cloud = self._pilot()
        except ProgramError as error:
            raise CannotIntegrate from error
        self.adapt(cloud)
        return cloud

    def adapt(self, cloud: Cloud) -> None:
        """Take the coarsest rule that passes the check at these points, with room to spare."""
        rule = self._rule_at(self.program, cloud.names, cloud.draws)
        for refinements in range(MOST_REFINEMENTS + 1):
            if refinements >= self._refinements:
                self._use(rule, cloud)
                if self.error(cloud) < 0.7 * ERROR_LIMIT:
                    self._refinements = refinements
                    return
            rule = rule.refined()
        raise CannotIntegrate

    def error(self, cloud: Cloud) -> float:
        """The larger of the errors on the draws and on the wider points."""
        points = cloud.points
        difference = self.program.log_density(points)[0] - self._reference.log_density(points)[0]
        if not np.isfinite(difference).all():
            return np.inf
        return float(difference.reshape(2, POINTS).std(axis=1, ddof=1).max())

    def _use(self, rule: Rule, cloud: Cloud) -> None:
        unpruned = self._unpruned(rule)
        shown = self._program(unpruned, show_terms=1).generate(cloud.names, cloud.points)
        self.integral = unpruned.pruned(shown.select("^log_term.*$").to_numpy())
        self.program = self._program(self.integral)
        self._reference = self._program(self._unpruned(rule.refined()))

    def _pilot(self) -> Cloud:
        model = self._model
        guess = np.array([[model.rough_var_cases], [0.3 * model.has_item_rater], [0.5]])
        rule = rule_for(model, *guess)
        start = rough_start(model, model.rough_var_cases)
        for _ in range(MOST_PILOTS):
            self.program = self._program(self._unpruned(rule))
            output = self.program.mode(start)
            names = parameter_names(output)
            mode = output.select(names).to_numpy()[0]
            used, rule = rule, rule_for(model, *output.select("^spread.*$").to_numpy().T)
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

    def _rule_at(self, program: Program, names: list[str], points: Floats) -> Rule:
        spread = program.generate(names, points).select("^spread.*$").to_numpy()
        return rule_for(self._model, *spread.T)

    def _unpruned(self, rule: Rule) -> Integral:
        integral = Integral.unpruned(self._model, self._patterns, rule)
        if integral.cost > MOST_COST:
            raise CannotIntegrate
        return integral

    def _program(self, integral: Integral, show_terms: int = 0) -> Program:
        data = self._parameters | integral.data | {"show_terms": show_terms}
        return Program(self._executable, data, self._scratch, self._model.seed)
