"""Patterns in the ratings that suggest a mistake in the file."""

from raterflow.ratings.checks.run import run_checks

__all__ = ["run_checks"]
