"""Continuous scales: ICC, CCC and WSCV, after Feng (2017)."""
