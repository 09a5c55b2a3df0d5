"""A file saved in any released format opens whole. The samples must never be remade."""

import base64
import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import icereport
from icereport.report import migrations
from icereport.report.migrations import VERSION

SAMPLES = Path(__file__).parents[1] / "data"


def assert_kept(saved, rewritten, where="audits"):
    if isinstance(saved, dict) and {"dtype", "shape"} <= saved.keys():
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


def test_format_3_has_misses_proofs_and_witnesses():
    report = icereport.load(SAMPLES / "format_3.json")
    assert report.missed.select("feature", "partner").rows() == [("a", "b")]
    proved, broken = report.checks
    assert (proved.status, proved.basis) == ("passed", "proof")
    assert (broken.status, len(broken.witness)) == ("failed", 2)
    assert report.segments["impact_ratio"].max() == 1
    assert report.audit.title in report.to_html()


def as_format_1(report, path):
    """Save a report without the results that the migration works out."""
    lacking = {"testing", "outcomes", "additive_scale", "other_mean", "row", "witnesses"}

    def strip(node):
        if isinstance(node, list):
            return [strip(child) for child in node]
        if not isinstance(node, dict):
            return node
        dropped = lacking | ({"extrapolated"} if "rule" in node else set())
        return {key: strip(child) for key, child in node.items() if key not in dropped}

    path.write_text(json.dumps(strip(json.loads(report.to_json())) | {"format_version": 1}))
    return path


def test_what_format_1_lacks_is_worked_out_as_an_audit_would(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = LogisticRegression().fit(X, X.sum(axis=1) > 0)
    settings = {"scale": "response", "grid": 8, "pairs": 0, "weights": 1 + X[:, 0] ** 2}
    report = icereport.explain(model, X, profiles=[17], **settings)
    audit = icereport.load(as_format_1(report, tmp_path / "old.json")).audit

    [result], [expected] = audit.outputs, report.audit.outputs
    assert result.additive_scale.setting == expected.additive_scale.setting == "logodds"
    assert result.profiles[0].row == 17
    groups = list(zip(result.features[0].contrast, expected.features[0].contrast, strict=True))
    assert len(groups) == 2
    for group, measured in groups:
        np.testing.assert_allclose(group.other_mean, measured.other_mean)
        np.testing.assert_allclose(group.extrapolated, measured.extrapolated)
    np.testing.assert_allclose(audit.outcomes.rows.predicted, model.predict_proba(X)[:, 1:])
    np.testing.assert_allclose(audit.outcomes.summary.mean, report.audit.outcomes.summary.mean)
    np.testing.assert_allclose(audit.outcomes.summary.sd, report.audit.outcomes.summary.sd)


@pytest.mark.parametrize(("version", "steps"), [(1, ["a", "b"]), (2, ["b"]), (3, [])])
def test_a_file_takes_each_rewrite_from_its_own_format_on(version, steps, monkeypatch):
    monkeypatch.setattr(migrations, "_REWRITES", (lambda t: [*t, "a"], lambda t: [*t, "b"]))
    assert migrations.rewritten([], version) == steps
