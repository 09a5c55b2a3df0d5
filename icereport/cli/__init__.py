"""The `icereport` command, and the exit status that each way of ending gives."""

import atexit
import gc
import os
import sys

from icereport.cli.endings import CHECK_FAILED, ERROR, ChecksFailed, print_error

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's own setting is 700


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
