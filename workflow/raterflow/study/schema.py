"""The study file as typed settings. Light to import: every Snakemake start reads it."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from raterflow.study.outcomes import OutcomesSection
from raterflow.study.presets import SCALES, ScalePreset
from raterflow.study.rules import Measures
from raterflow.study.settings import MAX_LEVELS, Settings, TableSource, Texts, listed, refuse_twins
from raterflow.study.slides import SlidesSection, lowest_stage
from raterflow.study.text import fold, some
from raterflow.study.trial import Delta, TrialSection

FORMAT = 1
SECTIONS = ("ratings", "trial", "outcomes", "slides")
IDS = ("patient", "visit", "item", "rater", "read", "condition")

Method = Literal[
    "mixture",
    "mixture_published",
    "mixture_by_item",
    "expanded",
    "collapsed",
    "up",
    "down",
    "random",
    "drop",
    "consensus",
]
ContinuousModel = Literal[
    "oneway",
    "oneway_reference",
    "oneway_conjugate",
    "oneway_t",
    "oneway_t_conjugate",
    "twoway",
    "twoway_t",
    "twoway_fixed",
    "twoway_fixed_t",
    "concordance",
    "concordance_jeffreys",
    "concordance_conjugate",
    "concordance_centred",
    "concordance_t",
    "concordance_t_conjugate",
    "concordance_adjusted",
    "concordance_adjusted_t",
    "lognormal",
    "skew_normal",
    "skew_t",
]
Role = Literal["reader", "reference", "model"]


def _origins_by_header(value: object) -> object:
    if isinstance(value, list | tuple) and all(isinstance(name, str | int) for name in value):
        refuse_twins(map(str, value), "`wide`")
        return {name: {"rater": name} for name in value}
    if isinstance(value, dict):
        return {
            name: {"rater": origin} if isinstance(origin, str | int) else origin
            for name, origin in value.items()
        }
    return value


def _covariates_by_name(value: object) -> object:
    if isinstance(value, dict):
        return {name: {"type": own} if isinstance(own, str) else own for name, own in value.items()}
    return value


class Priors(Settings):
    """Priors of the latent model. `mixture_published` keeps the paper's own."""

    item_sd: PositiveFloat = 2.5
    """Scale of the half-t(3) on the patient and item standard deviations."""
    rater_sd: PositiveFloat = 1.0
    """Scale of the half-t(3) on the standard deviation between raters."""
    item_rater_sd: PositiveFloat = 1.0
    """Scale of the half-t(3) on the item x rater standard deviation."""
    drift_sd: PositiveFloat = 0.25
    """Scale of the half-t(3) on the rater x read standard deviation."""
    cut_sd: PositiveFloat = 1.5
    """Standard deviation of the normal on cut points, in SDs of one rater's latent scores."""
    lean: tuple[PositiveFloat, PositiveFloat] = (2.0, 2.0)
    """The two shapes of the Beta on p."""
    covariate_sd: PositiveFloat = 2.5
    """Standard deviation of the normal on a covariate's effect, in SDs of one rater's scores."""
    rater_shape_sd: PositiveFloat = 0.3
    """Scale of the half-t(3) on how raters' log noise and log gaps between cut points differ."""


