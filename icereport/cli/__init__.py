"""The `icereport` command, and the exit status that each way of ending gives."""

import atexit
import gc
import os
import sys
import traceback

from icereport.errors import IceReportError, one_line

# A pipeline reads 1 as "the model broke a rule", so nothing else may end with it. Python, Typer
# and rich all would: on a crash, a closed pipe, or `sys.exit` in a model's code.
CHECK_FAILED = 1
ERROR = 2

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's own setting is 700


class ChecksFailed(Exception):
    """Ends the command with the status for a broken rule."""


def main() -> None:
    """Run the command. An error prints one message, with no traceback."""
    # Imports make many objects that live to the end. Searching them for garbage, again and
    # again and once more on exit, took a tenth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # A booster's idle threads would spin while they wait for one that a busy machine has paused.
    # OpenMP reads this as it is loaded, so only a command can set it.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    for stream in (sys.stdout, sys.stderr):
        # A name that the terminal cannot spell must not end the run.
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        from icereport.cli.commands import app

        app(prog_name="icereport")
    except ChecksFailed:
        sys.exit(CHECK_FAILED)
    except KeyboardInterrupt:
        raise
    except SystemExit as stop:
        if stop.code == CHECK_FAILED:
            sys.exit(ERROR)
        if isinstance(stop.code, int | None):
            raise
        print_error(stop)  # given text, Python would exit with 1
        sys.exit(ERROR)
    except BaseException as error:  # a panic in polars is not an Exception
        print_error(error)
        sys.exit(ERROR)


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
