"""Who meets a rule, by each rater's scores and by the panel's."""

import polars as pl

from raterflow.ratings.ordinal.covariates import reference_first
from raterflow.ratings.ordinal.order import occasion_order
from raterflow.ratings.recode import recode
from raterflow.study.rules import Clause, Condition, Measures, Rule
from raterflow.study.schema import Study
from raterflow.study.text import fold
from raterflow.study.trial import TrialSection
from raterflow.trial.reading import with_visit_numbers

PANEL = "panel"
"""The role of the readers' median. Its `rater` is empty."""
_WHO = ["role", "rater", "patient"]
_DIGITS = 9
"""So that 0.3 - 0.8 is a fall of 0.5."""


def responses_of(study: Study, trial: TrialSection) -> dict[str, Rule]:
    limit = {"change_at_most": -1} if trial.better == "lower" else {"change_at_least": 1}
    return trial.responses or {
        f"{scale} improves": (Condition.model_validate({"scale": scale} | limit),)
        for scale in trial.modelled(study.measures)
    }


def scores_of(table: pl.DataFrame, study: Study, trial: TrialSection, bridges: str) -> pl.DataFrame:
    """One `score` for each scale, visit (`when`), patient and rater, and for the panel."""
    ratings = with_visit_numbers(table.filter(pl.col("scale").is_in(study.measures.levels)), trial)
    reads = pl.Enum(sorted(ratings["read"].unique(), key=occasion_order))
    read = pl.col("read").cast(reads).to_physical()
    if "condition" in ratings.columns:
        order = reference_first(ratings["condition"], study.ratings.compare.reference)
        condition = pl.col("condition").cast(pl.Enum(order)).to_physical()
        ratings = ratings.filter(condition == condition.min().over("scale", "when", *_WHO))
    first = ratings.filter(read == read.min().over("scale", "when", *_WHO))
    staged = pl.col("low").is_not_null()
    resolved = pl.concat(
        [recode(first.filter(staged), bridges, study.seed), first.filter(~staged)]
    ).with_columns(score=pl.coalesce("value", "low"))
    named = _medians(resolved.filter(pl.col("rater") != ""), study, bridges)
    readers = pl.concat([named, resolved.filter(rater="").select(named.columns)])
    panel = readers.filter(role="reader").with_columns(role=pl.lit(PANEL), rater=pl.lit(""))
    return pl.concat([_medians(panel, study, bridges), named])


def verdicts(
    scores: pl.DataFrame, rule: Rule, measures: Measures, trial: TrialSection, usual_visit: int
) -> pl.DataFrame:
    """Whether each patient `meets` the rule, for each rater who gave every score that it needs."""
    visits = [fold(visit) for visit in trial.visits]
    needed: dict[str, tuple[str, int]] = {}

    def value(name: str, when: int) -> pl.Expr:
        parts = measures.parts(name)
        columns = {f"{when} {scale}": (scale, when) for scale in parts}
        needed.update(columns)
        terms = [
            pl.col(column).replace_strict(dict(enumerate(measures.numbers(scale))))
            if len(parts) > 1 and measures.levels[scale]
            else pl.col(column)
            for column, (scale, _) in columns.items()
        ]
        return pl.sum_horizontal(terms)

    def holds(clause: Clause) -> pl.Expr:
        when = visits.index(fold(clause.visit)) if clause.visit else usual_visit
        now, tests = value(clause.scale, when).round(_DIGITS), []
        if clause.at_least is not None:
            tests.append(now >= measures.limit(clause.scale, clause.at_least))
        if clause.at_most is not None:
            tests.append(now <= measures.limit(clause.scale, clause.at_most))
        if clause.is_of_change:
            change = (now - value(clause.scale, 0)).round(_DIGITS)
            tests += (
                [change >= clause.change_at_least] if clause.change_at_least is not None else []
            )
            tests += [change <= clause.change_at_most] if clause.change_at_most is not None else []
        return pl.all_horizontal(tests)

    meets = pl.all_horizontal(
        [pl.any_horizontal([holds(clause) for clause in condition.clauses]) for condition in rule]
    )
    complete = scores.select(_WHO).unique()
    for column, (scale, when) in needed.items():
        own = scores.filter(scale=scale, when=when).select(*_WHO, pl.col("score").alias(column))
        complete = complete.join(own, on=_WHO)
    return complete.select(*_WHO, meets=meets).sort(_WHO)


def _medians(ratings: pl.DataFrame, study: Study, bridges: str) -> pl.DataFrame:
    """A median between two stages is taken as a bridge is."""
    keys, score = ["scale", "when", *_WHO], pl.col("score")
    medians = ratings.group_by(keys).agg(score.median()).sort(keys)
    staged = pl.col("scale").is_in([s for s, levels in study.measures.levels.items() if levels])
    ties = medians.filter(staged).with_columns(
        low=score.floor().cast(pl.Int16),
        high=score.ceil().cast(pl.Int16),
        visit=pl.col("when").cast(str),
        item=pl.lit("median"),
        read=pl.lit(""),
        repeat=0,
    )
    settled = recode(ties, bridges, study.seed).select(*keys, score=pl.col("low").cast(pl.Float64))
    return pl.concat([settled, medians.filter(~staged)])
