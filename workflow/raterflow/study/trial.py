"""The settings of a study's `trial` section."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from raterflow.study.rules import Clause, Measures, Rule, Rules
from raterflow.study.settings import MAX_LEVELS, Settings, TableSource, Texts, refuse_twins
from raterflow.study.text import fold, some

MOST_VISITS = 20
Resolution = Literal["up", "down", "random"]
Chance = Annotated[float, Field(gt=0, lt=1)]


def _by_level(value: object) -> object:
    return {str(n): share for n, share in enumerate(value)} if isinstance(value, list) else value


Shares = Annotated[
    dict[str, PositiveFloat],
    Field(max_length=MAX_LEVELS),
    BeforeValidator(_by_level, dict[str, float] | list[float]),
]


class Plan(Settings):
    """The next trial or reliability study, planned from a fitted scale or from stated values."""

    scale: str | None = None
    """The fitted scale. By default, the first ordinal one."""
    icc: float | None = Field(None, gt=0, le=1)
    """A stated inter-rater ICC on the latent scale, in place of a fit."""
    intra_icc: float | None = Field(None, gt=0, le=1)
    """With `icc`, and by default equal to it."""
    shares: Shares = Field(default={})
    """With `icc`: how common each true stage is among those screened, lowest first."""
    bridge_rate: float = Field(0, ge=0, lt=1)
    """With `icc`: how often a reader hedges, in a stage that has two neighbours."""
    eligible: Texts = ()
    """The stages that enter the trial. By default, all but the best."""
    control_response: Chance | None = None
    """The share of truly eligible patients who truly improve by a stage, under control."""
    treated_response: Chance | None = None
    change_sd: PositiveFloat = 0.3
    """How patients' true changes differ, in SDs of the screened patients' severity."""
    biopsy_sd: float = Field(0, ge=0)
    """How far a biopsy strays from its patient's severity, in the same unit."""
    sizes: tuple[Annotated[int, Field(ge=2, le=1_000_000)], ...] = Field((), max_length=50)
    """Patients in each arm. By default, ten sizes that span the curves."""
    alpha: Chance = 0.05
    """Two-sided."""
    power: float = Field(0.8, ge=0.5, lt=1)
    trials: int = Field(20_000, ge=200, le=200_000)
    """How many trials to simulate of each design and size."""
    icc_width: Chance | None = None
    """The wanted width of a reliability study's interval for the inter-rater ICC."""

    @model_validator(mode="after")
    def _asks_one_thing_clearly(self) -> Self:
        if self.icc is None and (self.intra_icc or self.shares or self.bridge_rate):
            raise ValueError("`intra_icc`, `shares` and `bridge_rate` go with a stated `icc`")
        if self.icc and self.scale:
            raise ValueError("give a fitted `scale` or a stated `icc`, not both")
        if self.icc and len(self.shares) < 2:
            raise ValueError("a stated `icc` needs the stages' `shares`, such as [1, 2, 4, 2, 1]")
        if self.icc and self.intra_icc and self.intra_icc < self.icc:
            raise ValueError("`intra_icc` cannot be below `icc`")
        if bool(self.control_response) != bool(self.treated_response):
            raise ValueError("give both `control_response` and `treated_response`")
        if not (self.control_response or self.icc_width):
            raise ValueError("give `control_response` and `treated_response`, or an `icc_width`")
        if self.control_response and self.control_response >= (self.treated_response or 0):
            raise ValueError("`treated_response` must be above `control_response`")
        if self.icc_width and (self.intra_icc or self.icc or 0) > 0.99:
            raise ValueError("an `icc_width` needs an `icc` and an `intra_icc` of at most 0.99")
        refuse_twins(self.shares, "`shares`")
        return self

    def scale_among(self, measures: Measures) -> str:
        """The fitted scale's name; empty with stated values."""
        if self.icc:
            return ""
        ordinal = [name for name, levels in measures.levels.items() if levels]
        if ordinal and (name := measures.scale(self.scale or ordinal[0])) in ordinal:
            return name
        raise ValueError("`trial.plan` needs an ordinal scale under `ratings`, or a stated `icc`")

    def levels(self, measures: Measures) -> tuple[str, ...]:
        return tuple(self.shares) or measures.levels[self.scale_among(measures)]


class Marker(Settings):
    """A patient responds on a marker if it falls by more than this."""

    falls_by: float | None = Field(None, ge=0)
    falls_by_percent: float | None = Field(None, ge=0, lt=100)

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if (self.falls_by is None) == (self.falls_by_percent is None):
            raise ValueError("give one of `falls_by` and `falls_by_percent`")
        return self


