"""The settings of a study's `outcomes` section."""

from typing import Self

from pydantic import Field, model_validator

from raterflow.study.settings import Settings, TableSource, Texts, refuse_twins

MOST_FEATURES = 2_000


class Endpoint(Settings):
    """A time to an event."""

    time: str
    """The column of times to the event, or to the end of follow-up."""
    event: str
    """The column that says which it was."""
    events: Texts = ()
    """The values that mean the event. Needed unless they are 1 and 0, or yes and no."""


class Contest(Settings):
    """Two measurements of one thing, whose c-indices are compared."""

    model: str
    """A column, a ratio, or a scale of `ratings`."""
    readers: str


class OutcomesSection(TableSource):
    """A table with a row for each patient: features, and times to events."""

    endpoints: dict[str, Endpoint] = Field(min_length=1, max_length=10)
    features: Texts = Field((), max_length=MOST_FEATURES)
    """By default, every column of numbers that has no other part."""
    ignore: Texts = ()
    """Columns that are no features."""
    ratios: dict[str, tuple[str, str]] = Field({}, max_length=MOST_FEATURES)
    """Further features, by name: a numerator's and a denominator's columns."""
    contests: dict[str, Contest] = Field({}, max_length=50)
    """By name, a model's measurement and the readers' score of the same thing."""
    clusters: int | None = Field(None, ge=1)
    """How many clusters of features. By default, the elbow decides."""
    curves: Texts = Field((), max_length=12)
    """Features to draw survival curves of. By default, the best of each of three clusters."""

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        refuse_twins([*self.features, *self.ratios], "`features` and `ratios`")
        refuse_twins(self.endpoints, "`endpoints`")
        return self
