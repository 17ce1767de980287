"""Gibbs sampling of the one-way and two-way models, where t errors allow no closed form.

Each variance is updated with its own effects integrated out. Each effect is drawn twice, given the
readings and given its sum with the effects nested in it: one of the two mixes well at any ICC.
Where errors are t, so are the item x rater effects: a rater can misread an item at every read.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.random import Generator

from raterflow.ratings.continuous.fitting import chains
from raterflow.ratings.continuous.fitting.chains import Walker
from raterflow.ratings.continuous.fitting.model import T_TERMS, Draws, Model, means
from raterflow.ratings.continuous.fitting.priors import GAMMA, MEAN_SD, POWERS, half_t
from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, starts
from raterflow.ratings.ordinal.fitting.sampler import CHAINS

FLAT = np.log(1e3)
_SHEAR = 1.2
"""The data fix log(scale) + _SHEAR / nu far better than the scale, so nu moves along that line."""
_NESTED = (
    ("item", "item_rater"),
    ("item", "occasion"),
    ("rater", "item_rater"),
    ("patient", "item"),
    ("grand", "patient"),
    ("grand", "item"),
    ("grand", "rater"),
)


class Grouping:
    def __init__(self, level: Ints) -> None:
        self.level, self.size = level, int(level.max()) + 1
        self._flat = (level + self.size * np.arange(CHAINS)[:, None]).ravel()
        self._counts, self._order = np.bincount(level), np.argsort(level, kind="stable")
        self._firsts = starts(self._counts)[:-1]

    def one_of_each(self, rng: Generator) -> Ints:
        return np.asarray(self._order[self._firsts + rng.integers(self._counts)])

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self._flat, values.ravel()).reshape(CHAINS, -1).astype(float, copy=False)

    def spread(self, effects: Floats) -> Floats:
        return effects.take(self.level, axis=1)


class ComponentSampler:
    def __init__(self, model: Model, warmup: int, rng: Generator) -> None:
        self.model, self.rng = model, rng
        readings = model.readings
        levels = {"grand": np.zeros_like(readings.item)} | readings.components
        if readings.raters > 1:
            levels["rater"] = readings.rater
        self.groups = {name: Grouping(level) for name, level in levels.items()}
        self.nested = {}
        for outer, inner in _NESTED:
            if outer in levels and inner in levels:
                parent = np.zeros(self.groups[inner].size, dtype=np.int64)
                parent[levels[inner]] = levels[outer]
                self.nested[outer, inner] = Grouping(parent)
        self.free = [*readings.components, *["rater"] * model.random_raters]
        self.walkers = {name: Walker(rng, warmup) for name in (*self.free, "error", "nu")}
        self.log_sd = {name: np.full(CHAINS, FLAT) for name in levels}
        self.origin = 0.0
        if model.spec.prior == "conjugate":
            self.log_sd["grand"][:] = np.log(MEAN_SD / readings.spread)
            self.origin = -readings.centre / readings.spread
        self.effects = {name: np.zeros((CHAINS, g.size)) for name, g in self.groups.items()}
        # A gross outlier must start as an error, or a chain may keep it as an extreme item.
        middle = np.median(readings.value)
        typical = np.quantile(np.abs(readings.value - middle), 0.9) or 1.0
        start = np.clip(readings.value - middle, -3 * typical, 3 * typical)
        self.effects["grand"] += middle - self.origin
        self.effects["item"] += means(readings.item, start)
        self.residual = readings.value - middle - self.groups["item"].spread(self.effects["item"])
        for name in (*self.free, "error"):
            self.log_sd[name] = np.log(typical / 3) + rng.normal(0, 0.5, CHAINS)
        self.free_nu = rng.normal(size=CHAINS)
        self.t_effects = [name for name in T_TERMS if name in levels and model.spec.heavy]
        self.mixing = {name: np.ones((CHAINS, g.size)) for name, g in self.groups.items()}

    def states(self) -> Iterator[Draws]:
        while True:
            if self.model.spec.heavy:
                self._switch_sides()
            precision = self._update_errors()
            for name, group in self.groups.items():
                weight = group.sums(precision)
                total = group.sums(precision * self.residual) + weight * self.effects[name]
                if name in self.free:
                    relative = (own / self.mixing[name] for own in (weight, total**2))
                    density = partial(self._collapsed, name, *relative)
                    self.log_sd[name] = self.walkers[name](self.log_sd[name], density)
                self.residual -= group.spread(self._redraw(name, weight, total))
            for (outer, inner), group in self.nested.items():
                inverse = self._precision(inner)
                weight = group.sums(inverse)
                total = group.sums(inverse * self.effects[inner]) + weight * self.effects[outer]
                self.effects[inner] -= group.spread(self._redraw(outer, weight, total))
            state = {f"var_{name}": np.exp(2 * self.log_sd[name]) for name in (*self.free, "error")}
            state["mean"] = self.origin + self.effects["grand"] + self.effects.get("rater", 0)
            if self.model.spec.heavy:
                state["nu"] = chains.uniform_nu(self.free_nu)[0]
            yield state

    def _precision(self, name: str) -> Floats:
        return np.asarray(self.mixing[name] * np.exp(-2 * self.log_sd[name])[:, None])

    def _switch_sides(self) -> None:
        """Where two readings clash, either may be the outlier: jump between those modes."""
        nu = chains.uniform_nu(self.free_nu)[0][:, None]

        def density(name: str, values: Floats) -> Floats:
            distance = values**2 * np.exp(-2 * self.log_sd[name])[:, None]
            is_t = name == "error" or name in self.t_effects
            return np.asarray(-((nu + 1) * np.log1p(distance / nu) if is_t else distance) / 2)

        moves = [(name, "error") for name in self.free if name not in ("patient", "rater")]
        for outer, inner in [*moves, *(("item", name) for name in self.t_effects)]:
            group = self.groups[outer] if inner == "error" else self.nested[outer, inner]
            own, parts = self.effects[outer], self.effects.get(inner, self.residual)
            shift = parts[:, group.one_of_each(self.rng)] - parts[:, group.one_of_each(self.rng)]
            gain = group.sums(density(inner, parts - group.spread(shift)) - density(inner, parts))
            gain += density(outer, own + shift) - density(outer, own)
            shift *= -gain < self.rng.exponential(size=gain.shape)
            own += shift
            parts -= group.spread(shift)

    def _redraw(self, name: str, weight: Floats, total: Floats) -> Floats:
        """Draw the effects afresh, and return how they changed."""
        variance = 1 / (weight + self._precision(name))
        before = self.effects[name]
        noise = self.rng.standard_normal(variance.shape)
        self.effects[name] = variance * total + np.sqrt(variance) * noise
        return self.effects[name] - before

    def _collapsed(self, name: str, weight: Floats, squares: Floats, log_sd: Floats) -> Floats:
        variance = np.exp(2 * log_sd)[:, None]
        widening = 1 + variance * weight
        fit = (variance * squares / widening - np.log(widening)).sum(axis=1) / 2
        return np.asarray(fit + self._prior(name, log_sd))

    def _update_errors(self) -> Floats:
        """Update the errors' scale and tails, and return each reading's precision."""
        squares, count = self.residual**2, self.residual.shape[1]

        def density(log_sd: Floats, nu: Floats | None) -> Floats:
            distance = squares * np.exp(-2 * log_sd)[:, None]
            each = -distance / 2 if nu is None else chains.t_log_density(distance, 1, nu[:, None])
            return np.asarray(each.sum(axis=1) - count * log_sd + self._prior("error", log_sd))

        nu = chains.uniform_nu(self.free_nu)[0] if self.model.spec.heavy else None
        log_sd = self.walkers["error"](self.log_sd["error"], partial(density, nu=nu))
        weights = np.ones_like(squares)
        if nu is not None:
            held = log_sd + _SHEAR / nu
            effects = {
                name: self.effects[name] ** 2 * np.exp(-2 * self.log_sd[name])[:, None]
                for name in self.t_effects
            }

            def of_nu(free: Floats) -> Floats:
                nu, prior = chains.uniform_nu(free)
                for distance in effects.values():
                    prior = prior + chains.t_log_density(distance, 1, nu[:, None]).sum(axis=1)
                return density(held - _SHEAR / nu, nu) + prior

            self.free_nu = self.walkers["nu"](self.free_nu, of_nu)
            nu = chains.uniform_nu(self.free_nu)[0]
            log_sd = held - _SHEAR / nu
            distance = squares * np.exp(-2 * log_sd)[:, None]
            weights = chains.t_weights(distance, 1, nu[:, None], self.rng)
            for name, distance in effects.items():
                self.mixing[name] = chains.t_weights(distance, 1, nu[:, None], self.rng)
        self.log_sd["error"] = log_sd
        return np.asarray(weights * np.exp(-2 * log_sd)[:, None])

    def _prior(self, name: str, log_sd: Floats) -> Floats:
        spec, readings = self.model.spec, self.model.readings
        if spec.family == "twoway" or name == "patient":
            return half_t(log_sd)
        if spec.prior == "conjugate":
            return np.asarray(-GAMMA * (2 * log_sd + np.exp(-2 * log_sd) / readings.spread**2))
        a, b = POWERS[spec.prior]
        item, error = (2 * (self.log_sd | {name: log_sd})[key] for key in ("item", "error"))
        between = np.exp(error) + len(readings.value) / readings.items * np.exp(item)
        return np.asarray(item + (1 - a) * error - b * np.log(between))
