"""Classical agreement coefficients, on the observed scale."""

from raterflow.ratings.agreement.tables import agreement_tables

__all__ = ["agreement_tables"]
