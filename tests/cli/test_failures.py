"""What a command leaves behind, and the status that it ends with, when something goes wrong."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import icereport
from icereport.api import gate

from simulations import uniform

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs `ulimit -v` and signals")


@pytest.fixture(scope="module")
def report():
    return icereport.explain(lambda t: t.a * t.b, uniform(50, "ab"), grid=5)


@pytest.fixture(autouse=True)
def saved(report, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report.save("saved.json")


def listing():
    return sorted(path.name for path in Path().iterdir())


def raising(error):
    def function(*_, **__):
        raise error

    return function


def test_one_failed_output_does_not_lose_the_others(run, monkeypatch):
    monkeypatch.setattr("icereport.report.writers.page.page", raising(ZeroDivisionError("a bug")))
    outputs = ["-oa.html", "-oa.svg", "-oa.md", "-oa.json"]
    done = run("render", "saved.json", "--chart", "absent", *outputs)
    assert done.returncode == 2
    assert listing() == ["a.json", "a.md", "saved.json"]
    page_error, image_error = done.stderr.splitlines()
    assert "a.html was not written" in page_error
    assert "a.svg was not written. There is no feature named 'absent'" in image_error
    assert done.stdout.endswith("Wrote a.md\nWrote a.json\n")


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        RecursionError(),
        EOFError(),
        SystemExit(1),
        SystemExit("a model's script gave up"),
        pl.exceptions.PanicException("a panic"),
    ],
    ids=repr,
)
def test_no_crash_looks_like_a_failed_check(error, run, monkeypatch):
    monkeypatch.setattr(gate, "check", raising(error))
    done = run("check", "saved.json")
    assert done.returncode == 2
    assert "Traceback" not in done.stderr


def test_a_traceback_can_be_asked_for(run, monkeypatch):
    monkeypatch.setattr(gate, "check", raising(KeyError("a bug")))
    monkeypatch.setenv("ICEREPORT_TRACEBACK", "1")
    assert "Traceback" in run("check", "saved.json").stderr


@linux_only
def test_a_page_is_written_under_ulimit_with_no_cache_and_an_image_is_refused(report, tmp_path):
    command = [sys.executable, "-m", "icereport", "render", "saved.json", "-oa.png", "-oa.html"]
    done = subprocess.run(
        ["bash", "-c", 'ulimit -c 0 -v 16000000 && exec "$@"', "bash", *command],
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "a.png was not written" in done.stderr
    assert "ulimit -v" in done.stderr
    assert Path("a.html").read_bytes() == report.to_html().encode()


@linux_only
def test_sigterm_during_a_write_leaves_the_old_file_and_no_other():
    Path("a.md").write_text("old")
    program = """
import os, pathlib, signal
from icereport.report.writing import cleaning_up, write_atomically
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGTERM)
outer = pathlib.Path("outer.tmp")
outer.touch()
with cleaning_up(outer.unlink):
    write_atomically(pathlib.Path("a.md"), b"new")
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGTERM
    assert listing() == ["a.md", "saved.json"]
    assert Path("a.md").read_text() == "old"


@linux_only
def test_the_next_write_removes_the_draft_of_a_killed_run(report):
    Path("a.md").write_text("old")
    program = """
import os, pathlib, signal
from icereport.report.writing import write_atomically
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
write_atomically(pathlib.Path("a.md"), b"new")
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert [draft.read_text() for draft in Path().glob(".*.tmp")] == ["new"]
    Path(".icereport-notes.tmp").touch()
    report.save("b.md")
    assert listing() == [".icereport-notes.tmp", "a.md", "b.md", "saved.json"]
    assert Path("a.md").read_text() == "old"


def test_a_write_leaves_the_draft_of_a_living_run_alone(report, monkeypatch):
    def save_another(_):
        monkeypatch.setattr(os, "fsync", lambda _: None)
        report.save("b.md")

    monkeypatch.setattr(os, "fsync", save_another)
    report.save("a.md")
    assert listing() == ["a.md", "b.md", "saved.json"]


def test_saving_leaves_a_programs_own_signal_handler_alone(report, monkeypatch):
    received = []
    previous = signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    try:
        report.save("a.md")
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert received == [signal.SIGTERM]
    assert Path("a.md").read_text(encoding="utf-8") == report.to_markdown()
