"""The fits behind treatment effects: later ratings, given the arm and the baseline.

The baseline is a covariate and no outcome, because patients are chosen on it. Modelled as an
outcome, its narrowed spread would make the effect's interval too short.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from raterflow.errors import UserError
from raterflow.ratings.ordinal.covariates import Term, are_independent, reference_first
from raterflow.ratings.ordinal.model_input import TRIAL, encode
from raterflow.ratings.ordinal.plan import PlannedFit
from raterflow.ratings.recode import category_count, methods_for, recode
from raterflow.ratings.table import COVARIATE_PREFIX, ITEM, readers_of
from raterflow.study.schema import Study
from raterflow.study.trial import TrialSection
from raterflow.trial.reading import arms_of, with_visit_numbers

# No user's covariate can have these names.
CELL, BASELINE = "\x1fcell", "\x1fbaseline"


@dataclass(frozen=True)
class Recoded:
    """One scale's ratings of randomised patients under one method, with the model's columns."""

    scale: str
    method: str
    replicate: int
    before: pl.DataFrame
    after: pl.DataFrame

    @property
    def can_be_fitted(self) -> bool:
        return self.after.select("low", "high").n_unique() > 1


def cell_name(when: int, arm_number: int) -> str:
    """Without the arm's name, so that renaming it refits nothing."""
    return f"{when:02} {arm_number:02}"


def recodings(
    table: pl.DataFrame, patients: pl.DataFrame, study: Study, trial: TrialSection
) -> Iterator[Recoded]:
    numbers = {arm: number for number, arm in enumerate(arms_of(patients, trial))}
    baseline, is_baseline = COVARIATE_PREFIX + BASELINE, pl.col("when") == 0
    cell = pl.concat_str(
        pl.col("when").cast(str).str.zfill(2),
        pl.col("arm").replace_strict(numbers).cast(str).str.zfill(2),
        separator=" ",
    )
    for scale in trial.modelled(study.measures):
        readers = readers_of(table, scale).drop(pl.selectors.starts_with(COVARIATE_PREFIX))
        readers = readers.join(patients.drop_nulls("arm"), on="patient", maintain_order="left")
        readers = with_visit_numbers(readers, trial)
        for method in methods_for(readers, study.ratings.methods):
            for replicate in range(study.ratings.random_replicates if method == "random" else 1):
                stage = ((pl.col("low") + pl.col("high")) / 2).filter(is_baseline).mean()
                ratings = recode(readers, method, study.seed, replicate).with_columns(
                    stage.over("patient").fill_null(stage).fill_null(0).round(6).alias(baseline),
                    cell.alias(COVARIATE_PREFIX + CELL),
                )
                parts = ratings.filter(is_baseline), ratings.filter(~is_baseline)
                yield Recoded(scale, method, replicate, *parts)


def plan_fits(
    table: pl.DataFrame, patients: pl.DataFrame, study: Study, trial: TrialSection
) -> Iterator[PlannedFit]:
    for own in recodings(table, patients, study, trial):
        if not own.can_be_fitted:
            continue
        after = own.after
        if after.n_unique(ITEM) == after.height:
            # With one rating a biopsy, the biopsy's own effect cannot be told from the noise.
            after = after.with_columns(visit=pl.lit(""), item=pl.lit(""), read=pl.lit(""))
        terms = _terms(after, trial)
        categories = category_count(own.method, len(study.ratings.scales[own.scale].levels))
        encoded = encode(after, own.method, categories, TRIAL, terms, study)
        yield PlannedFit(own.scale, own.method, own.replicate, TRIAL, "", *encoded, terms)


def _terms(after: pl.DataFrame, trial: TrialSection) -> list[Term]:
    first, *cells = after[COVARIATE_PREFIX + CELL].unique().sort()
    terms = [Term(CELL, "score", cell, first) for cell in cells]
    if are_independent(after, [*terms, Term(BASELINE, "score")]):
        terms.append(Term(BASELINE, "score"))
    for name, kind in sorted(trial.covariates.items()):
        own = [Term(name, "score")]
        if kind == "categorical":
            reference, *levels = reference_first(after[COVARIATE_PREFIX + name], None)
            own = [Term(name, "score", level, reference) for level in levels]
        if own and not are_independent(after, [*terms, *own]):
            raise UserError(
                f"Among the patients followed up on {after['scale'][0]}, the covariate {name!r} "
                "follows exactly from the arm, the baseline or other covariates. Remove it from "
                "`trial.covariates`."
            )
        terms += own
    return terms
