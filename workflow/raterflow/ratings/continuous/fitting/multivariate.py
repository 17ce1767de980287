"""Gibbs sampling of a table of items by raters: normal, t, skew-normal or skew-t.

A row is design x coefficients + skew * |z| + noise, where one gamma weight divides the variances
of both z and the noise (Sahu, Dey and Branco's family). Missing cells are drawn with the rest.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy import special

from raterflow.ratings.continuous.fitting import chains
from raterflow.ratings.continuous.fitting.exact import inverse_wishart, named_coefficients
from raterflow.ratings.continuous.fitting.model import Draws, Model
from raterflow.ratings.continuous.fitting.priors import inverse, matrix_prior
from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.fitting.sampler import CHAINS

SKEW_NU_RATE = 0.1


class MultivariateSampler:
    def __init__(self, model: Model, warmup: int, rng: Generator) -> None:
        self.model, self.rng, self.prior = model, rng, matrix_prior(model)
        self.skewed = model.spec.family == "skew"
        table, design = model.readings.table, model.readings.design
        (n, k), self.missing = table.shape, np.isnan(table)
        filled = np.where(self.missing, np.nanmean(table, axis=1, keepdims=True), table)
        self.values = np.tile(filled, (CHAINS, 1, 1))
        # By chain, item, rater and term. A skewed model's last term is |z|.
        self.terms = np.abs(rng.standard_normal((CHAINS, n, k, design.shape[1] + self.skewed)))
        self.terms[..., : design.shape[1]] = design[:, None]
        self.weight = np.ones((CHAINS, n))
        self.residual = self.values - filled.mean(axis=0)
        self.free_nu, self.walker = rng.normal(size=CHAINS), chains.Walker(rng, warmup)

        size = self.terms.shape[-1]
        precision = np.zeros((k, size, k, size))
        precision[:, 0, :, 0] = self.prior.precision
        if self.skewed:
            precision[:, -1, :, -1] = np.diag(k / np.diag(self.prior.scatter))
        self.prior_precision = precision.reshape(k * size, -1)
        self.prior_pull = (precision[:, :, :, 0] @ self.prior.mean).ravel()

    def states(self) -> Iterator[Draws]:
        while True:
            scatter = self.prior.scatter + (self.residual.mT * self.weight[:, None]) @ self.residual
            cov = inverse_wishart(self.prior.df + self.weight.shape[1], scatter, self.rng)
            precision = inverse(cov)
            coefficients = self._coefficients(precision)
            self._update_cells(precision, coefficients[:, -1])
            state = {"cov": cov}
            if self.skewed:
                state["skew"], coefficients = coefficients[:, -1], coefficients[:, :-1]
            if self.model.spec.heavy:
                state["nu"] = self._update_tails(precision)
            yield state | named_coefficients(coefficients)

    def _coefficients(self, precision: Floats) -> Floats:
        """By chain, term and rater."""
        _, n, k, size = self.terms.shape
        flat = self.terms.reshape(CHAINS, n, -1)
        weighted = flat * self.weight[..., None]
        joint = weighted.mT @ flat * precision.repeat(size, 1).repeat(size, 2)
        joint += self.prior_precision
        pull = (weighted * (self.values @ precision).repeat(size, 2)).sum(axis=1) + self.prior_pull
        noise = np.linalg.cholesky(joint) @ self.rng.standard_normal((CHAINS, k * size, 1))
        drawn = np.linalg.solve(joint, pull[..., None] + noise).reshape(CHAINS, k, size)
        self.residual = self.values - np.einsum("cikt,ckt->cik", self.terms, drawn)
        return drawn.mT

    def _update_cells(self, precision: Floats, skew: Floats) -> None:
        for rater in range(precision.shape[1]):
            absent = self.missing[:, rater]
            if not (self.skewed or absent.any()):
                continue
            own = precision[:, rater, [rater]]
            # The part of this rater's residual that the other raters' do not explain.
            surprise = (self.residual @ precision[:, rater, :, None])[..., 0] / own
            if self.skewed:
                slant, before = skew[:, [rater]], self.terms[:, :, rater, -1].copy()
                variance = 1 / (1 + slant**2 * own)
                centre = variance * slant * own * (surprise + slant * before)
                after = _positive_normal(centre, np.sqrt(variance / self.weight), self.rng)
                self.terms[:, :, rater, -1] = after
                self.residual[..., rater] -= slant * (after - before)
                surprise -= slant * (after - before)
            change = self.rng.normal(-surprise[:, absent], (own * self.weight[:, absent]) ** -0.5)
            self.values[:, absent, rater] += change
            self.residual[:, absent, rater] += change

    def _update_tails(self, precision: Floats) -> Floats:
        distance = np.einsum("cik,cik->ci", self.residual @ precision, self.residual)
        size = precision.shape[1] * (1 + self.skewed)
        if self.skewed:
            distance += (self.terms[..., -1] ** 2).sum(axis=2)
        with_prior = _exponential_nu if self.skewed else chains.uniform_nu

        def density(free: Floats) -> Floats:
            nu, prior = with_prior(free)
            return np.asarray(chains.t_log_density(distance, size, nu[:, None]).sum(axis=1) + prior)

        self.free_nu = self.walker(self.free_nu, density)
        nu = with_prior(self.free_nu)[0]
        self.weight = chains.t_weights(distance, size, nu[:, None], self.rng)
        return nu


def _exponential_nu(free: Floats) -> tuple[Floats, Floats]:
    return 2 + np.exp(free), free - SKEW_NU_RATE * np.exp(free)


def _positive_normal(centre: Floats, sd: Floats, rng: Generator) -> Floats:
    tail = special.log_ndtr(centre / sd) - rng.exponential(size=centre.shape)
    return np.asarray(centre - sd * special.ndtri_exp(tail))
