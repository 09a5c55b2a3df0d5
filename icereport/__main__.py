"""Runs the command for `python -m icereport`."""

from icereport.cli import main

if __name__ == "__main__":
    main()
