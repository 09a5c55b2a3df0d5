import base64
import dataclasses
import json
import os
import zlib

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import icereport
from icereport.report import stored

from simulations import odd_model, odd_table, uniform


def assert_same(first, second, where="report"):
    if dataclasses.is_dataclass(first):
        assert type(first) is type(second), where
        for part in dataclasses.fields(first):
            assert_same(
                getattr(first, part.name), getattr(second, part.name), f"{where}.{part.name}"
            )
    elif isinstance(first, np.ndarray):
        assert first.dtype == second.dtype, where
        np.testing.assert_array_equal(first, second, err_msg=where)
    elif isinstance(first, dict):
        assert list(first) == list(second), where
        assert_same(tuple(first.values()), tuple(second.values()), where)
    elif isinstance(first, tuple):
        for one, other in zip(first, second, strict=True):
            assert_same(one, other, where)
    else:
        assert first == second, where


def nested(depth):
    return "[" * depth + "]" * depth


def three_classes(**options):
    X = uniform(90, "ab")
    y = pd.Series(np.array([2, 0, 7])[np.digitize(X.a + X.b, [-0.4, 0.4])], name="grade")
    return icereport.explain(
        LogisticRegression().fit(X, y), X, y, lineups=1, lineup_panels=3, jobs=1, **options
    )


@pytest.fixture(scope="module")
def report():
    return icereport.explain(odd_model, odd_table(), profiles=[3])


@pytest.mark.parametrize(
    "make",
    [
        lambda: icereport.explain(odd_model, odd_table(), profiles=[3]),
        three_classes,
        lambda: three_classes(row_values=False),
    ],
)
def test_json_loses_nothing(make, tmp_path):
    report = make()
    report.save(tmp_path / "audit.json")
    loaded = icereport.load(tmp_path / "audit.json")
    assert_same(report.audit, loaded.audit)
    for suffix in (".json", ".html", ".md"):
        assert loaded.to_bytes(suffix) == report.to_bytes(suffix)


def test_long_sums_give_the_same_bytes_on_one_thread_and_on_two():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(30_000, 2)), columns=["a", "b"])
    y = X.a + rng.normal(size=len(X))
    settings = {"rows": 20, "grid": 3, "held_out": True, "jobs": 1}
    saved = []
    for threads in (1, 2):
        with threadpool_limits(threads, user_api="blas"):
            report = icereport.explain(lambda t: t.a, X, y, lineups=0, **settings)
            comparison = icereport.compare(lambda t: t.a, lambda t: t.a + t.b / 9, X, y, **settings)
        saved.append((report.to_json(), comparison.to_json()))
    assert saved[0] == saved[1]


def test_the_same_inputs_give_the_same_bytes_whatever_the_jobs(report):
    again = icereport.explain(odd_model, odd_table(), profiles=[3], jobs=2)
    assert (again.to_json(), again.to_html()) == (report.to_json(), report.to_html())
    assert (
        icereport.explain(odd_model, odd_table(), profiles=[3], seed=1).to_json()
        != report.to_json()
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda text: text.replace('"format_version":', '"format_version":9'),
            "upgrade icereport",
        ),
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"shape":[200]', '"shape":[199]', 1), "damaged"),
        (lambda text: text.replace('"shape":[200]', '"shape":[100000000000]', 1), "damaged"),
        (lambda text: text.replace('"data":"eA', '"data":"eAAAAA', 1), "damaged"),
        (lambda text: text.replace('"dtype":"<f8"', '"dtype":"|O"', 1), "damaged"),
        (lambda text: text.replace('"dtype":"<f8"', '"dtype":"nonsense"', 1), "damaged"),
        (lambda text: text.replace('"scores"', '"scares"', 1), "damaged"),
        (lambda text: text.replace('"seed"', '"sod"', 1), "damaged"),
        (lambda text: text.replace('"shape":[200]', '"shape":[-200]', 1), "damaged"),
        (lambda text: text.replace('"seed":0', f'"seed":{nested(100)}', 1), "too deeply"),
        (lambda text: text.replace('"seed":0', f'"seed":{nested(100_000)}', 1), "damaged"),
        (lambda text: nested(100_000), "not a saved icereport report"),
        (lambda text: '{"a": 1}', "not a saved icereport report"),
        (lambda text: "", "not a saved icereport report"),
    ],
)
def test_a_newer_or_damaged_file_gets_a_clear_error(spoil, message, report, tmp_path):
    (tmp_path / "audit.json").write_text(spoil(report.to_json().decode()), encoding="utf-8")
    with pytest.raises(icereport.FileError, match=message):
        icereport.load(tmp_path / "audit.json")


def test_a_file_that_would_inflate_is_refused_before_any_array_is(report, tmp_path, monkeypatch):
    saved = json.loads(report.to_json())
    zeros = base64.b64encode(zlib.compress(bytes(8 * 10**7), 9)).decode()
    array = {"dtype": "<f8", "shape": [10**7], "data": zeros}
    for feature in saved["audits"][0]["outputs"][0]["features"]:
        feature["ice"] = feature["rows"] = array
    (tmp_path / "audit.json").write_text(json.dumps(saved))
    monkeypatch.delattr(zlib, "decompressobj")
    with pytest.raises(icereport.FileError, match="claim more bytes"):
        icereport.load(tmp_path / "audit.json")


def test_the_most_repetitive_report_is_not_taken_for_one_that_inflates(tmp_path):
    X = uniform(2000, "a")
    report = icereport.explain(lambda t: np.zeros(len(t)), X, rows="all", grid=500)
    report.save(tmp_path / "audit.json")
    assert icereport.load(tmp_path / "audit.json")["a"].ice.shape == (2000, 500)


def test_a_file_that_an_editor_reformatted_still_opens(report, tmp_path):
    text = json.dumps(json.loads(report.to_json()), indent=2, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "audit.json").write_bytes(text.encode("utf-8-sig"))
    assert icereport.load(tmp_path / "audit.json").ranking.equals(report.ranking)
    assert stored.is_saved_report(tmp_path / "audit.json")


def test_a_file_past_the_limit_is_neither_read_nor_written(report, tmp_path, monkeypatch):
    report.save(tmp_path / "audit.json")
    monkeypatch.setattr(stored, "MOST_SAVED_BYTES", 1000)
    for attempt in (icereport.load, report.save):
        with pytest.raises(icereport.LimitError, match="`rows`"):
            attempt(tmp_path / "audit.json")


def test_a_failed_write_leaves_the_old_file_whole(report, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "audit.md").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(icereport.FileError, match="No space left"):
        report.save(tmp_path / "audit.md")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "message"), [("audit.docx", r"\.html"), ("absent/audit.html", "create its folder")]
)
def test_a_bad_destination_is_explained(name, message, report, tmp_path):
    with pytest.raises(icereport.IceReportError, match=message):
        report.save(tmp_path / name)
