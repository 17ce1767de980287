"""Lin's CCC, and the moment CCCs of replicates, resampled by patient."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import special

from raterflow.ratings.continuous.arrange import Arranged
from raterflow.ratings.continuous.classical.estimate import Estimate
from raterflow.ratings.continuous.fitting.quantities import concordance, gaps
from raterflow.ratings.continuous.limits import FEWEST_ITEMS, MOST_COLUMNS
from raterflow.ratings.continuous.pairs import cell_summaries, first_reads
from raterflow.ratings.ordinal.fitting.arrays import Floats, distinct

RESAMPLES = 2_000
Statistic = Callable[[Floats], Floats]


def estimates(
    arranged: Arranged, raters: list[int], level: float, rng: Generator
) -> Iterator[Estimate]:
    """On the items that all of `raters` read. Lin's takes each one's first read."""
    if not 2 <= len(raters) <= MOST_COLUMNS:
        return
    sums, n = _sums(arranged, raters, arranged.readings.table)
    if len(sums) < FEWEST_ITEMS:
        return
    if np.isin(raters, arranged.readings.replicated).all():
        for kind in ("total", "inter"):
            statistic = partial(_ccc, k=len(raters), kind=kind)
            yield _by_moments(f"ccc_{kind}", statistic, sums, n, level)
    if (first := first_reads(arranged)) is None:
        return
    sums, n = _sums(arranged, raters, first)
    lin, patients = partial(_ccc, k=len(raters), kind="lin"), len(sums)
    yield Estimate("ccc", "jackknife_z", *_jackknife(lin, sums, level, fisher=True), n)
    yield Estimate("ccc", "jackknife", *_jackknife(lin, sums, level, fisher=False), n)
    picks = (rng.integers(patients, size=patients) for _ in range(RESAMPLES))
    resampled = lin(np.array([np.bincount(own, minlength=patients) @ sums for own in picks]))
    tails = [(1 - level) / 2, (1 + level) / 2]
    lower, upper = np.quantile(np.nan_to_num(resampled), tails, method="weibull")
    yield Estimate("ccc", "bootstrap", float(lin(sums.sum(axis=0))), lower, upper, n)


def intra(arranged: Arranged, rater: int, level: float) -> Iterator[Estimate]:
    sums, n = _sums(arranged, [rater], arranged.readings.table)
    if len(sums) >= FEWEST_ITEMS:
        yield _by_moments("ccc_intra", partial(_ccc, k=1, kind="intra"), sums, n, level)


def _by_moments(name: str, statistic: Statistic, sums: Floats, n: int, level: float) -> Estimate:
    """The jackknife's interval, around the plain estimate."""
    estimate = float(statistic(sums.sum(axis=0)))
    centre, *limits = np.arctanh(_jackknife(statistic, sums, level, fisher=True))
    lower, upper = np.tanh(np.arctanh(estimate) + np.array(limits) - centre)
    return Estimate(name, "moments", estimate, lower, upper, n)


def _sums(arranged: Arranged, raters: list[int], table: Floats) -> tuple[Floats, int]:
    """For each patient, sums over their complete items of all that a CCC needs."""
    readings = arranged.readings
    complete = ~np.isnan(table[:, raters]).any(axis=1)
    values, count, squares = (
        own[complete][:, raters] for own in (table, *cell_summaries(readings))
    )
    products = (values[:, :, None] * values[:, None]).reshape(len(values), len(raters) ** 2)
    terms = np.column_stack([np.ones(len(values)), values, squares, count - 1, 1 / count, products])
    patient = distinct(distinct(readings.patient, readings.item)[0][0][complete])[1]
    return np.column_stack([np.bincount(patient, term) for term in terms.T]), len(values)


def _ccc(sums: Floats, k: int, kind: str) -> Floats:
    n = sums[..., :1]
    mean, squares, df, share, products = np.split(sums[..., 1:] / n, k * np.arange(1, 5), axis=-1)
    cov = products.reshape(*mean.shape, k) - mean[..., None] * mean[..., None, :]
    if kind == "lin":
        return concordance(cov, gaps(mean))
    error = (squares / df)[..., None] * np.eye(k)
    stable = cov * (n / (n - 1))[..., None] - error * share[..., None]
    if kind == "intra":
        return np.asarray((stable / (stable + error))[..., 0, 0])
    return concordance(stable + error * (kind == "total"), gaps(mean))


def _jackknife(
    statistic: Statistic, sums: Floats, level: float, fisher: bool
) -> tuple[float, float, float]:
    """The bias-corrected estimate and its t interval."""
    n, total = len(sums), sums.sum(axis=0)
    whole, without = statistic(total), statistic(total - sums)
    if fisher:
        whole, without = np.arctanh(whole), np.arctanh(without)
    pseudo = n * whole - (n - 1) * without
    half = special.stdtrit(n - 1, (1 + level) / 2) * pseudo.std(ddof=1) / np.sqrt(n)
    found = pseudo.mean() + np.array([0, -half, half])
    estimate, lower, upper = np.tanh(found) if fisher else found
    return estimate, lower, upper
