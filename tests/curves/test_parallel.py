"""Threads and processes: the same results, no more threads than cores, and a prompt stop."""

import os
import signal
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import pytest
import sklearn
from joblib.parallel import ThreadingBackend
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_info
from tree_cases import table

import icereport
from icereport.curves import workers as parallel
from icereport.curves.workers import run_tasks, stop_if_abandoned, worker_count
from icereport.settings import Settings


@pytest.fixture(scope="module")
def forest():
    X, y = table(0)
    return RandomForestRegressor(5, random_state=0).fit(X, y), X


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "_cores", lambda: 2)


class Counting(ThreadingBackend):
    calls = 0

    def start_call(self):
        self.calls += 1


@pytest.mark.parametrize("backend", ["threading", "loky"])
@pytest.mark.parametrize("tree_sweep", [True, False])
def test_results_do_not_depend_on_the_workers(forest, tree_sweep, backend):
    alone = icereport.ice(*forest, jobs=1, tree_sweep=tree_sweep, grid=8)
    with joblib.parallel_config(backend=backend):
        spread = icereport.ice(*forest, jobs=2, tree_sweep=tree_sweep, grid=8)
    assert spread.path == ("tree sweep" if tree_sweep else "batched predictions")
    for name in alone:
        np.testing.assert_array_equal(spread[name].ice, alone[name].ice)


@pytest.mark.parametrize("tree_sweep", [True, False])
@pytest.mark.parametrize(("jobs", "calls"), [(1, 0), (2, 1), (None, 1)])
def test_even_small_work_goes_through_the_active_backend(tree_sweep, jobs, calls):
    X, y = table(0)
    model, backend = DecisionTreeRegressor(max_depth=3).fit(X, y), Counting()
    with joblib.parallel_config(backend=backend, n_jobs=2):
        icereport.ice(model, X, jobs=jobs, tree_sweep=tree_sweep, rows=5, grid=3, features=["a"])
    assert backend.calls == calls


@pytest.mark.parametrize(("style", "here"), [("serial", True), ("light", True), ("threads", False)])
def test_the_style_decides_by_default(style, here, two_cores):
    def work(shared, item):
        return shared + item, threading.current_thread() is threading.main_thread()

    assert run_tasks(work, 10, range(5), Settings(), style=style) == [
        (10 + item, here) for item in range(5)
    ]


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_model_does_not_take_up_a_chosen_backend(forest, jobs):
    workers = {}

    def model(rows):
        workers[len(rows)] = joblib.effective_n_jobs(None)
        return rows.a

    with joblib.parallel_config(backend="threading", n_jobs=2):
        icereport.ice(model, forest[1], rows=100, grid=3, jobs=jobs)
    assert workers[100] == workers[300] == 1


def test_work_that_is_not_safe_in_threads_gets_processes():
    assert os.getpid() not in run_tasks(
        lambda *_: os.getpid(), None, range(3), Settings(jobs=2), style="serial"
    )


def test_tasks_do_not_spread_further(two_cores):
    def work(*_):
        return worker_count(Settings(jobs=4)), {pool["num_threads"] for pool in threadpool_info()}

    before = threadpool_info()
    assert run_tasks(work, None, range(2), Settings(), style="threads") == [(1, {1})] * 2
    assert threadpool_info() == before


@pytest.mark.parametrize("style", ["threads", "processes"])
def test_scikit_learns_settings_reach_the_workers(style):
    with sklearn.config_context(transform_output="pandas"):
        found = run_tasks(
            lambda *_: sklearn.get_config(), None, range(2), Settings(jobs=2), style=style
        )
    assert [config["transform_output"] for config in found] == ["pandas"] * 2


def test_a_model_is_pickled_once_for_all_its_tasks():
    pickled = []

    class Model:
        def __reduce__(self):
            pickled.append(self)
            return int, ("7",)

    found = run_tasks(
        lambda shared, item: shared[0] * item,
        (Model(),),
        range(9),
        Settings(jobs=2),
        style="processes",
    )
    assert found == [7 * item for item in range(9)]
    assert len(pickled) == 1


def test_a_model_that_cannot_be_pickled_gets_a_remedy(forest):
    lock = threading.Lock()
    with pytest.raises(icereport.ModelError, match="set `jobs` to 1"):
        icereport.ice(lambda rows: rows.a * lock.locked(), forest[1], jobs=2)


@pytest.mark.parametrize("jobs", [None, 2])
def test_an_error_stops_the_other_threads(jobs, two_cores):
    started, ended, under_way = [], threading.Event(), threading.Event()

    def work(_, item):
        started.append(item)
        if item == 0:
            under_way.wait(30)
            raise ZeroDivisionError
        under_way.set()
        try:
            for _ in range(3000):
                stop_if_abandoned()
                time.sleep(0.01)
        finally:
            ended.set()

    with pytest.raises(ZeroDivisionError):
        run_tasks(work, None, range(50), Settings(jobs=jobs), style="threads")
    assert ended.wait(10)
    assert len(started) < 5


ENDLESS = """
import pathlib, signal, sys, time
from icereport.curves import workers as parallel
from icereport.settings import Settings

def work(folder, item):
    (pathlib.Path(folder) / str(item)).touch()
    time.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)
parallel._cores = lambda: 2
folder, style, jobs = sys.argv[1:]
try:
    parallel.run_tasks(work, folder, range(9), Settings(jobs=int(jobs) or None), style=style)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize(("style", "jobs"), [("threads", 0), ("processes", 2)])
def test_ctrl_c_does_not_wait_for_running_tasks(style, jobs, tmp_path):
    with subprocess.Popen([sys.executable, "-c", ENDLESS, tmp_path, style, str(jobs)]) as process:
        try:
            while process.poll() is None and not any(tmp_path.iterdir()):
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert len(list(tmp_path.iterdir())) <= 2