class Scale(Settings):
    """One thing that is rated."""

    type: Literal["ordinal", "nominal", "continuous"] = "ordinal"
    preset: ScalePreset | None = None
    """A standard scale, which supplies `levels` and `aliases`, and which preset rules refer to."""
    column: str | None = None
    """The column of ratings in a long table. By default, the one with the scale's name."""
    levels: Texts = Field(default=(), max_length=MAX_LEVELS)
    """From lowest to highest."""
    aliases: dict[str, str] = Field(default={})
    """Labels as typed, and the level, bridge or number that each means."""
    missing: Texts = ()
    """Codes for a missing rating on this scale."""
    ratio: bool = False
    """A continuous scale with a true zero, so that no value is negative."""
    models: Annotated[
        tuple[ContinuousModel, ...],
        BeforeValidator(listed, list[ContinuousModel] | ContinuousModel),
    ] = ()
    """Of a continuous scale. The first gives the headline. By default, they suit the design."""
    linked: bool | None = None
    """Whether raters took each read at the same moment. By default, the readings decide."""
    tolerance: PositiveFloat | None = None
    """The largest difference between two readings that does not matter."""
    tdi: float = Field(default=0.9, gt=0, lt=1)
    """The share of differences that the total deviation index holds."""
    decision_level: str | None = None
    """Rank items for adjudication by the doubt over whether they reach this level."""

    @model_validator(mode="before")
    @classmethod
    def _from_its_preset(cls, given: object) -> object:
        if isinstance(given, dict) and (preset := SCALES.get(str(given.get("preset")))):
            return given if "levels" in given else preset | given
        return given

    @field_validator("decision_level")
    @classmethod
    def _is_a_level(cls, level: str | None, info: ValidationInfo) -> str | None:
        levels: tuple[str, ...] = info.data.get("levels", ())
        if level is not None and info.data.get("type") in ("nominal", "continuous"):
            raise ValueError("only an ordinal scale has a decision level")
        if level is None or not levels:
            return level
        above = {fold(name): name for name in levels[1:]}
        if fold(level) not in above:
            raise ValueError(f"{level!r} is not a level above the lowest ({some(levels[1:])})")
        return above[fold(level)]

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if self.type == "continuous":
            if self.levels:
                raise ValueError("a continuous scale has no `levels`")
            refuse_twins(self.models, "`models`")
            return self
        for name in ("ratio", "models", "linked", "tolerance", "tdi"):
            if getattr(self, name) != Scale.model_fields[name].default:
                raise ValueError(f"`{name}` is for scales of `type: continuous`")
        if len(self.levels) < 2:
            raise ValueError("list at least two `levels`, lowest first, such as [0, 1, 2, 3, 4]")
        if not all(map(fold, self.levels)):
            raise ValueError("one of the `levels` is empty")
        if self.preset and len(self.levels) != (count := len(SCALES[self.preset]["levels"])):
            raise ValueError(f"the preset {self.preset} has {count} `levels`")
        refuse_twins(self.levels, "`levels`")
        refuse_twins(self.aliases, "`aliases`")
        return self


class Covariate(Settings):
    """Something known about a patient, an item or a read that may move the ratings."""

    type: Literal["numeric", "categorical"]
    column: str | None = None
    """By default, the one with the covariate's name."""
    reference: str | None = None
    """The category that the others are compared with. By default, the first in sorted order."""
    affects: Literal["score", "lean", "both"] = "score"
    """The latent score, or p under `mixture_by_item`."""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if self.type == "numeric" and self.reference is not None:
            raise ValueError("`reference` is for covariates of `type: categorical`")
        return self


Covariates = Annotated[
    dict[str, Covariate],
    BeforeValidator(_covariates_by_name, dict[str, Covariate | Literal["numeric", "categorical"]]),
]


class Comparison(Settings):
    """How the reliability of conditions is compared."""

    reference: str | None = None
    """The condition that the others are compared with. By default, the first in sorted order."""
    margin: float | None = Field(default=None, gt=0, lt=1)
    """For non-inferiority: the largest loss of ICC that does not matter."""

    @model_validator(mode="after")
    def _has_a_direction(self) -> Self:
        if self.margin and self.reference is None:
            raise ValueError("a `margin` needs the `reference` that the others must not fall below")
        return self


class Columns(Settings):
    """The headers of the columns that say what was rated, by whom and when."""

    item: str | None = None
    """What was rated. By default the patient or, in a single wide table, each row."""
    patient: str | None = None
    visit: str | None = None
    rater: str | None = None
    read: str | None = None
    """Which of a rater's reads of the item this is."""
    condition: str | None = None
    """What to compare reliability between: glass and digital, or groups of items or raters."""
    scale: str | None = None
    """The name of the scale, where one column holds the ratings of several."""
    value: str | None = None
    """The ratings, where one column holds them all."""


class Origin(Settings):
    """What all the ratings in one column, sheet or file have in common."""

    rater: str | None = None
    read: str | None = None
    visit: str | None = None
    condition: str | None = None
    scale: str | None = None


Wide = Annotated[
    dict[str, Origin], BeforeValidator(_origins_by_header, dict[str, Origin | str] | list[str])
]


class Source(Origin):
    """One of several files or sheets."""

    file: Path | None = None
    """By default, the section's `file`."""
    sheet: str | None = None
    columns: Columns = Columns()
    """In place of the section's, where this table's headers differ."""
    wide: Wide = Field(default={})
    """In place of the section's, where this table's headers differ."""


