"""Times whole reports, and measures their pages."""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import joblib
import polars as pl
from speed_tools import (
    TITLES,
    TRAINING_ROWS,
    Row,
    cold_run,
    credit_data,
    friedman,
    model_file,
    seconds,
    shown,
    speed_up,
)

import icereport

_BUILD = ("-c", "from icereport.cli import main; main()", "build")
_LOAD_AND_PREDICT = """
import joblib, pandas, sys
joblib.load(sys.argv[1]).predict(pandas.read_csv(sys.argv[2]))
"""


def against_effector(folder: Path) -> Iterator[Row]:
    """How many times faster a report is than effector's, on the same model and rows."""
    os.environ.setdefault("MPLBACKEND", "Agg")
    os.environ.setdefault("TQDM_DISABLE", "1")
    import effector
    from lightgbm import LGBMClassifier

    X, y = credit_data()
    model = LGBMClassifier(verbose=-1).fit(X[1000:], y[1000:])
    X = X[:1000]
    y = y[:1000].to_numpy()

    def ours() -> None:
        report = icereport.explain(model, X, y, lineups=0, held_out=True, progress=False)
        report.save(folder / "credit.html")

    def theirs() -> None:
        # effector takes arrays, so it gets the model's quickest form: the booster, on codes.
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(None):
            codes, schema = effector.from_dataframe(X)
            options = {"y": y.astype(float), "schema": schema, "top_k": X.shape[1], "coverage": 1.0}
            effector.explain(codes, model.booster_.predict, **options).to_html(
                str(folder / "effector.html")
            )

    # Warm both up.
    ours()
    theirs()
    mine = seconds(ours, runs=5)
    peer = seconds(theirs, runs=3)
    work = "report with held-out verdicts and no quiz, LightGBM on `credit_data`"
    yield speed_up(work, mine, "effector", peer, 6)


def build_overhead(folder: Path) -> Iterator[Row]:
    """The time of `build`, beside a process that only loads its two files and predicts."""
    model = model_file("lightgbm", folder)
    data = folder / "data.csv"
    friedman(TRAINING_ROWS, seed=1)[0].to_csv(data, index=False)
    least = cold_run("-c", _LOAD_AND_PREDICT, model, data).wall
    build = (*_BUILD, model.resolve(), data.resolve(), "-o", folder.resolve() / "build.html")
    took = cold_run(*build).wall
    ratio = took / least
    yield Row(
        "`build` with no target, 20 features",
        shown(took),
        f"load and predict {shown(least)}",
        f"{ratio:.1f} x",
        "at most 1.8 x",
        ratio <= 1.8,
    )


def long_file(folder: Path) -> Iterator[Row]:
    """The time and memory of `build` on a file with ten times the rows."""
    model = model_file("lightgbm", folder)
    page = folder / "long.html"
    short = cold_run(*_BUILD, model, _data_file(folder, 500_000, 20), "-o", page).wall
    long, _, peak = cold_run(*_BUILD, model, _data_file(folder, 5_000_000, 20), "-o", page)
    ratio = long / short
    yield Row(
        "`build`, Parquet file of 5,000,000 rows",
        shown(long),
        f"500,000 rows {shown(short)}",
        f"{ratio:.2f} x",
        "at most 2 x",
        ratio <= 2,
    )
    yield Row("the same, peak memory", "", "", f"{peak / 1e9:.2f} GB", "under 1 GB", peak < 1e9)


def wide_table(folder: Path) -> Iterator[Row]:
    """The time of `build`, and its page, with ten times the features."""
    page = folder / "wide.html"

    def build(features: int, runs: int) -> float:
        model = model_file("lightgbm", folder, features)
        data = _data_file(folder, TRAINING_ROWS, features)
        return cold_run(*_BUILD, model, data, "-o", page, runs=runs).wall

    narrow = build(20, runs=3)
    wide = build(200, runs=1)
    ratio = wide / narrow
    size = page.stat().st_size
    wait = _seconds_to_first_chart(page)
    yield Row(
        "`build`, 200 features",
        shown(wide),
        f"20 features {shown(narrow)}",
        f"{ratio:.1f} x",
        "at most 15 x",
        ratio <= 15,
    )
    yield Row(
        "the same, size of the page", "", "", f"{size / 1e6:.1f} MB", "under 10 MB", size < 10e6
    )
    yield Row("the same, first chart", "", "", shown(wait), "within 2 s", wait <= 2)


