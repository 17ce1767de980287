"""One module a rule. Each `main` takes the run's folder or the output folder."""
