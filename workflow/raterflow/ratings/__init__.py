"""The `ratings` section of a study."""
