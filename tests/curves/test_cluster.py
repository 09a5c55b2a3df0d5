"""A real Dask cluster on this machine."""

import os
import signal
import socket
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from tree_cases import table

import icereport
from icereport.curves import workers
from icereport.curves.bound import bind_model
from icereport.curves.workers import on_cluster, run_tasks
from icereport.settings import Settings

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

LOCAL = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, silence_logs=50, **LOCAL
    ) as running:
        yield running


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name in expected:
        np.testing.assert_array_equal(found[name].ice, expected[name].ice)


@pytest.mark.parametrize("tree_sweep", [True, False])
def test_the_same_curves(client, tree_sweep):
    X, y = table(0)
    model = RandomForestRegressor(5, random_state=0).fit(X, y)
    with joblib.parallel_config(backend="dask"), distributed.get_task_stream(client) as tasks:
        found = icereport.ice(model, X, tree_sweep=tree_sweep, grid=8)
    assert any("run_elsewhere" in str(task["key"]) for task in tasks.data)
    assert found.path == ("tree sweep" if tree_sweep else "batched predictions")
    assert_same(found, icereport.ice(model, X, tree_sweep=tree_sweep, grid=8, jobs=1))


def test_the_same_judgement_of_a_rule(client):
    X = np.random.default_rng(0).normal(size=(300, 2))

    def judged():
        report = icereport.explain(lambda rows: rows[:, 0] * rows[:, 1], X, rows=20, pairs=0)
        with distributed.get_task_stream(client) as tasks:
            return icereport.check(report, increasing=["x0"]).results, tasks

    with joblib.parallel_config(backend="dask"):
        on_workers, tasks = judged()
    assert any("run_elsewhere" in str(task["key"]) for task in tasks.data)
    assert on_workers == judged()[0]


def test_the_model_is_sent_once_for_many_sweeps(cluster):
    pickled = []

    class Model:
        def __call__(self, rows):
            return np.zeros(len(rows))

        def __reduce__(self):
            pickled.append(self)
            return eval, ("lambda rows: rows.a * 0 + __import__('os').getpid()",)

    bound = bind_model(Model(), table(0)[0], None, Settings(rows=5, grid=3))
    grid_values = [feature.grid_values for feature in bound.catalogue.features.values()]
    with on_cluster(cluster.scheduler_address):
        answers = [raw for _ in range(3) for raw in bound.sweeper.sweep(bound.rows, grid_values)]
    assert {raw.min() for raw in answers}.isdisjoint({0, os.getpid()})
    assert len(pickled) == 1


def test_a_worker_killed_midway_changes_nothing(client, tmp_path):
    X, here, mark = table(0)[0], os.getpid(), tmp_path / "killed"

    def model(rows):
        if os.getpid() != here and rows.c.nunique() == 1 and not mark.exists():
            mark.touch()
            os._exit(1)
        return rows.a * rows.b + rows.c

    grid = {"c": [2]}
    with joblib.parallel_config(backend="dask"):
        found = icereport.ice(model, X, grid=grid)
    assert mark.exists()
    assert_same(found, icereport.ice(model, X, grid=grid, jobs=1))


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_withdraws_the_waiting_tasks(client, tmp_path):
    def work(folder, item):
        (folder / str(item)).touch()
        while not (folder / "release").exists():
            time.sleep(0.02)

    def press():
        until(lambda: any(tmp_path.iterdir()))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=press).start()
    try:
        with pytest.raises(KeyboardInterrupt), joblib.parallel_config(backend="dask"):
            run_tasks(work, tmp_path, range(40), Settings(), style="serial")
        until(lambda: not any(client.processing().values()))
    finally:
        (tmp_path / "release").touch()
        signal.signal(signal.SIGINT, handler)
    with joblib.parallel_config(backend="dask"):
        assert run_tasks(pow, 2, range(4), Settings(), style="serial") == [1, 2, 4, 8]
    assert len(list(tmp_path.glob("[0-9]*"))) <= 2


def test_a_task_that_kills_every_worker_is_an_error():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, silence_logs=50, **LOCAL
        ) as doomed,
        pytest.raises(icereport.ModelError, match="died"),
        on_cluster(doomed.scheduler_address),
    ):
        run_tasks(lambda *_: os._exit(1), None, [0], Settings(), style="serial")


def test_a_task_keeps_its_own_error(client):
    with pytest.raises(ZeroDivisionError), joblib.parallel_config(backend="dask"):
        run_tasks(divmod, 1, [1, 0, 2], Settings(), style="serial")


def test_a_scheduler_that_stops_midway_is_an_error(tmp_path):
    def work(folder, _):
        (folder / "started").touch()
        while not (folder / "release").exists():
            time.sleep(0.02)

    def stop(scheduler):
        until((tmp_path / "started").exists)
        scheduler.loop.add_callback(scheduler.close)
        until(lambda: scheduler.status.name == "closed")
        (tmp_path / "release").touch()

    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),  # or closing waits for 30 s
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, silence_logs=50, **LOCAL
        ) as doomed,
    ):
        threading.Thread(target=stop, args=[doomed.scheduler]).start()
        with (
            pytest.raises(icereport.ModelError, match="died"),
            on_cluster(doomed.scheduler_address),
        ):
            run_tasks(work, tmp_path, range(4), Settings(), style="serial")


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with (
            pytest.raises(icereport.SettingsError, match="No Dask scheduler answered"),
            on_cluster(address),
        ):
            pass


def test_a_cluster_without_workers(monkeypatch):
    monkeypatch.setattr(workers, "WORKER_SECONDS", 0.2)
    with (
        distributed.LocalCluster(n_workers=0, **LOCAL) as empty,
        pytest.raises(icereport.SettingsError, match="No worker"),
        on_cluster(empty.scheduler_address),
    ):
        pass


def test_an_empty_address():
    with pytest.raises(icereport.SettingsError, match="address is empty"), on_cluster(" "):
        pass


def test_without_dask(cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with (
        pytest.raises(icereport.SettingsError, match="needs Dask"),
        on_cluster(cluster.scheduler_address),
    ):
        pass
