"""Features against times to events, after Taylor-Weiner et al. (2021)."""
