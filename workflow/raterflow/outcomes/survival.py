"""Cox models of one feature, Kaplan-Meier curves and log-rank tests, through statsmodels."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, ndtr, ndtri
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, Mask
from raterflow.ratings.ordinal.summary.posterior import Row

FEWEST_EVENTS = 5
LARGEST_LOG = 700
"""Of a hazard ratio. Past this, floating point gives way."""
NOT_CONVERGED = "the model does not converge: its hazard ratio is zero or infinite"


@dataclass(frozen=True)
class Sample:
    """Patients who have a time, an event's status and a value."""

    time: Floats
    event: Mask
    value: Floats

    def where(self, kept: Mask) -> "Sample":
        return Sample(self.time[kept], self.event[kept], self.value[kept])

    @property
    def fault(self) -> str:
        """Why there can be no Cox model; empty if there can."""
        if not len(self.value):
            return "no values"
        if not np.ptp(self.value):
            return "the feature is constant"
        if self.event.sum() < FEWEST_EVENTS:
            return f"fewer than {FEWEST_EVENTS} events"
        return ""

    @property
    def is_separated(self) -> bool:
        """Whether each event has the highest value of those at risk, or each the lowest."""
        order = np.argsort(-self.time, kind="stable")
        time, value = -self.time[order], self.value[order]
        last_at_risk = np.searchsorted(time, time, "right") - 1
        return any(
            (side == np.maximum.accumulate(side)[last_at_risk])[self.event[order]].all()
            for side in (value, -value)
        )


def cox(sample: Sample, level: float) -> Row:
    """Efron's ties. The hazard ratio is for one SD, and `p` is the likelihood ratio test's.

    A model that does not converge has the score test's `p`, which needs no estimate.
    """
    sd = sample.value.std(ddof=1)
    standard = Sample(sample.time, sample.event, (sample.value - sample.value.mean()) / sd)
    risk_sets = _RiskSets(standard)
    # statsmodels' steps are slow, and overshoot on a skewed feature, so it starts at the answer.
    with np.errstate(all="ignore"):
        start = None if sample.is_separated else risk_sets.best_slope()
    failed = {"reason": NOT_CONVERGED, "p": risk_sets.score_test()}
    if start is None:
        return failed
    model = PHReg(standard.time, standard.value[:, None], standard.event.astype(int), ties="efron")
    with warnings.catch_warnings(action="ignore"):
        fit = model.fit(start_params=[start], tol=1e-6)
        (slope,), (se,), gain = fit.params, fit.bse, fit.llf - model.loglike(np.zeros(1))
    if not np.isfinite([slope, se, gain]).all():
        return failed
    logs = slope + np.array([0, -1, 1]) * ndtri((1 + level) / 2) * se
    ratio, lower, upper = np.exp(logs.clip(-LARGEST_LOG, LARGEST_LOG))
    return {
        "hazard_ratio": ratio,
        "lower": lower,
        "upper": upper,
        "sd": sd,
        "coefficient": slope / sd,
        "se": se / sd,
        "p": chdtrc(1, max(0, 2 * gain)),
        "p_wald": 2 * ndtr(-abs(slope / se)),
        "p_proportional": risk_sets.proportional_hazards(slope),
    }


class _RiskSets:
    """Who is at risk at each event, for the test of proportional hazards that statsmodels lacks."""

    def __init__(self, sample: Sample) -> None:
        order = np.lexsort((~sample.event, sample.time))
        time, self._event, self._value = (
            sample.time[order],
            sample.event[order],
            sample.value[order],
        )
        self._first = np.searchsorted(time, time[self._event], "left")
        starts, self._place, tied = np.unique(self._first, return_inverse=True, return_counts=True)
        self._tied_share = (np.flatnonzero(self._event) - self._first) / tied[self._place]
        self._elapsed = 1 - np.cumprod(np.append(1, 1 - tied / (len(time) - starts)))[self._place]

    def best_slope(self) -> float | None:
        def score(slope: float) -> float:
            return float(self._residuals(slope)[0].sum())

        side = np.sign(score(0)) or 1
        for far in side * 2.0 ** np.arange(-1, 12):
            if side * score(far) < 0:
                return float(brentq(score, 0, far, xtol=1e-10))
        return None

    def score_test(self) -> float:
        residual, variance = self._residuals(0)
        return (
            float(chdtrc(1, residual.sum() ** 2 / variance.sum())) if variance.sum() > 1e-9 else 1.0
        )

    def proportional_hazards(self, slope: float) -> float | None:
        """The p of the score test for a slope that changes with Kaplan-Meier time."""
        residual, variance = self._residuals(slope)
        elapsed = self._elapsed - self._elapsed @ variance / variance.sum()
        information = elapsed**2 @ variance
        return chdtrc(1, (elapsed @ residual) ** 2 / information) if information > 1e-9 else None

    def _residuals(self, slope: float) -> tuple[Floats, Floats]:
        """Schoenfeld's, and their variances."""
        value, event = self._value, self._event
        moments = np.exp(slope * value - (slope * value).max()) * np.vander(value, 3, True).T
        at_risk = np.cumsum(moments[:, ::-1], axis=1)[:, ::-1][:, self._first]
        of_tied = np.array([np.bincount(self._place, moment[event]) for moment in moments])
        total, first, second = at_risk - self._tied_share * of_tied[:, self._place]
        return value[event] - first / total, second / total - (first / total) ** 2


def kaplan_meier(time: Floats, event: Mask) -> list[Row]:
    """At time 0, at each event, and at the end of follow-up."""
    with warnings.catch_warnings(action="ignore"):
        curve = SurvfuncRight(time, event.astype(int))
    times = np.unique([0, *curve.surv_times, time.max()])
    survival = np.append(1, curve.surv_prob)[np.searchsorted(curve.surv_times, times, "right")]
    return [{"time": t, "survival": s} for t, s in zip(times, survival, strict=True)]


def log_rank(time: Floats, event: Mask, group: Ints) -> float | None:
    # A group that has left before the first event has nothing to compare.
    informs = np.isin(group, group[time >= time[event].min()])
    if len(np.unique(group[informs])) < 2:
        return None
    statistic, _ = survdiff(time[informs], event[informs].astype(int), group[informs])
    return float(chdtrc(len(np.unique(group[informs])) - 1, statistic))
