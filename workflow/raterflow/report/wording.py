"""Names and numbers as a reader sees them, in the report, the figures and the workbook."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from raterflow.ratings.continuous.catalogue import MODELS
from raterflow.ratings.ordinal.order import natural_order
from raterflow.study.text import counted as counted
from raterflow.study.text import listed as listed

TREATMENTS = {
    "mixture": "a hedge between its two stages, with each rater's lean estimated",
    "mixture_published": "a hedge, under the likelihood and priors of Levy et al.",
    "mixture_by_item": "a hedge, with a lean that varies by patient and item as well as by rater",
    "expanded": "a category of its own, between its two stages",
    "collapsed": "one or other of its two stages, with no lean",
    "up": "the higher stage",
    "down": "the lower stage",
    "random": "either stage, at random",
    "drop": "missing",
    "consensus": "the stage nearer the other raters' median, which flatters agreement",
}
"""Each method's reading of a bridge. Every phrase follows "a bridge is taken as"."""

COMPONENTS = {
    "cases": "Cases",
    "patient": "Patients",
    "item": "Items within a patient",
    "covariates": "Covariates",
    "rater": "Raters' severity",
    "item_rater": "A rater's own view of an item",
    "drift": "A rater's drift between reads",
    "residual": "Noise",
}
COMPARISONS = {"inter": "Between raters", "intra": "Within a rater"}
RATERS = {"new": "New raters", "these": "These raters"}
VARIANTS = {"": "Shared cut points", "by_rater": "Own cut points and noise"}

GRADES = ("poor", "moderate", "good", "excellent")
GRADE_LIMITS = (0.5, 0.75, 0.9)


def grade(lower: float, upper: float) -> str:
    """Koo and Li's words for an ICC, which go by both ends of its interval."""
    ends = (GRADES[bisect_right(GRADE_LIMITS, end)] for end in (lower, upper))
    return " to ".join(dict.fromkeys(ends))


def method_name(method: str) -> str:
    if method in MODELS:
        return MODELS[method].title
    names = {"mixture_published": "Mixture, as published", "mixture_by_item": "Mixture, by item"}
    return names.get(method, method.capitalize())


def variant_of(variant: str, group: str = "") -> str:
    """What follows a method's name for one of its further fits."""
    if other := {"own_widths": "own bridge widths", "trial": "treatment effect"}.get(variant):
        return f", {other}"
    if variant in VARIANTS:
        return variant and f", {VARIANTS[variant].lower()}"
    return f", {variant} {group}" if group else f", by {variant}"


def icc_name(row: Mapping[str, Any]) -> str:
    """Such as "Between raters, new raters"; empty for any quantity but the two plain ICCs."""
    comparison = COMPARISONS.get(row["quantity"].removeprefix("icc_"))
    return f"{comparison}, {RATERS[row['raters']].lower()}" if comparison else ""


def opening(text: str) -> str:
    """With a capital first letter, and the rest as the user typed it."""
    return text[:1].upper() + text[1:]


def decimal(value: float | None, digits: int = 2) -> str:
    """A number with a true minus sign, and one more digit where it would only round to 1."""
    if value is None:
        return ""
    if value < 1 and round(value, digits) == 1:
        return f"{min(value, 1 - 10 ** -(digits + 1)):.{digits + 1}f}"
    return f"{value:z,.{digits}f}".replace("-", "−")


def precise(value: float | None) -> str:
    return decimal(value, 3)


def percent(share: float) -> str:
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def probability(value: float) -> str:
    """A probability estimated from draws, which is never shown as certain."""
    return "<0.001" if value < 0.001 else ">0.999" if value > 0.999 else f"{value:.3f}"


def level(interval: float) -> str:
    return f"{interval * 100:g}%"


def span(row: Mapping[str, Any], show: Callable[[float], str] = decimal, prefix: str = "") -> str:
    return f"{show(row[prefix + 'lower'])} to {show(row[prefix + 'upper'])}"


def estimate(row: Mapping[str, Any] | None, point: str | None = None) -> str:
    """A row's estimate with its interval; empty without a row. Plain agreement is a percentage."""
    if row is None:
        return ""
    is_share = row.get("quantity", "").startswith("agreement") or (
        row.get("coefficient") in ("raw", "within_one", "specific") and _unweighted(row)
    )
    show = percent if is_share else decimal
    return f"{show(row[point] if point else point_of(row))} ({span(row, show)})"


def point_of(row: Mapping[str, Any]) -> float:
    """A posterior's median, or a classical estimate."""
    return float(row["median" if "median" in row else "estimate"])


def _unweighted(row: Mapping[str, Any]) -> bool:
    return bool(row.get("weights", "none") == "none")


def naturally(names: Iterable[str]) -> list[str]:
    """Distinct names, with "rater 2" before "rater 10"."""
    return sorted(set(names), key=natural_order)


def slugs(names: Iterable[str]) -> dict[str, str]:
    """For each name, a distinct one that is safe in any file system, link or sheet tab."""
    plain = {name: _slug(name) for name in names}
    uses = Counter(plain.values())
    return {
        name: slug if uses[slug] == 1 else f"{slug}--{number}"
        for number, (name, slug) in enumerate(plain.items(), 1)
    }


def _slug(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", letters))[:40].strip("-") or "scale"