class RatingsSection(Settings):
    """Where the ratings are, what they mean, and how to analyse them."""

    file: Path | None = None
    """Relative to the study file. Needed unless each of `sources` names its own."""
    sheet: str | None = None
    """Needed only where several sheets of a workbook have the study's columns."""
    sources: tuple[Source, ...] = ()
    """Files or sheets to read together, such as one for each rater or read."""
    header: bool = True
    """If false, the table has no header row and its columns are called A, B, C and so on."""
    encoding: str | None = None
    """A text file's encoding, such as cp1250, where names come out wrong without it."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of continuous scales, where a number such as 1,250 leaves it open."""
    columns: Columns = Columns()
    wide: Wide = Field(default={})
    """A wide table's columns of ratings, by header. A plain list names a rater with each."""
    scales: dict[str, Scale] = Field(min_length=1)
    roles: dict[str, Role] = Field(default={})
    """Raters who are a reference or a model. All others are readers."""
    missing: Texts = ()
    """Codes for a missing rating on every scale, beside blanks, NA, N/A, NE and a full stop."""
    exclude: dict[str, Texts] = Field(default={})
    """Rows to leave out: a column's header, and the values in it that mark them."""
    repeats: bool = False
    """If true, ratings that share all their ids are repeat reads, in no known order."""
    unnamed_raters: Literal["different", "same"] = "different"
    """Without a rater column: are an item's ratings by different raters, or all by one?"""
    methods: Annotated[tuple[Method, ...], BeforeValidator(listed, list[Method] | Method)] = Field(
        ("mixture", "expanded", "up", "down", "random"), min_length=1
    )
    """Treatments of bridges. The first gives the headline numbers."""
    random_replicates: int = Field(5, ge=1, le=50)
    priors: Priors = Priors()
    covariates: Covariates = Field(default={})
    """By name. `age: numeric` is short for `age: {type: numeric}`."""
    rater_profiles: bool = True
    """Also fit each rater's own cut points and noise."""
    by_visit: bool = True
    """Also fit each visit by itself."""
    compare: Comparison = Comparison()
    blinding: str | None = None
    """How raters were blinded, in your words, for the report."""
    washout: str | None = None
    """The time between reads, in your words, for the report."""

    @property
    def parts(self) -> list[tuple[Path, Source]]:
        """Each file or sheet to read, with the section's settings where it has none of its own."""
        parts = []
        for source in self.sources or (Source(),):
            own = source.columns != Columns()
            settings = {
                "sheet": source.sheet or self.sheet,
                "columns": source.columns if own else self.columns,
                "wide": source.wide if own else source.wide or self.wide,
            }
            part = source.model_copy(update=settings)
            if part.columns.patient and not (part.columns.item or part.wide):
                columns = part.columns.model_copy(update={"item": part.columns.patient})
                part = part.model_copy(update={"columns": columns})
            if file := source.file or self.file:
                parts.append((file, part))
        return parts

    def has_id(self, name: str) -> bool:
        """Whether a column, a source or an entry of `wide` gives one of IDS."""
        return any(
            getattr(giver, name, None)
            for _, source in self.parts
            for giver in (source, source.columns, *source.wide.values())
        )

    def covariate_id(self, name: str) -> str | None:
        """The one of IDS that a covariate is, by its name or by its header."""
        column = self.covariates[name].column
        if column is None and fold(name) in IDS and self.has_id(fold(name)):
            return fold(name)
        for _, source in self.parts:
            for key, header in source.columns.model_dump(exclude_none=True).items():
                if key in IDS and fold(header) == fold(column or name):
                    return key
        return None

    def rating_columns(self, source: Source) -> list[tuple[str, Origin]]:
        """The headers of one part's ratings. An origin has no scale where a column names it."""
        names = {fold(name): name for name in self.scales}
        only = next(iter(names)) if len(names) == 1 and not source.columns.scale else None
        shared = source.model_dump(include=set(Origin.model_fields), exclude_none=True)

        def complete(header: str, own: Origin) -> tuple[str, Origin]:
            origin = shared | own.model_dump(exclude_none=True)
            scale = origin.pop("scale", only)
            if scale is None and not source.columns.scale:
                raise ValueError(
                    f"say which scale the column {header!r} holds, with `scale` under `wide` or "
                    "`columns`"
                )
            if scale and fold(scale) not in names:
                raise ValueError(f"the scale {scale!r} is not one of `scales`")
            return header, Origin(**origin, scale=scale and names[fold(scale)])

        found = [complete(header, origin) for header, origin in source.wide.items()]
        if source.columns.value:
            found.append(complete(source.columns.value, Origin()))
        elif source.columns.scale and not found:
            raise ValueError("`columns.scale` needs `columns.value`, the column of the ratings")
        placed = {origin.scale for _, origin in found}
        taken = {fold(header) for header, _ in found}
        for name, scale in self.scales.items():
            if source.scale and fold(source.scale) != fold(name):
                continue
            header = scale.column or (None if placed & {name, None} else name)
            if header and fold(header) not in taken:
                found.append(complete(header, Origin(scale=name)))
        if not found:
            raise ValueError(f"the scale {source.scale!r} is not one of `scales`")
        return found

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        refuse_twins(self.scales, "`scales`")
        refuse_twins(self.roles, "`roles`")
        refuse_twins(self.methods, "`methods`")
        parts = self.parts
        if len(parts) < max(1, len(self.sources)):
            raise ValueError("name the `file` that holds the ratings")
        for _, source in parts:
            refuse_twins(source.wide, "`wide`")
            if source.columns.item is None and (not source.wide or len(parts) > 1):
                raise ValueError("name the column of what was rated: `columns: {item: biopsy}`")
            self.rating_columns(source)
        return self

    @model_validator(mode="after")
    def _asks_for_what_can_be_fitted(self) -> Self:
        refuse_twins(self.covariates, "`covariates`")
        for name, covariate in self.covariates.items():
            if covariate.affects != "score" and "mixture_by_item" not in self.methods:
                raise ValueError(
                    f"the covariate {name!r} affects the lean, which only `mixture_by_item` "
                    "models: add that to `methods`"
                )
        visits = self.by_visit and self.has_id("visit")
        if self.compare != Comparison() and not (visits or self.has_id("condition")):
            raise ValueError(
                "`compare` has nothing to compare: name `columns.condition`, or have visits and "
                "`by_visit`"
            )
        return self


