"""Trials: treatment effects, endpoints, DELTA scores, and plans for the next study."""
