"""Settings and model inputs for simulated ratings, shared by the benchmarks."""

import polars as pl

from raterflow.ratings.ordinal.plan import PlannedFit, plan_fits
from raterflow.study.schema import Study


def planned(
    table: pl.DataFrame, method: str, variant: str = "", levels: int = 5, **settings: object
) -> PlannedFit | None:
    """The fit of one treatment; None where the ratings have no ICC."""
    section = {
        "file": "ratings.csv",
        "columns": {"item": "item"},
        "scales": {"stage": {"levels": list(range(levels))}},
        "methods": ["mixture", "expanded"] if variant == "own_widths" else [method],
        "random_replicates": 1,
        "rater_profiles": variant == "by_rater",
    }
    fits = plan_fits(table, Study.model_validate({"ratings": section | settings}))
    return next((fit for fit in fits if fit.variant == variant), None)


def markdown(frame: pl.DataFrame, digits: int = 3) -> str:
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=80,
        float_precision=digits,
    ):
        return f"{frame}\n"