def usual_page(folder: Path) -> Iterator[Row]:
    """The size and speed of a classifier's page, which is the largest as it holds two scales."""
    from lightgbm import LGBMClassifier

    X, y = friedman(TRAINING_ROWS)
    y = y > statistics.median(y)
    page = folder / "usual.html"
    model = LGBMClassifier(verbose=-1).fit(X, y)
    without_quiz = len(icereport.explain(model, X, y, lineups=0, progress=False).to_html().encode())
    icereport.explain(model, X, y, progress=False).save(page)
    size = page.stat().st_size
    wait = _seconds_to_first_chart(page)
    quiz = size - without_quiz
    yield Row(
        "page of a classifier, 20 features, three lineups",
        "",
        "",
        f"{size / 1e6:.2f} MB",
        "2.5 MB",
        size <= 2.5e6,
    )
    yield Row(
        "the same, the lineups' part", "", "", f"{quiz / 1e6:.2f} MB", "0.4 MB", quiz <= 0.4e6
    )
    yield Row("the same, first chart", "", "", shown(wait), "within 1.5 s", wait <= 1.5)


def demo(folder: Path) -> Iterator[Row]:
    """The whole demo command, on a quiet machine and with a busy process for each core."""
    command = ("-m", "icereport", "demo", "-o", folder / "demo.html")
    quiet = cold_run(*command, runs=1)
    yield Row("`icereport demo`, with its quiz", "", "", shown(quiet.wall))
    spin = [sys.executable, "-c", "while True: pass"]
    with contextlib.ExitStack() as others:
        for _ in range(joblib.cpu_count()):
            others.callback(others.enter_context(subprocess.Popen(spin)).kill)
        busy = cold_run(*command, runs=1)
    ratio = busy.cpu / quiet.cpu
    yield Row(
        "the same in CPU time, with every core busy",
        shown(busy.cpu),
        f"quiet {shown(quiet.cpu)}",
        f"{ratio:.2f} x",
        "at most 1.15 x",
        ratio <= 1.15,
    )


def site_memory(folder: Path) -> Iterator[Row]:
    """The peak memory of a site of 50 versions of the demo's report, beside that of 5."""
    cold_run("-m", "icereport", "demo", "-o", folder / "demo.json", runs=1)
    versions = [folder / f"version-{number}.json" for number in range(50)]
    for version in versions:
        shutil.copy(folder / "demo.json", version)
    few, many = (
        cold_run("-m", "icereport", "site", *some, "-o", folder / f"site-{len(some)}", runs=1).peak
        for some in (versions[:5], versions)
    )
    yield Row(
        "peak memory of a site of 50 reports",
        f"{many / 1e6:.0f} MB",
        f"5 reports {few / 1e6:.0f} MB",
        f"{many / few:.2f} x",
        "at most 1.4 x",
        many / few <= 1.4,
    )


def against_numba(folder: Path) -> Iterator[Row]:
    """A cold process with the tree walk in NumPy, beside one that compiles it with Numba."""
    script = Path(__file__).with_name("speed_numba.py")
    for name in ("forest", "xgboost"):
        plain = cold_run(script, model_file(name, folder), "numpy").wall
        compiled = cold_run(script, model_file(name, folder), "numba").wall
        yield Row(
            f"cold process, {TITLES[name]}",
            shown(plain),
            f"Numba {shown(compiled)}",
            f"{compiled / plain:.1f} x",
        )


def _data_file(folder: Path, rows: int, features: int) -> Path:
    path = folder / f"data-{rows}-{features}.parquet"
    if not path.exists():
        X = friedman(rows, features, seed=1)[0]
        pl.DataFrame({name: column.to_numpy() for name, column in X.items()}).write_parquet(path)
    return path


def _seconds_to_first_chart(page: Path) -> float:
    """From the start of navigation, in a new tab each time."""
    from playwright.sync_api import sync_playwright

    waits = []
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        for _ in range(3):
            with browser.new_page() as tab:
                tab.goto(page.resolve().as_uri(), wait_until="commit")
                tab.wait_for_selector(".vega-embed svg", state="attached")
                waits.append(tab.evaluate("performance.now()") / 1000)
    return statistics.median(waits)
