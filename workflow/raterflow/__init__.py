"""How far raters' scores can be trusted."""