class Study(Settings):
    """A raterflow study file."""

    format: int = Field(FORMAT, ge=1, le=FORMAT)
    """The version of this file's format."""
    title: str | None = None
    simulated: bool = False
    """Marks the report as one of simulated data."""
    ratings: RatingsSection = Field(
        default_factory=lambda: RatingsSection.model_construct(scales={})
    )
    """Without this section there are no scales."""
    trial: TrialSection | None = None
    outcomes: OutcomesSection | None = None
    slides: SlidesSection | None = None
    interval: float = Field(0.95, gt=0, lt=1)
    seed: int = Field(1, ge=0, lt=2**31)
    output: Path = Path("results")

    @property
    def measures(self) -> Measures:
        """What a trial's rules can speak of."""
        scales = {n: s for n, s in self.ratings.scales.items() if s.type != "nominal"}
        return Measures(
            {name: scale.levels for name, scale in scales.items()},
            {name: scale.preset for name, scale in scales.items() if scale.preset},
            self.trial.sums if self.trial else {},
        )

    @property
    def delta(self) -> Delta | None:
        """The trial's, with the table of `slides` as its own where it names a stage model."""
        delta = self.trial.delta if self.trial else None
        if not (delta and delta.model and self.slides):
            return delta
        levels = self.measures.levels[self.slides.models[delta.model].scale or ""]
        table = {name: getattr(self.slides, name) for name in TableSource.model_fields}
        own = {"slide": self.slides.image, "fractions": levels, "rescale": True}
        return delta.model_copy(update=table | own | {"lowest_stage": lowest_stage(levels)})

    @model_validator(mode="after")
    def _has_sections_that_agree(self) -> Self:
        if not (self.ratings.scales or self.trial or self.outcomes or self.slides):
            raise ValueError(
                "there is nothing to analyse: add `ratings`, `trial`, `outcomes` or `slides`"
            )
        if self.slides:
            self.slides.check_against(self.measures.levels)
        staging = self.trial and self.trial.delta and self.trial.delta.model
        if staging and not (self.slides and staging in self.slides.of_type("stage")):
            raise ValueError("`trial.delta.model` must name a model of `type: stage` in `slides`")
        if self.trial:
            self.trial.check_against(self.measures, self.ratings.has_id("visit"))
        return self
