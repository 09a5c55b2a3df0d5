"""The `icereport` command."""

import sys

from icereport.cli.commands import app
from icereport.errors import IceReportError

BAD_INPUT = 2


def main() -> None:
    """Run the command. Bad input prints one message, with no traceback."""
    for stream in (sys.stdout, sys.stderr):
        # A name that the terminal cannot spell must not end the run.
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="icereport")
    except IceReportError as error:
        print(f"icereport: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
