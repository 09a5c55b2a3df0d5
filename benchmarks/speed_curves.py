"""Times `icereport.ice`."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import joblib
import numpy as np
from sklearn.inspection import partial_dependence
from speed_tools import TITLES, Row, friedman, model_file, seconds, shown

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
    ratio = peer / ours
    yield Row(
        f"`ice`, {TITLES[name]} ({curves.path})",
        shown(ours),
        f"scikit-learn {shown(peer)}",
        f"{ratio:.1f} x",
        f"{target} x",
        ratio >= target,
    )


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
