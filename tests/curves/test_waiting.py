"""What a user is told while they wait, and what is left when they stop waiting."""

import io
import os
import re
import signal
import subprocess
import sys
import types

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import icereport
from icereport.curves import progress as progress_displays

from simulations import noise, uniform

X = uniform(300, "abcd")
SMALL = {"grid": 8, "jobs": 1, "lineups": 1, "lineup_panels": 5}


def truth(rows):
    return (rows.a * rows.b + rows.b * rows.c + rows.c * rows.d + rows.a * rows.d).to_numpy()


Y = truth(X) + noise(len(X), 0.3)
TREE = DecisionTreeRegressor(max_depth=4, random_state=0).fit(X, Y)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """A clock that moves only when a test moves it."""
    clock = types.SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress_displays, "monotonic", lambda: clock.now)
    return clock


def remote_model(clock, asked):
    def predict(rows):
        clock.now += 0.5 + 0.002 * len(rows)
        asked.append(len(rows))
        return truth(rows)

    return predict


def slow_fit(clock):
    def fit(rows, y):
        clock.now += 3 * len(rows) / len(X)
        return DecisionTreeRegressor(max_depth=4, random_state=0).fit(rows, y)

    return fit


def test_quick_work_says_nothing(capsys):
    icereport.explain(TREE, X, Y, **SMALL)
    assert capsys.readouterr() == ("", "")


def test_a_slow_model_is_asked_only_what_the_curves_need_and_a_log_hears_of_it(clock, capsys):
    shown, silent = [], []
    table = uniform(1000, "abcd")
    icereport.ice(remote_model(clock, shown), table, jobs=1)
    shares = re.findall(r"Curves: (\d+)% done", capsys.readouterr().err)
    assert shares == ["25", "50", "75", "100"]  # each feature takes 100 seconds
    icereport.ice(remote_model(clock, silent), table, jobs=1, progress=False)
    assert shown == silent


def test_a_log_gets_a_plain_line_now_and_then(clock, capsys):
    icereport.explain(TREE, X, Y, fit=slow_fit(clock), grid=8, jobs=1, lineups=1)
    lines = capsys.readouterr().err.splitlines()
    assert 2 <= len(lines) <= clock.now / 15
    line = re.compile(r"icereport: \w+: \d+% done, (\d):(\d\d) since the start")
    times = [60 * int(found[1]) + int(found[2]) for found in map(line.fullmatch, lines)]
    assert min(np.diff(times)) >= 15


def test_results_do_not_depend_on_the_clock_or_on_progress(clock, capsys):
    silent = icereport.explain(TREE, X, Y, fit=slow_fit(clock), progress=False, **SMALL)
    assert capsys.readouterr() == ("", "")
    shown = icereport.explain(TREE, X, Y, fit=slow_fit(clock), progress=True, **SMALL)
    assert shown.ranking.equals(silent.ranking)
    for name, lineup in silent.lineups.items():
        np.testing.assert_array_equal(shown.lineups[name].panels, lineup.panels)


def test_a_terminal_gets_one_bar_that_each_stage_fills(monkeypatch):
    from rich.progress import Progress

    updates = []
    monkeypatch.setattr(Progress, "update", lambda bar, _, **given: updates.append((bar, given)))
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    icereport.explain(TREE, X, Y, progress=True, **SMALL)
    assert len({bar for bar, _ in updates}) == 1
    stages = " ".join(dict.fromkeys(given["description"] for _, given in updates))
    assert stages == "Curves Extrapolation Scores Pairs Fit Refits Verdicts Lineups"
    for label in ("Curves", "Refits", "Lineups"):
        done = [given["completed"] for _, given in updates if given["description"] == label]
        assert done == sorted(done)
        assert (done[0], done[-1]) == (0, pytest.approx(1))


def test_a_notebook_gets_one_bar_that_is_gone_at_the_end(clock, monkeypatch, capsys):
    outputs = []

    def display(content, raw, display_id):
        drawings = [content["text/html"]]
        outputs.append(drawings)
        return types.SimpleNamespace(update=lambda new, raw: drawings.append(new["text/html"]))

    shell = types.SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
    icereport.explain(TREE, X, Y, fit=slow_fit(clock), **SMALL)
    ((*bars, last),) = outputs
    assert all("<progress" in bar for bar in bars)
    assert "Lineups" in bars[-1]
    assert last == ""
    assert capsys.readouterr() == ("", "")


ENDLESS_QUIZ = """
import functools, os, time, numpy as np, icereport

def fit(large, X, y):  # joblib passes a large array in a temporary file
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(120)

X = np.random.default_rng(0).random((100, 3))
icereport.explain(
    lambda rows: rows[:, 0] * rows[:, 1], X, X[:, 0],
    fit=functools.partial(fit, np.zeros(500_000)), jobs=2, pairs=0, refits=0, progress=False,
)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGTERM")
def test_sigterm_during_the_quiz_leaves_no_worker_and_no_temporary_file(tmp_path):
    environment = {**os.environ, "JOBLIB_TEMP_FOLDER": str(tmp_path)}
    command = [sys.executable, "-c", ENDLESS_QUIZ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        worker = int(process.stdout.readline())
        temporary_files = list(tmp_path.iterdir())
        process.terminate()
        process.communicate(timeout=100)  # the pipe closes once every process that shares it ends
    assert worker != process.pid
    assert temporary_files
    assert process.returncode == -signal.SIGTERM
    assert not list(tmp_path.iterdir())
