"""Plans for the next trial, and for the next reliability study."""
