"""From readers and a plan's settings to the planner's tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import get_args

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtr

from raterflow.ratings.ordinal.summary.posterior import Row, described
from raterflow.ratings.ordinal.summary.stored import Treatment
from raterflow.study.schema import Study
from raterflow.study.text import fold
from raterflow.study.trial import Plan, Resolution, TrialSection
from raterflow.trial.planner import power
from raterflow.trial.planner.panels import PERFECT, Design, Question, Rates, pool_rates
from raterflow.trial.planner.precision import MOST_ITEMS, Precision
from raterflow.trial.planner.readers import Readers, fitted, stated

SETS_OF_READERS = 200
ELIGIBLE_IN_POOL, LARGEST_POOL = 10_000, 100_000
SIZED_DRAWS = 10
PANEL_SIZES, READS = (2, 3, 4, 6, 10, 20), (1, 2)
MOST_SIZED_LEVELS = 12
KEEP_BRIDGES = ("plain", "mixture", "expanded")


def plan_parts(
    treatments: list[Treatment], study: Study, trial: TrialSection, plan: Plan
) -> Iterator[tuple[str, Iterable[Row]]]:
    sets, notes = _readers(treatments, study, plan)
    rng = np.random.default_rng(study.seed)
    yield "plan_inputs", _input_rows(sets, study.interval)
    if plan.control_response and plan.treated_response:
        responses = plan.control_response, plan.treated_response
        rates = design_rates(sets, _question(study, trial, plan, responses), trial.bridges, rng)
        panels = list(_panel_rows(rates, plan, study.interval))
        yield "panels", panels
        yield "power", _power_rows(rates, plan.sizes or _sizes(panels), plan, study.interval, rng)
    if plan.icc_width:
        some = sets[:1] if plan.icc else sets[:: SETS_OF_READERS // SIZED_DRAWS]
        if sets and len(sets[0].cuts) >= MOST_SIZED_LEVELS:
            some = []
            notes.append(f"A reliability study is sized for up to {MOST_SIZED_LEVELS} levels.")
        yield "study_size", _size_rows(some, plan.icc_width, study, rng) if some else []
    yield "trial_notes", [{"topic": "plan", "text": text} for text in notes]


def design_rates(
    sets: list[Readers], question: Question, first_way: str, rng: np.random.Generator
) -> dict[Design, np.typing.NDArray[np.float64]]:
    """For each design, a row of `Rates` for each set of readers."""
    found = defaultdict(list)
    bridged = any(readers.has_bridges for readers in sets)
    ways = list(dict.fromkeys([first_way, *get_args(Resolution)])) if bridged else [""]
    for readers in sets:
        share = np.diff(ndtr(readers.cuts), prepend=0, append=1) @ question.eligible
        size = int(ELIGIBLE_IN_POOL / max(share, ELIGIBLE_IN_POOL / LARGEST_POOL))
        for design, rates in pool_rates(readers, question, ways, size, rng):
            found[design].append(rates)
    pools = {design: np.array(rows) for design, rows in found.items()}
    if any(readers.severity_sd or readers is not sets[0] for readers in sets):
        return pools
    # All the sets are alike, so only the chance of the pools would tell them apart.
    return {design: each.mean(axis=0, keepdims=True) for design, each in pools.items()}


def _readers(
    treatments: list[Treatment], study: Study, plan: Plan
) -> tuple[list[Readers], list[str]]:
    """Sets of readers, and what to say of them."""
    if plan.icc:
        return [stated(plan, plan.icc)] * SETS_OF_READERS, []
    scale = plan.scale_among(study.measures)
    own = [t for t in treatments if t.scale == scale and not t.variant and t.converged]
    if not own:
        return [], [f"There is no plan, as {scale} has no ICC. State an `icc` in `trial.plan`."]
    chosen = next((t for t in own if t.method in KEEP_BRIDGES), own[0])
    model, notes = chosen.fits[0].model, []
    if not model.has_inter:
        return [], [
            f"There is no plan, as no item of {scale} was rated by two readers, and so nothing is "
            "known of panels. State an `icc` in `trial.plan`."
        ]
    if chosen.method not in KEEP_BRIDGES and not model.has_rates:
        notes.append(
            "The plans' readers give no bridges, as no `mixture` or `expanded` was fitted."
        )
    if not model.has_intra:
        notes.append(
            "No reader read an item twice, so the plans take a re-read as wholly fresh. That "
            "overstates what re-reading the baseline does."
        )
    return fitted(chosen.fits[0], SETS_OF_READERS), notes


def _question(
    study: Study, trial: TrialSection, plan: Plan, responses: tuple[float, float]
) -> Question:
    levels = [fold(level) for level in plan.levels(study.measures)]
    sign = 1 if trial.better == "lower" else -1
    eligible = np.isin(levels, [fold(level) for level in plan.eligible] or levels[::sign][1:])
    return Question(eligible, sign, responses, plan.change_sd, plan.biopsy_sd)


def _input_rows(sets: list[Readers], level: float) -> Iterator[Row]:
    iccs = np.array([readers.iccs() for readers in sets]).reshape(-1, 2).T
    for quantity, draws in zip(("icc_inter", "icc_intra"), iccs, strict=True):
        if len(draws):
            yield {"quantity": quantity} | described(draws, level)


def _panel_rows(
    rates: dict[Design, np.typing.NDArray[np.float64]], plan: Plan, level: float
) -> Iterator[Row]:
    for design, each in rates.items():
        mean, (control, treated) = Rates(*each.mean(axis=0)), each[:, -2:].T
        adjudicated = mean.disputed if design.panel == "adjudicated" else 0
        reads = {PERFECT: 1, "single": 1, "adjudicated": 2 + adjudicated, "median": 3}[design.panel]
        true_gain = (plan.treated_response or 0) - (plan.control_response or 0)
        needs = sorted(
            power.patients_needed(one, other, plan.alpha, plan.power) or np.inf
            for one, other in each[:, -2:, None]
        )
        lower, upper = (needs[int(len(needs) * tail / 2)] for tail in (1 - level, 1 + level))
        yield (
            design._asdict()
            | mean._asdict()
            | {
                "reads_per_case": reads,
                "adjudicated": adjudicated,
                "screened_per_patient": 1 / mean.enrolled,
                "reads_per_patient": reads
                * (1 / mean.enrolled + 1 + (design.baseline == "reread")),
                "dilution": (design.panel != PERFECT)
                * (1 - np.mean(treated - control) / true_gain),
                "patients_needed": power.patients_needed(control, treated, plan.alpha, plan.power),
                "needed_lower": lower if np.isfinite(lower) else None,
                "needed_upper": upper if np.isfinite(upper) else None,
            }
        )


def _sizes(panels: list[Row]) -> list[int]:
    """About ten round sizes, which reach a little past the neediest design."""
    needs = [row["patients_needed"] for row in panels if row["patients_needed"]] or [1_000]
    ticks = MaxNLocator(12, steps=[1, 2, 2.5, 5, 10], integer=True).tick_values(0, 1.2 * max(needs))
    return [int(size) for size in ticks if size > 1]


def _power_rows(
    rates: dict[Design, np.typing.NDArray[np.float64]],
    sizes: Iterable[int],
    plan: Plan,
    level: float,
    rng: np.random.Generator,
) -> Iterator[Row]:
    for (design, each), size in product(rates.items(), sorted(set(sizes))):
        control, treated = each[:, -2:].T
        found = power.simulated_power(control, treated, size, plan.alpha, plan.trials, rng)
        spread = described(power.normal_power(control, treated, size, plan.alpha), level)
        ends = {"lower": min(found, spread["lower"]), "upper": max(found, spread["upper"])}
        yield design._asdict() | {"patients_per_arm": size, "power": found} | ends


def _size_rows(
    sets: list[Readers], width: float, study: Study, rng: np.random.Generator
) -> Iterator[Row]:
    level, scale = study.interval, study.ratings.priors.rater_sd
    kinds = ("these", "new") if any(readers.severity_sd for readers in sets) else ("these",)
    for panel, reads in product(PANEL_SIZES, READS):
        each = [Precision(readers, panel, reads, scale, rng) for readers in sets]
        for raters in kinds:
            needs = sorted(own.items_needed(width, raters, level) or np.inf for own in each)
            items, upper = (
                need if np.isfinite(need := needs[int(share * len(needs))]) else None
                for share in (0.5, 0.85)
            )
            yield {
                "raters": raters,
                "readers": panel,
                "reads": reads,
                "items": items,
                "items_upper": upper if len(sets) > 1 else None,
                "ratings": items and items * panel * reads,
                "narrowest": sorted(own.width(MOST_ITEMS, raters, level) for own in each)[
                    len(each) // 2
                ],
            }
