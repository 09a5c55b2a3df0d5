"""A few rows with extreme predictions swamp no score and no tolerance."""

import numpy as np
import pytest

import icereport

from simulations import uniform


def product(t):
    return 4 * t.a * t.b + t.c


def with_codes(X, count, code=999999):
    return X.assign(c=np.where(np.arange(len(X)) < count, code, X.c))


@pytest.mark.parametrize(("count", "code"), [(1, 999999), (3, -9999), (8, 999), (30, 999999)])
def test_scores_are_as_without_the_wild_rows(count, code):
    X = with_codes(uniform(1000, "abc"), count, code)
    report = icereport.explain(product, X, grid=12)
    without = icereport.explain(product, X[count:], grid=12)
    assert report["a"].scores.score == pytest.approx(without["a"].scores.score, rel=0.02)
    assert report.pairs["strength"][0] == pytest.approx(without.pairs["strength"][0], rel=0.1)
    assert report.additive_share == pytest.approx(without.additive_share, abs=0.03)
    assert report.audit.wild_rows == tuple(range(count))
    assert f"for {count} of 1,000 rows (row 0" in report.notes[0]
    assert not icereport.check(report, additive=["a"])
    assert icereport.check(report, additive=["c"])


def test_a_wild_curve_counts_when_the_row_s_own_prediction_is_ordinary():
    X = with_codes(uniform(500, "abc"), 1)
    X.loc[0, "a"] = 0
    report = icereport.explain(lambda t: t.a * t.c + t.b, X, grid=12)
    without = icereport.explain(lambda t: t.a * t.c + t.b, X[1:], grid=12)
    assert report["a"].scores.score == pytest.approx(without["a"].scores.score, rel=0.02)


def test_a_feature_that_differs_only_on_wild_rows_is_not_called_additive():
    X = with_codes(uniform(500, "abc"), 1)
    report = icereport.explain(lambda t: t.a * np.maximum(t.c, 1) + t.b, X, grid=12)
    assert report["a"].scores.score == 0
    assert not report["a"].scores.is_additive
    assert report["b"].scores.is_additive


def test_a_small_group_with_a_large_effect_keeps_its_weight():
    X = uniform(1000, "ab").assign(large=np.arange(1000) < 30)
    report = icereport.explain(lambda t: (t.a + 2) * np.where(t.large, 500, 1) + t.b, X, grid=12)
    assert report.audit.wild_rows == ()
    assert report["a"].partner == "large"


@pytest.mark.parametrize("seed", range(5))
def test_a_long_tail_is_not_wild(seed):
    X = uniform(1000, "ab").assign(c=np.random.default_rng(seed).normal(size=1000))
    report = icereport.explain(lambda t: np.exp(1.5 * t.c + t.a) + t.b, X, grid=8, pairs=0)
    assert report.audit.wild_rows == ()


@pytest.mark.parametrize("factor", [1e-300, 1e160])
@pytest.mark.parametrize("function", [icereport.explain, icereport.ice])
def test_predictions_that_cannot_be_squared_are_refused(function, factor):
    with pytest.raises(icereport.ModelError, match="rescale them"):
        function(lambda t: factor * product(t), uniform(100, "abc"))


@pytest.mark.parametrize("factor", [1e-90, 1e90])
def test_scores_do_not_depend_on_the_unit_of_the_predictions(factor):
    X = uniform(200, "abc")
    scaled = icereport.explain(lambda t: factor * product(t), X, grid=12)
    plain = icereport.explain(product, X, grid=12)
    assert scaled["a"].scores.score == pytest.approx(plain["a"].scores.score)
    assert scaled["a"].partner == "b"
    assert scaled.pairs["strength"][0] == pytest.approx(factor * plain.pairs["strength"][0])


def test_scores_do_not_depend_on_the_unit_of_the_weights():
    X = uniform(200, "abc")
    weighted = icereport.explain(product, X, weights=np.full(200, 1e308))
    assert weighted["a"].scores.score == pytest.approx(
        icereport.explain(product, X)["a"].scores.score
    )
