"""Slides: training networks on them, scoring them, and passing the scores on."""
