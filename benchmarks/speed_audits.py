"""Times whole audits, beside the first release and on one core and two."""

import io
import os
import statistics
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import joblib
from sklearn.ensemble import RandomForestClassifier
from speed_tools import Row, friedman, shown

RELEASE = "59bd9c8"
CHECKOUT = Path(__file__).resolve().parents[1]
ROWS = 20_000
TITLES = {"boosting": "LightGBM, 500 trees", "classifier": "forest classifier, 200 trees"}

# It runs under either version, so it uses only what the release has. A small call does the imports.
_TIMED_CALL = """
import ast, os, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[2])])
import icereport, joblib
model, X, y = joblib.load(sys.argv[1])
icereport.explain(model, X[:50], grid=3, pairs=0, features=["x0"], jobs=1, progress=False)
cpu, wall = time.process_time(), time.perf_counter()
icereport.explain(model, X, y, **ast.literal_eval(sys.argv[3]))
print(time.process_time() - cpu, time.perf_counter() - wall)
"""


class Times(NamedTuple):
    """The seconds that one call took."""

    cpu: float
    wall: float


def against_release(name: str, folder: Path) -> Iterator[Row]:
    """How many times faster the default audit is than the release's, and on two cores than one."""
    training, held_out = _job_files(name, folder)
    release = _timed_call(release_source(folder), training, jobs=1).cpu
    default = _timed_call(CHECKOUT, training, jobs=1)
    yield _speed_up(f"default audit, {TITLES[name]}", default.cpu, "release", release, 2)

    with_held_out = _timed_call(CHECKOUT, held_out, jobs=1, held_out=True).cpu
    yield _speed_up("the same, with `held_out`", with_held_out, "release", release, 4)

    two_cores = _timed_call(CHECKOUT, training, cores=2).wall
    yield _speed_up("the default on two cores, by the clock", two_cores, "one", default.wall, 1.6)


def growth_with_features(folder: Path) -> Iterator[Row]:
    """The time of `explain` with ten times the features, and no target."""
    from lightgbm import LGBMRegressor

    ours = {}
    theirs = {}
    for features in (20, 200):
        X, y = friedman(10_000, features)
        path = folder / f"growth-{features}.joblib"
        joblib.dump((LGBMRegressor(n_estimators=200, verbose=-1).fit(X, y), X, None), path)
        ours[features] = _timed_call(CHECKOUT, path, jobs=1).cpu
        theirs[features] = _timed_call(release_source(folder), path, jobs=1).cpu
    ratio = ours[200] / ours[20]
    yield Row(
        "`explain`, 200 features",
        shown(ours[200]),
        f"20 features {shown(ours[20])}",
        f"{ratio:.1f} x (release {theirs[200] / theirs[20]:.1f} x)",
        "at most 12 x",
        ratio <= 12,
    )


def _speed_up(work: str, ours: float, other_name: str, other: float, target: float) -> Row:
    ratio = other / ours
    against = f"{other_name} {shown(other)}"
    return Row(work, shown(ours), against, f"{ratio:.1f} x", f"{target} x", ratio >= target)


def _timed_call(source: Path, job: Path, cores: int = 1, **settings: object) -> Times:
    """Time `explain` in a new process, which imports icereport from the folder `source`."""
    command = [sys.executable, "-c", _TIMED_CALL, str(job.resolve()), str(cores), repr(settings)]
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    printed = subprocess.check_output(command, cwd=source, env=environment)
    return Times(*map(float, printed.split()))


def release_source(folder: Path) -> Path:
    """A folder with the release's source, taken from the clone's history."""
    source = folder / RELEASE
    if not source.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(source, filter="data")
    return source


def _job_files(name: str, folder: Path) -> tuple[Path, Path]:
    """Two files of (model, X, y): with the rows that it was fitted on, and with as many others."""
    from lightgbm import LGBMRegressor

    paths = folder / f"{name}-training.joblib", folder / f"{name}-held-out.joblib"
    if all(path.exists() for path in paths):
        return paths
    tables = [friedman(ROWS, seed=0), friedman(ROWS, seed=1)]
    if name == "boosting":
        model = LGBMRegressor(n_estimators=500, verbose=-1).fit(*tables[0])
    else:
        cut_off = statistics.median(tables[0][1])
        tables = [(X, y > cut_off) for X, y in tables]
        model = RandomForestClassifier(200, random_state=0, n_jobs=-1).fit(*tables[0])
        model.set_params(n_jobs=None)  # fitted on all cores, but timed with its default
    for path, (X, y) in zip(paths, tables, strict=True):
        joblib.dump((model, X, y), path)
    return paths
