"""Classical agreement coefficients."""
