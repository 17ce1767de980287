"""The study file as typed settings. Light to import: every Snakemake start reads it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

Method = Literal[
    "mixture",
    "mixture_published",
    "expanded",
    "collapsed",
    "up",
    "down",
    "random",
    "drop",
    "consensus",
]
Role = Literal["reader", "reference", "model"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Priors(Settings):
    """Priors of the latent model. `mixture_published` keeps the paper's own."""

    item_sd: PositiveFloat = 2.5
    """Scale of the half-t(3) on the patient and item standard deviations."""
    rater_sd: PositiveFloat = 2.5
    """Scale of the half-t(3) on the standard deviation between raters."""
    item_rater_sd: PositiveFloat = 2.5
    """Scale of the half-t(3) on the item x rater standard deviation."""
    drift_sd: PositiveFloat = 0.25
    """Scale of the half-t(3) on the rater x read standard deviation."""
    cut_sd: PositiveFloat = 1.5
    """Standard deviation of the normal on cut points, in SDs of one rater's latent scores."""
    lean: tuple[PositiveFloat, PositiveFloat] = (2.0, 2.0)
    """The two shapes of the Beta on p."""


class Scale(Settings):
    type: Literal["ordinal", "nominal", "continuous"] = "ordinal"
    column: str | None = None
    levels: tuple[str, ...] = ()
    """From lowest to highest."""


class Columns(Settings):
    item: str
    patient: str | None = None
    visit: str | None = None
    rater: str | None = None
    read: str | None = None


class RatingsSection(Settings):
    file: Path
    columns: Columns
    scales: dict[str, Scale]
    unnamed_raters: Literal["different", "same"] = "different"
    """Without a rater column: are an item's ratings by different raters, or all by one?"""
    methods: tuple[Method, ...] = ("mixture", "expanded", "up", "down", "random")
    """Treatments of bridges. The first gives the headline numbers."""
    random_replicates: int = Field(5, ge=1, le=50)
    priors: Priors = Priors()
    blinding: str | None = None
    """How raters were blinded, in your words, for the report."""
    washout: str | None = None
    """The time between reads, in your words, for the report."""


class Study(Settings):
    title: str | None = None
    simulated: bool = False
    """Marks the report as one of simulated data."""
    ratings: RatingsSection
    interval: float = Field(0.95, gt=0, lt=1)
    seed: int = Field(1, ge=0, lt=2**31)
    output: Path = Path("results")
