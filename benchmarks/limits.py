"""Tries every stated limit from both sides, with the command under a cap on memory and time.

A job past a limit must be refused quickly, with status 2. A job just inside must finish, and save
its JSON and its page. Needs Linux, 8 GB of free memory and 4 GB of disk.

    python benchmarks/limits.py [CASE ...]
"""

import base64
import json
import os
import resource
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression

from icereport.settings import limits

ADDRESS_SPACE = 16 * 10**9  # as with `ulimit -v`, in bytes
SECONDS_TO_FINISH = 1200  # of CPU time
SECONDS_TO_REFUSE = 20
SAVING = ("--jobs", "1", "-o", "report.json", "-o", "report.html")
FUNCTION = """
def predict(table):
    values = table.to_numpy()
    return values.sum(axis=1) + values[:, 0] * values[:, 1]
"""


class Job(NamedTuple):
    """One run of the command, in the case's folder."""

    title: str
    arguments: tuple[object, ...]
    refusal: str | None = None  # words that its error must hold, if it is to be refused


def features() -> Iterator[Job]:
    """The most features."""
    build = _function_on(rows=100, columns=limits.MOST_FEATURES + 1000)
    yield Job("6,000 features", build, "features is past the limit")

    # A function would be handed 25 million rows of 5,000 columns, which is far past the time cap.
    values = _table(rows=100, columns=limits.MOST_FEATURES).to_numpy()
    forest = RandomForestRegressor(random_state=0).fit(values, values[:, 0] * values[:, 1])
    joblib.dump(forest, "model.joblib")
    yield Job("5,000 features, 100 rows, a forest", ("build", "model.joblib", "data.csv", *SAVING))


def grid() -> Iterator[Job]:
    """The most grid points."""
    build = _function_on(rows=20_000, columns=2)
    yield Job("5,001 grid points", (*build, "--grid", limits.MOST_GRID_POINTS + 1), "`grid` must")
    yield Job("5,000 grid points, 2 features", (*build, "--grid", limits.MOST_GRID_POINTS))


def profiles() -> Iterator[Job]:
    """The most rows of interest."""
    build = _function_on(rows=1000, columns=20)
    flags = [f"--profiles={row}" for row in range(limits.MOST_PROFILES + 1)]
    yield Job("51 rows of interest", (*build, *flags), "rows of interest is past the limit")
    yield Job("50 rows of interest", (*build, *flags[:-1]))


def rows() -> Iterator[Job]:
    """The most numbers in a report, reached by its rows."""
    build = (*_function_on(rows=100_000, columns=30), "--rows")
    yield Job("100,000 rows x 30 features", (*build, "all"), "past the limit")
    yield Job("99,000 rows x 30 features", (*build, 99_000))
    yield Job("its page again, from the JSON", ("render", "report.json", "-o", "again.html"))


def classes() -> Iterator[Job]:
    """The most numbers in a report, reached by its classes, each of which has two scales."""
    table = _table(rows=1000, columns=50)
    labels = np.arange(table.height) % 30
    joblib.dump(LogisticRegression().fit(table.to_numpy(), labels), "model.joblib")
    build = ("build", "model.joblib", "data.csv", *SAVING)
    yield Job("30 classes x 50 features x 1,000 rows", build, "past the limit")
    yield Job("30 classes x 50 features x 990 rows", (*build, "--rows", 990))


def saved_files() -> Iterator[Job]:
    """Saved reports that are too large, inflate too far, or nest too deeply."""
    render = ("render", "bad.json", "-o", "page.html")
    header = {"format": "icereport", "format_version": 1}
    with Path("bad.json").open("wb") as file:
        file.truncate(limits.MOST_SAVED_BYTES + 1)
    yield Job("a saved report of over 2 GiB", render, "past the limit")

    zeros = base64.b64encode(zlib.compress(bytes(24 * 10**6))).decode()
    array = {"dtype": "<f8", "shape": [3 * 10**6], "data": zeros}
    Path("bad.json").write_text(json.dumps(header | {"audits": [array] * 100}))
    yield Job("3 MB that inflate to 2.4 GB", render, "is damaged")

    nested = "[" * 100_000 + "]" * 100_000
    Path("bad.json").write_text(json.dumps(header | {"audits": None}).replace("null", nested))
    yield Job("JSON nested 100,000 deep", render, "is damaged")


def site() -> Iterator[Job]:
    """A site takes about the memory of one report, however many it has."""
    yield Job("a report of 20 features", _function_on(rows=1000, columns=20))
    names = [f"{number}.json" for number in range(100)]
    for name in names:
        os.link("report.json", name)
    yield Job("a site of that report", ("site", names[0], "-o", "one"))
    yield Job("a site of 100 such", ("site", *names, "-o", "hundred"))


CASES = {
    case.__name__: case for case in (saved_files, profiles, grid, rows, classes, features, site)
}


def _table(rows: int, columns: int) -> pl.DataFrame:
    values = np.random.default_rng(0).random((rows, columns)).round(6)
    table = pl.DataFrame(values, schema=[f"x{number}" for number in range(columns)], orient="row")
    table.write_csv("data.csv")
    return table


def _function_on(rows: int, columns: int) -> tuple[str, ...]:
    """Write a table and a model, and return the command that audits them."""
    _table(rows, columns)
    Path("model.py").write_text(FUNCTION)
    return ("build", "model.py:predict", "data.csv", *SAVING)


def run(job: Job) -> bool:
    """Run a job under the caps, print its line, and say whether it ended as it should."""
    seconds = SECONDS_TO_REFUSE if job.refusal else SECONDS_TO_FINISH

    def set_caps() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with Path("errors.txt").open("w") as errors:
        process = subprocess.Popen(
            [sys.executable, "-m", "icereport", *map(str, job.arguments)],
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=os.environ | {"XDG_CACHE_HOME": str(Path("cache").resolve())},  # empty at first
            preexec_fn=set_caps,
        )
        _, ending, used = os.wait4(process.pid, 0)
    status = os.waitstatus_to_exitcode(ending)
    message = Path("errors.txt").read_text()

    if job.refusal:
        is_right = status == 2 and job.refusal in message
        outcome = "refused"
    else:
        is_right = status == 0
        files = [Path(str(word)) for word in job.arguments if str(word).startswith("report.")]
        sizes = [f"{file.stat().st_size / 1e6:,.0f} MB" for file in files if is_right]
        outcome = f"saved {' and '.join(sizes)}" if len(sizes) == 2 else "written"
    if not is_right:
        outcome = f"WRONG, status {status}: {' '.join(message.split())[-200:]}"
    seconds_used = used.ru_utime + used.ru_stime
    peak = used.ru_maxrss * 1024 / 1e9
    print(f"| {job.title} | {outcome} | {seconds_used:.0f} s | {peak:.1f} GB |", flush=True)
    return is_right


def main() -> None:
    """Run the cases that are named, or all of them. The status is 1 if any went wrong."""
    print("| Job | Outcome | CPU time | Peak memory |\n|---|---|--:|--:|", flush=True)
    results = []
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            results += [run(job) for job in CASES[name]()]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
