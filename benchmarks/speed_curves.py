"""Times `icereport.ice`."""

import contextlib
import io
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import joblib
import numpy as np
import pandas as pd
from sklearn.inspection import partial_dependence
from speed_tools import TITLES, Row, friedman, model_file, seconds, shown, speed_up

import icereport

ROWS = 1000
POINTS = 50


def against_scikit_learn(name: str, target: int, folder: Path) -> Iterator[Row]:
    """How many times faster `ice` is than scikit-learn's `partial_dependence`."""
    model = joblib.load(model_file(name, folder))
    X, _ = friedman(ROWS, seed=1)

    def theirs(feature: str) -> Any:
        return partial_dependence(model, X, [feature], kind="individual", grid_resolution=POINTS)

    # This warms both up, and a fast wrong answer must not count.
    expected = theirs("x0")
    curves = icereport.ice(model, X, grid={"x0": expected["grid_values"][0]}, progress=False)
    np.testing.assert_allclose(curves["x0"].ice, expected["individual"][0], rtol=0, atol=1e-4)
    assert [one.ice.shape for one in curves.values()] == [(ROWS, POINTS)] * X.shape[1]

    ours = seconds(lambda: icereport.ice(model, X, progress=False), runs=9)
    peer = seconds(lambda: [theirs(feature) for feature in X], runs=3, budget=5)
    yield speed_up(f"`ice`, {TITLES[name]} ({curves.path})", ours, "scikit-learn", peer, target)


def against_woodelf(folder: Path) -> Iterator[Row]:
    """The CPU time of every row's curves, beside that of woodelf-explainer's averages alone."""
    from lightgbm import LGBMRegressor
    from woodelf.pdp import woodelf_pdp

    X, y = friedman(50_000)
    model = LGBMRegressor(n_estimators=200, max_depth=6, verbose=-1, n_jobs=1).fit(X, y)

    def cpu_seconds(work: Callable[[pd.DataFrame], Any]) -> float:
        work(X[:100])
        start = time.process_time()
        work(X)
        return time.process_time() - start

    ours = cpu_seconds(lambda rows: icereport.ice(model, rows, rows=None, jobs=1, progress=False))
    with contextlib.redirect_stdout(None), contextlib.redirect_stderr(io.StringIO()):
        peer = cpu_seconds(lambda rows: woodelf_pdp(model, rows, k=POINTS))
    yield speed_up("every curve of 50,000 rows x 20 features", ours, "woodelf", peer, 1)


def share_inside_predict(folder: Path) -> Iterator[Row]:
    """The share of the general path's time that the model itself takes."""
    for name in ("histogram", "network", "ridge"):
        inside, whole = _inside_and_whole(joblib.load(model_file(name, folder)))
        work = f"general path, {TITLES[name]}"
        share = inside / whole
        yield Row(
            work, shown(whole), f"in `predict` {shown(inside)}", f"{share:.0%}", "90%", share >= 0.9
        )


def _inside_and_whole(model: Any) -> tuple[float, float]:
    """Seconds inside `predict`, and in all. With one worker, the times of the calls add up."""
    X, _ = friedman(ROWS, seed=1)
    predict = model.predict
    inside = []

    def timed(rows: Any) -> Any:
        start = time.perf_counter()
        answer = predict(rows)
        inside.append(time.perf_counter() - start)
        return answer

    icereport.ice(model, X, features=["x0"], tree_sweep=False, progress=False)
    with mock.patch.dict(vars(model), predict=timed):
        whole = seconds(
            lambda: icereport.ice(model, X, tree_sweep=False, jobs=1, progress=False), runs=1
        )
    return sum(inside), whole
