"""The ways in which a command can fail: its exit statuses, and its one line of error."""

import os
import sys
import traceback

from icereport.errors import IceReportError, one_line

# A pipeline reads 1 as "the model broke a rule", so nothing else may end with it. Python, Typer
# and rich all would: on a crash, a closed pipe, or `sys.exit` in a model's code.
CHECK_FAILED = 1
ERROR = 2


class ChecksFailed(Exception):
    """Ends the command with the status for a broken rule."""


def print_error(error: BaseException, prefix: str = "") -> None:
    """Print one line on standard error that says what went wrong, and what to do."""
    if os.environ.get("ICEREPORT_TRACEBACK"):
        traceback.print_exception(error)
    if isinstance(error, IceReportError):
        message = str(error)
    elif isinstance(error, MemoryError):
        message = "Out of memory; lower `rows` or `grid`, or choose `features`."
    else:
        message = (
            f"Stopped by an unexpected error ({one_line(error)}); "
            "set ICEREPORT_TRACEBACK=1 to see where."
        )
    print(f"icereport: {prefix}{message}", file=sys.stderr)
