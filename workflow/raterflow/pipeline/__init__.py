"""What the workflow's rules run. Each job imports only what it needs."""
