"""How far raters' scores can be trusted. `open_results` opens a finished study."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from raterflow.api import Results

__version__ = "0.1.0"
__all__ = ["__version__", "open_results"]


def open_results(path: str | PathLike[str]) -> "Results":
    """The results of the study file at `path`, or those in the output folder at `path`."""
    from raterflow.api import Results  # Not at the top: every job imports this package.

    return Results(path)
