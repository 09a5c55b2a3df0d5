"""Curves are kept where the model's predictions are finite, and are never judged."""

import numpy as np
import pandas as pd
import pytest

import icereport

rng = np.random.default_rng(0)
debt = rng.uniform(0, 50, 300)
X = pd.DataFrame({"income": debt + rng.uniform(1, 60, 300), "debt": debt, "age": rng.random(300)})


def log_of_surplus(t):
    with np.errstate(all="ignore"):
        return np.log(t.income - t.debt) + t.age


@pytest.fixture(scope="module")
def report():
    return icereport.explain(log_of_surplus, X, grid=15)


@pytest.mark.parametrize("function", [icereport.ice, icereport.explain])
def test_curves_equal_the_predictions_where_those_are_finite(function):
    found = function(log_of_surplus, X, grid=15)
    curves = found["income"]
    surplus = curves.grid - X.debt.to_numpy()[:, None]
    expected = np.log(np.where(surplus > 0, surplus, np.nan)) + X.age.to_numpy()[:, None]
    np.testing.assert_allclose(curves.ice, expected)
    assert not found.skipped
    assert set(found.gaps) == {"income", "debt"}
    assert set(found.to_frame()["feature"]) == set(X.columns)


def test_the_note_says_where_the_gaps_are(report):
    income = report["income"]
    is_gap = np.isnan(income.ice)
    last = income.axis.labels[np.flatnonzero(is_gap.any(axis=0))[-1]]
    assert any(
        f"{is_gap.any(axis=1).sum()} of 300 rows at values from {income.axis.labels[0]} to {last}"
        in note
        for note in report.notes
    )


def test_curves_with_gaps_are_centred_where_all_are_finite(report):
    income = report["income"]
    np.testing.assert_array_equal(np.isnan(income.centered()), np.isnan(income.ice))


def test_the_spread_is_of_the_finite_points():
    def additive_with_gaps(t):
        return np.where(t.income > t.debt, 2 * t.income + t.debt, np.nan)

    scores = icereport.explain(additive_with_gaps, X, grid=15)["income"].scores
    assert scores.cice_spread == 0
    assert scores.importance > 0


def test_a_report_with_gaps_claims_nothing_about_the_whole_model(report):
    assert report.additive_share is None
    assert "No interactions found." not in report.to_markdown()
    with pytest.raises(icereport.IceReportError, match="not finite"):
        icereport.check(report, additive=["income"])


def test_gaps_survive_saving(report, tmp_path):
    report.save(tmp_path / "audit.json")
    loaded = icereport.load(tmp_path / "audit.json")
    np.testing.assert_array_equal(loaded["debt"].ice, report["debt"].ice)
    assert loaded.gaps == report.gaps


def test_a_private_report_keeps_no_curves_with_gaps():
    """Where a row's gap starts would give its debt away."""
    private = icereport.explain(log_of_surplus, X, grid=15, row_values=False)
    assert list(private) == ["age"]
    assert "not finite" in private.skipped["income"]
