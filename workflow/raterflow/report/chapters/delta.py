"""DELTA scores, their responders, and their comparisons."""

import math
from collections.abc import Iterator

import polars as pl

from raterflow.report import wording
from raterflow.report.chapters.chapter import (
    Block,
    Chapter,
    Tables,
    folded,
    notes,
    p_is,
    p_value,
    rate,
    risk_difference,
    sentences,
    shown,
)
from raterflow.report.table import Row, Table, heading
from raterflow.report.wording import counted, decimal, percent
from raterflow.study.schema import Study
from raterflow.study.trial import Delta, TrialSection
from raterflow.trial.rules import PANEL

MOST_FINDINGS = 4


def chapter(tables: Tables, study: Study) -> Chapter:
    trial = study.trial
    assert trial
    delta = trial.delta
    assert delta
    scores, groups = in_trial(tables, study)["delta"], tables["delta_groups"]
    chosen = tables["delta_responders"].filter("chosen")
    claims = [
        f"{percent(row['rate'])} of patients respond on {row['arm']}, against "
        f"{percent(chosen['rate'][0])} on {trial.control} ({p_is(row['p'])})"
        for row in chosen.drop_nulls("p").to_dicts()
    ]
    verdict = f"By DELTA, {'; '.join(claims)}."
    if not claims:
        verdict = (
            f"The median DELTA is {_score(tables['delta'].select(pl.median('delta')).item())}."
        )
    lacking = scores.null_count()
    scored = f"{scores.count():,} of {counted(len(scores), 'patient')} have a score."
    return Chapter(
        "delta",
        "DELTA scores",
        verdict if scores.count() else "No patient has a DELTA.",
        [
            ("Scores", sentences(scored, lacking and "The results say why the rest have none.")),
            *[("Threshold", _threshold(limit, trial, delta)) for limit in chosen["threshold"][:1]],
            *list(_findings(groups))[:MOST_FINDINGS],
        ],
        [
            Block(
                "text",
                "DELTA is how far a biopsy's fractions of area by stage moved, times the change in "
                f"their mean stage, from {trial.visits[0]} to {trial.visits[-1]}. It is negative "
                "where stages fell.",
            ),
            notes(tables["trial_notes"].filter(topic="delta")["text"]),
            Block("figures", "heterogeneity"),
            Block("figures", "before_and_after"),
            Block("heading", "Responders"),
            Block("figures", "responder_bars"),
            shown(_responders(beside_readers(tables, trial), study)),
            Block("figures", "thresholds"),
            Block("heading", "DELTA between groups") if groups.height else notes([]),
            Block("figures", "boxes"),
            shown(_groups(groups.filter(within=""), "DELTA between groups")),
            folded(_groups(groups.filter(pl.col("within") != ""), "The same, within subgroups")),
        ],
        sentences(
            "After Taylor-Weiner et al. (2021), DELTA was the first Wasserstein distance between a "
            "patient's distributions of area by stage at the first and last visits, multiplied by "
            "the change in area-weighted mean stage.",
            *(_threshold(limit, trial, delta) for limit in chosen["threshold"][:1]),
            "Responder rates were compared by Fisher's exact test and scores by the Mann-Whitney "
            "test, both two-sided and unadjusted for multiplicity.",
        ),
    )


def in_trial(tables: Tables, study: Study) -> pl.DataFrame:
    """The rows of `delta` but those of an outside reference cohort, and of the only screened."""
    has_arms = study.trial and study.trial.arm
    return tables["delta"].filter(pl.col("arm") != "") if has_arms else tables["delta"]


def beside_readers(tables: Tables, trial: TrialSection) -> dict[str, pl.DataFrame]:
    """Responder rates by arm: DELTA's, and the panel's under each rule."""
    rates = {"DELTA": tables["delta_responders"].filter("chosen")}
    if "responders" in tables:
        panel = tables["responders"].filter(
            role=PANEL, population="assessed", bridges=trial.bridges
        )
        rates |= {f"Readers: {own['rule'][0]}": own for own in panel.partition_by("rule")}
    return {name: own for name, own in rates.items() if own.height}


def _score(value: float | None) -> str:
    """DELTA is the square of a shift, and so is often tiny: it keeps two digits of its own."""
    return decimal(value, min(6, max(3, 1 - math.floor(math.log10(abs(value or 1))))))


def _threshold(limit: float, trial: TrialSection, delta: Delta) -> str:
    side, end = ("below", "lowest") if trial.better == "lower" else ("above", "highest")
    cohort = next((wording.listed(values) for values in delta.reference.values()), "all patients")
    source = f": the {delta.percentile:g}% quantile from the {end} score in {cohort}"
    return f"A responder has a DELTA {side} {_score(limit)}{source * (delta.threshold is None)}."


def _findings(groups: pl.DataFrame) -> Iterator[tuple[str, str]]:
    for row in groups.filter(within="").to_dicts():
        yield "Groups", (
            f"By {row['by'].split(': ', 1)[-1]}, the median DELTA is {_score(row['median'])} for "
            f"{row['group']} and {_score(row['versus_median'])} for {row['versus']} "
            f"({p_is(row['p'])})."
        )  # fmt: skip


def _responders(rates: dict[str, pl.DataFrame], study: Study) -> Table:
    rows = []
    for name, own in rates.items():
        rows.append(heading(name))
        rows += [
            Row([row["arm"] or "All", rate(row), risk_difference(row), p_value(row["p"])])
            for row in own.to_dicts()
        ]
    return Table(
        "Responders by DELTA" + ", and by the readers" * (len(rates) > 1),
        ["Arm", "Responders", "Difference, points", "p"],
        rows,
        f"Of those assessed, who need not be the same for DELTA and for readers. "
        f"Newcombe's {wording.level(study.interval)} interval; Fisher's test.",
        "delta_responders",
    )


def _groups(groups: pl.DataFrame, title: str) -> Table:
    rows = []
    for row in groups.to_dicts():
        cells = [row["by"], row["within"], f"{row['group']} ({row['patients']:,})"]
        cells += [f"{row['versus']} ({row['versus_patients']:,})"]
        cells += [_score(row["median"]), _score(row["versus_median"])]
        rows.append(Row([*cells, percent(row["probability_lower"]), p_value(row["p"])]))
    columns = ["By", "Within", "Group", "Against", "Median", "Against", "Lower", "p"]
    note = (
        "“Lower” is the chance that a patient of the group has a lower DELTA than one of the "
        "other. Mann-Whitney's two-sided test, unadjusted for the number of comparisons."
    )
    return Table(title, columns, rows, note, "delta_groups", labels=4)
