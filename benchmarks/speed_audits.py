"""Times audits, comparisons and documents beside the last release, and on one core and two."""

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
from speed_tools import Row, credit_data, friedman, shown, speed_up, with_default_threads

RELEASE = "7cf8b1d"
CHECKOUT = Path(__file__).resolve().parents[1]
ROWS = 20_000
TITLES = {"boosting": "LightGBM, 500 trees", "classifier": "forest classifier, 200 trees"}

# It runs under either version, so it uses only what the release has. A small call does the imports.
_TIMED_CALL = """
import hashlib, os, sys, time
job, cores, before, call = sys.argv[1:]
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
import icereport, joblib
model, X, y, *others = joblib.load(job)
icereport.explain(model, X[:50], grid=3, pairs=0, features=[0], jobs=1, progress=False)
exec(before)
cpu, wall = time.process_time(), time.perf_counter()
result = eval(call)
cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
saved = result if isinstance(result, bytes) else result.to_json()
print(cpu, wall, hashlib.sha256(saved).hexdigest())
"""
_AUDIT = "icereport.explain(model, X, y, progress=False)"


class Timed(NamedTuple):
    """The seconds that one call took, and a hash of its result."""

    cpu: float
    wall: float
    digest: str


def default_audit(name: str, folder: Path) -> Iterator[Row]:
    """How many times faster the default audit is than the release's, and on two cores than one."""
    job = _audit_job(name, folder)
    release = _timed(release_source(folder), job, _AUDIT)
    one = _timed(CHECKOUT, job, _AUDIT)
    yield speed_up(f"default audit, {TITLES[name]}", one.cpu, "release", release.cpu, 1.5)
    two = _timed(CHECKOUT, job, _AUDIT, cores=2)
    yield speed_up("the same on two cores, by the clock", two.wall, "one", one.wall, 1.6)
    is_same = two.digest == one.digest
    yield Row(
        "the same, its bytes", "", "one core", "equal" if is_same else "other", "equal", is_same
    )


def documents(folder: Path) -> Iterator[Row]:
    """The first static page, and the first PDF, that a process writes."""
    job = _credit_job(folder)
    audit = "report = icereport.explain(model, X, y, held_out=True, lineups=0, progress=False)"
    for title, suffix in (("static page", ".html"), ("PDF", ".pdf")):
        call = f"report.to_bytes({suffix!r}, static=True)"
        ours = _timed(CHECKOUT, job, call, before=audit).cpu
        release = _timed(release_source(folder), job, call, before=audit).cpu
        yield speed_up(f"{title}, LightGBM on `credit_data`", ours, "release", release, 3)


def comparison(folder: Path) -> Iterator[Row]:
    """A comparison of two boosters on held-out rows."""
    job = _credit_job(folder)
    call = "icereport.compare(others[0], model, X, y, held_out=True, progress=False)"
    ours = _timed(CHECKOUT, job, call).cpu
    release = _timed(release_source(folder), job, call).cpu
    yield speed_up("`compare` of two boosters, held out", ours, "release", release, 1.5)


def growth_with_features(folder: Path) -> Iterator[Row]:
    """The time of `explain` with ten times the features, and no target."""
    from lightgbm import LGBMRegressor

    seconds = {}
    for features in (20, 200):
        X, y = friedman(10_000, features)
        path = folder / f"growth-{features}.joblib"
        joblib.dump((LGBMRegressor(n_estimators=200, verbose=-1).fit(X, y), X, None), path)
        seconds[features] = _timed(CHECKOUT, path, _AUDIT).cpu
    ratio = seconds[200] / seconds[20]
    against = f"20 features {shown(seconds[20])}"
    work = "`explain`, 200 features"
    yield Row(work, shown(seconds[200]), against, f"{ratio:.1f} x", "at most 12 x", ratio <= 12)


def _timed(source: Path, job: Path, call: str, before: str = "", cores: int = 1) -> Timed:
    """Time `call` in a new process, which imports icereport from the folder `source`."""
    command = [sys.executable, "-c", _TIMED_CALL, str(job.resolve()), str(cores), before, call]
    environment = with_default_threads() | {"PYTHONPATH": os.fspath(source)}
    cpu, wall, digest = subprocess.check_output(command, cwd=source, env=environment).split()
    return Timed(float(cpu), float(wall), digest.decode())


def release_source(folder: Path) -> Path:
    """A folder with the release's source, taken from the clone's history."""
    source = folder.resolve() / RELEASE
    if not source.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(source, filter="data")
    return source


def _audit_job(name: str, folder: Path) -> Path:
    """A file of (model, X, y), with the rows that the model was fitted on."""
    from lightgbm import LGBMRegressor

    path = folder / f"{name}-training.joblib"
    if path.exists():
        return path
    X, y = friedman(ROWS)
    if name == "boosting":
        model = LGBMRegressor(n_estimators=500, verbose=-1).fit(X, y)
    else:
        y = y > statistics.median(y)
        model = RandomForestClassifier(200, random_state=0, n_jobs=-1).fit(X, y)
        model.set_params(n_jobs=None)  # fitted on all cores, but timed with its default
    joblib.dump((model, X, y), path)
    return path


def _credit_job(folder: Path) -> Path:
    """A file of (model, held-out X, y, an older model)."""
    from lightgbm import LGBMClassifier

    X, y = credit_data()
    new, old = (
        LGBMClassifier(num_leaves=leaves, verbose=-1).fit(X[1000:], y[1000:]) for leaves in (31, 8)
    )
    path = folder / "credit.joblib"
    joblib.dump((new, X[:1000], y[:1000], old), path)
    return path
