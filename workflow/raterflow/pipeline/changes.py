"""What changed since the study's previous different run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DataChange:
    """How one scale's ratings differ. `before` is 0 for a new scale, `after` for a removed one."""

    scale: str
    before: int
    after: int
    added: int
    removed: int
    altered: int
    items_added: int
    items_removed: int
    raters_added: tuple[str, ...]
    raters_removed: tuple[str, ...]


@dataclass(frozen=True)
class Estimate:
    method: str
    median: float
    lower: float
    upper: float


@dataclass(frozen=True)
class HeadlineChange:
    """A headline ICC then and now. None where that run did not give it."""

    scale: str
    quantity: str
    raters: str
    before: Estimate | None
    after: Estimate | None


@dataclass(frozen=True)
class Changes:
    data: tuple[DataChange, ...]
    """Only the scales whose ratings differ."""
    settings: tuple[str, ...]
    """The dotted names of the settings that differ, such as `ratings.methods`."""
    software: tuple[str, ...]
    """The names of the programs whose version or code differs."""
    headlines: tuple[HeadlineChange, ...]
    """Every headline ICC of either run, whether or not it moved."""
    files: tuple[str, ...] = ()
    """The input files that are new or differ."""
