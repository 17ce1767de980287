"""Who stands out, allowing for the number of comparisons made."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.order import natural_order
from raterflow.ratings.ordinal.summary.posterior import Row, described
from raterflow.ratings.ordinal.summary.profiles import Trait

JOINT_PROBABILITY = 0.95
COMMON_DRAWS = 4_000
MOST_SENTENCES = 20
# Smaller differences are not worth a finding, however sure: residual SDs, log ratios or log odds.
NEGLIGIBLE = {"severity": 0.2, "noise": 0.15, "boundary": 0.2, "drift": 0.2, "bridge_rate": 0.5}


@dataclass(frozen=True)
class Finding:
    trait: Trait
    size: float
    strength: float


def findings_among(traits: list[Trait]) -> list[Finding]:
    """The traits whose band excludes zero, where the bands hold all differences jointly."""
    compared = list(_differences(traits))
    if not compared:
        return []
    differences = np.column_stack([difference for _, difference in compared])
    centre, spread = np.median(differences, axis=0), differences.std(axis=0)
    width = np.quantile(np.abs((differences - centre) / spread).max(axis=1), JOINT_PROBABILITY)
    found = [
        Finding(trait, size, abs(size) / sd)
        for (trait, _), size, sd in zip(compared, centre, spread, strict=True)
        if abs(size) > max(width * sd, NEGLIGIBLE[trait.kind])
    ]
    return sorted(found, key=lambda finding: -finding.strength)


def profile_rows(
    scale: str, traits: list[Trait], found: list[Finding], interval: float
) -> Iterator[Row]:
    named = {(finding.trait.rater, finding.trait.quantity) for finding in found}
    for trait in sorted(traits, key=lambda trait: natural_order(trait.rater)):
        keys = {"scale": scale, "rater": trait.rater, "quantity": trait.quantity}
        stands_out = (trait.rater, trait.quantity) in named
        yield (
            keys
            | described(trait.draws, interval)
            | {"label": trait.label, "stands_out": stands_out}
        )


def finding_rows(scale: str, traits: list[Trait], found: list[Finding]) -> Iterator[Row]:
    sentences = {}
    for finding in found[:MOST_SENTENCES]:
        trait = finding.trait
        raters = {other.rater for other in traits if other.panel == trait.panel}
        if len(raters) > 2 or trait.kind == "drift":
            sentences[trait.rater, trait.quantity] = _sentence(finding, "the others")
        # With two raters a difference belongs to both, and is told once.
        elif finding.size > 0:
            (other,) = raters - {trait.rater}
            sentences[trait.rater, trait.quantity] = _sentence(finding, f"rater {other}")
    if len(found) > MOST_SENTENCES:
        more = len(found) - MOST_SENTENCES
        sentences["", "more"] = f"{more} weaker findings are marked in tables/raters.csv."
    if not found and (kinds := {trait.kind for trait, _ in _differences(traits)}):
        whom = ["the others"] * (kinds != {"drift"}) + ["their own first read"] * ("drift" in kinds)
        sentences["", ""] = (
            "Nobody stands out: allowing for the number of comparisons, no rater clearly differs "
            f"from {' or from '.join(whom)}."
        )
    for (rater, quantity), text in sentences.items():
        yield {"scale": scale, "rater": rater, "quantity": quantity, "text": text}


def _differences(traits: list[Trait]) -> Iterator[tuple[Trait, Floats]]:
    """Each trait against the typical other's in the same panel. Drift is a difference already."""
    severity = {trait.rater: trait.draws for trait in traits if trait.kind == "severity"}
    boundaries = {trait.number for trait in traits if trait.kind == "boundary"}
    groups: dict[tuple[str, int], list[tuple[Trait, Floats]]] = {}
    for trait in traits:
        values = trait.draws
        if trait.kind == "boundary":
            # What is left of the boundary's place when the rater's severity is taken out
            values = values * (len(severity) - 1) / len(severity) + severity[trait.rater]
        elif trait.kind in ("noise", "bridge_rate"):
            values = np.log(values) if trait.kind == "noise" else logit(values)
        if trait.kind in NEGLIGIBLE and (trait.kind != "boundary" or len(boundaries) > 1):
            spaced = np.arange(COMMON_DRAWS) * len(values) // COMMON_DRAWS
            groups.setdefault((trait.quantity, trait.panel), []).append((trait, values[spaced]))
    for group in groups.values():
        if group[0][0].kind == "drift":
            yield from group
        elif len(group) == 3:
            # The median of two others would move with an outlier among them.
            lowest, (_, middle), highest = sorted(group, key=lambda pair: np.median(pair[1]))
            yield from ((trait, values - middle) for trait, values in (lowest, highest))
        elif len(group) > 1:
            panel = np.column_stack([values for _, values in group])
            for (trait, values), typical in zip(group, _median_of_others(panel).T, strict=True):
                yield trait, values - typical


def _median_of_others(panel: Floats) -> Floats:
    """For each column, the median of the rest, so that one outlier makes no other look odd."""
    ordered, rank = np.sort(panel, axis=1), panel.argsort(axis=1).argsort(axis=1)
    others = panel.shape[1] - 1
    middles = [np.full_like(rank, place) for place in ((others - 1) // 2, others // 2)]
    lower, upper = (np.take_along_axis(ordered, m + (rank <= m), axis=1) for m in middles)
    return np.asarray((lower + upper) / 2)


def _sentence(finding: Finding, others: str) -> str:
    trait, size = finding.trait, finding.size
    higher, amount = size > 0, f"{abs(size):.1f} SDs of reading noise"
    match trait.kind:
        case "severity":
            text = f"gives {'higher' if higher else 'lower'} stages than {others}, by {amount}"
        case "noise":
            text = f"is {'less' if higher else 'more'} consistent than {others}, with "
            text += f"{np.exp(size):.1f} times the reading noise"
        case "boundary":
            text = (
                f"sets the boundary {trait.label} {'higher' if higher else 'lower'} than {others}, "
            )
            text += f"by {amount} beyond any overall shift, and so crosses it "
            text += "less readily" if higher else "more readily"
        case "drift":
            reads = trait.label.replace(" against ", " than at read ", 1)
            text = f"gave {'higher' if higher else 'lower'} stages at {reads}, by {amount}"
        case _:
            text = f"gives bridges {'more' if higher else 'less'} often than {others}: "
            text += f"in {np.median(trait.draws):.0%} of ratings"
    return f"Rater {trait.rater} {text}."
