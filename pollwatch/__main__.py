"""Lets `python -m pollwatch` stand in for the command."""

from pollwatch.cli.main import main

main()
