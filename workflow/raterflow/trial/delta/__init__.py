"""The DELTA score of Taylor-Weiner et al. (2021), on any ordinal scale."""