class Delta(TableSource):
    """A table with a row for each slide, which gives its fractions of area by stage."""

    model: str | None = None
    """A stage model of `slides`, in place of a `file` and its `fractions`."""
    file: Path | None = None  # type: ignore[assignment]
    visit: str = "visit"
    """The column of visits."""
    slide: str | None = None
    """The column of slides, where a visit may have several."""
    fractions: Texts = Field((), min_length=2, max_length=MAX_LEVELS)
    """A column for each stage, lowest first."""
    lowest_stage: int = 0
    rescale: bool = False
    """If true, the columns are areas in any unit, and are divided by their sum."""
    threshold: float | None = None
    """A patient responds with a DELTA below this."""
    percentile: float = Field(10, gt=0, lt=100)
    """Without a `threshold`, it is this percentile of the reference cohort's DELTA."""
    reference: dict[str, Texts] = Field(default={}, max_length=1)
    """That cohort, as a column and its values. By default, all patients."""
    groups: Texts = ()
    """Columns that sort patients into groups, such as those who progressed."""
    markers: dict[str, Marker] = Field(default={})
    """Columns of other measurements at each visit."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        of_a_table = [
            *TableSource.model_fields,
            "visit",
            "slide",
            "fractions",
            "lowest_stage",
            "rescale",
        ]
        if self.model and (given := [name for name in of_a_table if name in self.model_fields_set]):
            raise ValueError(f"with a `model`, the table is that of `slides`: remove `{given[0]}`")
        if not (self.model or (self.file and self.fractions)):
            raise ValueError("give a `file` and its `fractions`, or a stage `model` of `slides`")
        return self

    @model_validator(mode="after")
    def _has_one_threshold(self) -> Self:
        if self.threshold is not None and {"percentile", "reference"} & self.model_fields_set:
            raise ValueError("give a `threshold`, or a `percentile` of a `reference`, not both")
        refuse_twins([*self.fractions, *self.markers, *self.groups], "the table's columns")
        return self


class TrialSection(Settings):
    """A trial to analyse, and the next study to plan."""

    visits: Texts = Field((), max_length=MOST_VISITS)
    """In order. The first is the baseline, and the last has the endpoints."""
    arm: str | None = None
    """The column of arms."""
    control: str | None = None
    """The arm that the others are compared with."""
    patients: TableSource | None = None
    """The table of arms and covariates. By default they are beside the ratings or fractions."""
    covariates: dict[str, Literal["numeric", "categorical"]] = Field(default={})
    """Columns of what was known of each patient before randomisation."""
    scales: Texts | None = None
    """Those on which to model the treatment effect. By default, every ordinal one."""
    better: Literal["lower", "higher"] = "lower"
    bridges: Resolution = "up"
    """How rules take a bridge, or a panel's tie."""
    sums: dict[str, Annotated[Texts, Field(min_length=2)]] = Field(default={})
    """Totals of scales, for rules to name."""
    eligible: Rule | None = None
    responses: Rules = Field(default={})
    """By name. By default, improvement by a stage on each modelled scale."""
    plan: Plan | None = None
    delta: Delta | None = None

    @property
    def files(self) -> list[Path]:
        return [table.file for table in (self.patients, self.delta) if table and table.file]

    def modelled(self, measures: Measures) -> list[str]:
        if self.scales is None:
            return [name for name, levels in measures.levels.items() if levels and self.arm]
        return list(dict.fromkeys(map(measures.scale, self.scales)))

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.arm or self.plan or self.delta):
            raise ValueError("give the column of the `arm`, a `plan` or a `delta`")
        if bool(self.arm) != bool(self.control):
            raise ValueError("give both the column of the `arm` and the name of the `control` arm")
        for name in ("patients", "covariates", "scales", "eligible", "responses"):
            if getattr(self, name) and not self.arm:
                raise ValueError(f"`{name}` needs the column of the `arm`")
        if (self.arm or self.delta) and len(self.visits) < 2:
            raise ValueError("list at least two `visits`, the baseline first")
        for name in ("visits", "responses", "sums"):
            refuse_twins(getattr(self, name), f"`{name}`")
        refuse_twins([self.arm or "", *self.covariates], "`arm` and `covariates`")
        return self

    def check_against(self, measures: Measures, ratings_have_visits: bool) -> None:
        if self.arm and not (measures.levels or self.delta):
            raise ValueError("`trial` has nothing to compare: add ordered `ratings`, or a `delta`")
        if self.arm and measures.levels and not ratings_have_visits:
            raise ValueError("`trial` needs each rating's visit: name `ratings.columns.visit`")
        for scale in self.modelled(measures):
            if not measures.levels[scale]:
                raise ValueError(f"`trial.scales` takes ordinal scales, which {scale} is not")
        for name in self.sums:
            measures.parts(name)
        rules = [(self.eligible or (), 0), *((rule, -1) for rule in self.responses.values())]
        for rule, usual in rules:
            for clause in (clause for condition in rule for clause in condition.clauses):
                self._check_clause(clause, clause.visit or self.visits[usual], measures)
        if self.plan:
            levels = self.plan.levels(measures)
            for level in self.plan.eligible:
                if fold(level) not in map(fold, levels):
                    raise ValueError(f"`trial.plan.eligible` has {level!r}, not in {some(levels)}")

    def _check_clause(self, clause: Clause, visit: str, measures: Measures) -> None:
        measures.parts(clause.scale)
        if fold(visit) not in map(fold, self.visits):
            raise ValueError(f"a rule's visit {visit!r} is not in `visits` ({some(self.visits)})")
        if clause.is_of_change and fold(visit) == fold(self.visits[0]):
            raise ValueError(f"a change in {clause.scale} needs a `visit` after the first")
        typed = [limit for limit in (clause.at_least, clause.at_most) if limit is not None]
        changes = [c for c in (clause.change_at_least, clause.change_at_most) if c is not None]
        for limits in ([measures.limit(clause.scale, limit) for limit in typed], changes):
            if limits != sorted(limits):
                raise ValueError(f"nobody can meet a rule's limits on {clause.scale}")
