"""`python -m survivorship` is the `survivorship` command."""

from .cli import main

main()
