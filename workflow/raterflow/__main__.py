"""`python -m raterflow`, the same as the `raterflow` command."""

from raterflow.cli import main

main()
