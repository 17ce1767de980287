"""Simulations that test the intervals and the findings. The Snakefile here runs them."""
