"""A file saved in any released format opens whole. The samples must never be remade."""

import base64
import json
import zlib
from pathlib import Path

import pytest

import icereport
from icereport.report.stored import VERSION

SAMPLES = Path(__file__).parents[1] / "data"


def assert_kept(saved, rewritten, where="audits"):
    if isinstance(saved, dict) and "dtype" in saved:
        assert (saved["dtype"], saved["shape"]) == (rewritten["dtype"], rewritten["shape"]), where
        assert inflated(saved) == inflated(rewritten), where
    elif isinstance(saved, dict):
        for key, value in saved.items():
            assert_kept(value, rewritten[key], f"{where}.{key}")
    elif isinstance(saved, list):
        for one, other in zip(saved, rewritten, strict=True):
            assert_kept(one, other, where)
    else:
        assert saved == rewritten, where


def inflated(array):
    return zlib.decompress(base64.b64decode(array["data"]))


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_nothing_in_a_sample_is_lost(version):
    path = SAMPLES / f"format_{version}.json"
    saved = json.loads(path.read_bytes())
    assert saved["format_version"] == version
    assert_kept(saved["audits"], json.loads(icereport.load(path).to_json())["audits"])


def test_format_1_has_its_curves_and_no_verdicts():
    report = icereport.load(SAMPLES / "format_1.json")
    assert report.outputs == [0, 2, 7]
    assert report.select(7)["a"].ice.shape == (30, 5)
    assert report.lineups["a"].panels.shape[0] == 3
    assert report.select(7)["a"].ice[0, -1] == pytest.approx(4.604503)
    assert report.ranking["verdict"].is_null().all()
    assert report.audit.title in report.to_html()


def test_format_2_has_verdicts_segments_and_ids():
    report = icereport.load(SAMPLES / "format_2.json")
    assert set(report.ranking.filter(verdict="confirmed")["feature"]) == {"a", "b"}
    assert sorted(report.segments["level"]) == ["north", "south"]
    assert report.segments["rows"].sum() == 400
    assert report.audit.row_ids[0].startswith("case ")
    assert report.audit.title in report.to_html()
