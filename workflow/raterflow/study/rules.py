"""Rules of eligibility and response. They are data, and are never evaluated as code."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from raterflow.study.presets import RULES, SCALES, SUMS
from raterflow.study.settings import Settings
from raterflow.study.text import fold, some, suggestion

_LIMITS = ("at_least", "at_most", "change_at_least", "change_at_most")


class Clause(Settings):
    """Limits on one scale at one visit, all of which must hold."""

    scale: str = ""
    """A scale or a sum."""
    visit: str | None = None
    """By default the first visit for eligibility, and the last for a response."""
    at_least: str | None = None
    """A level, or a number for a sum or a continuous scale."""
    at_most: str | None = None
    change_at_least: float | None = None
    """Since the first visit, in levels. A fall is negative."""
    change_at_most: float | None = None

    @property
    def has_limit(self) -> bool:
        return any(getattr(self, limit) is not None for limit in _LIMITS)

    @property
    def is_of_change(self) -> bool:
        return self.change_at_least is not None or self.change_at_most is not None


class Condition(Clause):
    """A clause, or several of which one is enough."""

    any: tuple[Clause, ...] = ()

    @property
    def clauses(self) -> tuple[Clause, ...]:
        return self.any or (self,)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.any and (self.scale or self.visit or self.has_limit):
            raise ValueError("`any` stands alone: put the `scale` and its limits inside it")
        if not all(clause.scale and clause.has_limit for clause in self.clauses):
            raise ValueError(f"each clause needs a `scale` and one of {', '.join(_LIMITS)}")
        return self


def _conditions(value: object) -> object:
    if isinstance(value, str):
        if fold(value) not in RULES:
            hint = suggestion(value, RULES).rstrip("?") or f" They are {some(RULES)}"
            raise ValueError(f"{value!r} is not one of the preset rules.{hint}")
        return RULES[fold(value)]
    return [value] if isinstance(value, dict) else value


def _by_name(value: object) -> object:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return {name: name for name in names}
    return value


_AsTyped = list[Condition] | Condition | str
Rule = Annotated[tuple[Condition, ...], Field(min_length=1), BeforeValidator(_conditions, _AsTyped)]
Rules = Annotated[dict[str, Rule], BeforeValidator(_by_name, dict[str, _AsTyped] | list[str] | str)]


@dataclass(frozen=True)
class Measures:
    """The study's ordered scales and sums of them, as rules name them."""

    levels: Mapping[str, tuple[str, ...]]
    """Empty for a continuous scale."""
    presets: Mapping[str, Any]
    sums: Mapping[str, tuple[str, ...]]

    def scale(self, name: str) -> str:
        """The scale with this name, or else with this preset."""
        named = [scale for scale in self.levels if fold(scale) == fold(name)]
        found = named or [scale for scale in self.presets if self.presets[scale] == name]
        if len(found) > 1:
            raise ValueError(f"{some(found)} share the preset {name}: write out the rule for one")
        if not found and name in SCALES:
            raise ValueError(f"a rule needs a scale with `preset: {name}` under `ratings.scales`")
        if not found:
            hint = suggestion(name, self.levels).rstrip("?")
            raise ValueError(f"{name!r} is not an ordinal or continuous scale{hint and '.' + hint}")
        return found[0]

    def parts(self, name: str) -> list[str]:
        """The scales that add up to a measure."""
        if fold(name) not in map(fold, self.levels):
            sums = {fold(total): parts for total, parts in {**SUMS, **self.sums}.items()}
            if fold(name) in sums:
                return [self.scale(part) for part in sums[fold(name)]]
        return [self.scale(name)]

    def numbers(self, scale: str) -> list[float]:
        """What each level adds to a sum: its own number, or else its place from 0."""
        if scale not in self.presets:
            with suppress(ValueError):
                return [float(level) for level in self.levels[scale]]
        return [float(place) for place in range(len(self.levels[scale]))]

    def limit(self, name: str, typed: str) -> float:
        """A level's place from 0, or the number typed for a sum or a continuous scale."""
        scale, *others = self.parts(name)
        if others or not self.levels[scale]:
            with suppress(ValueError):
                if math.isfinite(number := float(typed)):
                    return number
            raise ValueError(f"the limit {typed!r} on {name} is not a number")
        standard = SCALES[self.presets[scale]]["levels"] if scale in self.presets else []
        # A preset rule speaks of the standard levels, whatever the study calls them.
        for levels in (standard if name in SCALES else [], self.levels[scale]):
            if fold(typed) in (folded := list(map(fold, levels))):
                return folded.index(fold(typed))
        raise ValueError(f"{typed!r} is not a level of {scale} ({some(self.levels[scale])})")
