import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
)
from sklearn.linear_model import LinearRegression, LogisticRegression

import icereport
from icereport.maths import spread

from simulations import additive, empty_quadrant, hidden_interaction, noise, uniform


def scores(report):
    return {row["feature"]: row for row in report.ranking.to_dicts()}


def test_a_product_has_its_closed_forms():
    report = icereport.explain(lambda t: t.a * t.b, uniform(4000, "abc"), rows=None, pairs=0)
    a = scores(report)["a"]
    assert a["cice_spread"] == pytest.approx(1 / 3, rel=0.03)
    assert a["importance"] == pytest.approx(1 / 3, rel=0.03)
    assert a["score"] == pytest.approx(1, rel=0.03)
    assert a["derivative_sd_area"] == pytest.approx(0.577 * np.ptp(report["a"].grid), rel=0.02)
    assert report.ranking["feature"][-1] == "c"


def test_the_hidden_interaction_simulation():
    report = icereport.explain(hidden_interaction, uniform(1000, ["x1", "x2", "x3"]))
    found = scores(report)
    assert [found[name]["cice_spread"] for name in ("x2", "x3")] == pytest.approx(
        [2.89, 2.89], rel=0.04
    )
    assert found["x1"]["cice_spread"] == 0
    assert np.abs(np.diff(report["x2"].pdp[[0, -1]])) < 0.1 * np.ptp(report["x2"].ice)
    assert any("opposite effects cancel" in finding for finding in report.findings)


def test_a_model_fitted_to_the_hidden_interaction_shows_it():
    X = uniform(1000, ["x1", "x2", "x3"])
    model = GradientBoostingRegressor(n_estimators=150, learning_rate=0.4, random_state=0).fit(
        X, hidden_interaction(X) + noise(1000, 1)
    )
    report = icereport.explain(model, X)
    found = scores(report)
    assert found["x2"]["cice_spread"] == pytest.approx(2.89, rel=0.1)
    assert found["x1"]["cice_spread"] < 0.5
    assert report.additive_share < 0.03
    assert any(start < 0 < end for start, end in report["x3"].regions)


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingRegressor(max_depth=1, n_estimators=60),
        HistGradientBoostingRegressor(max_depth=1, max_iter=30),
        GradientBoostingClassifier(max_depth=1, n_estimators=60),
        LogisticRegression(C=1e4),
        CalibratedClassifierCV(LogisticRegression(), ensemble=False),
        LinearRegression(),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_additive_models_score_exactly_zero(model, dtype):
    X = empty_quadrant(400, irrelevant=1).astype(dtype)
    y = (X.x1 * X.x2 + X.x3 + noise(400, 0.2)).astype(dtype)
    report = icereport.explain(model.fit(X, y > 0 if hasattr(model, "predict_proba") else y), X)
    for column in ("cice_spread", "derivative_sd_area", "score", "supported_spread"):
        assert report.ranking[column].to_list() == [0, 0, 0]
    assert report.ranking["extrapolated_share"].max() > 0.05
    assert report.ranking["partner"].null_count() == 3
    assert report.pairs.is_empty()
    assert not any(report[name].subgroups or report[name].clusters for name in report)
    assert report.findings[0].startswith("No interactions found")
    assert report.additive_share == 1


def test_the_link_alone_is_named_when_it_makes_the_interaction():
    X = uniform(300, "ab")
    report = icereport.explain(LogisticRegression().fit(X, X.a + X.b > 0), X, scale="response")
    assert report.ranking["cice_spread"].min() > 0.01
    assert "on the log-odds scale they are parallel" in report.findings[0]


@pytest.mark.parametrize(("size", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e8)])
def test_zero_is_relative_to_the_predictions(size, offset):
    X = uniform(200, ["x1", "x2", "x3"])
    found = scores(
        icereport.explain(lambda t: offset + size * (additive(t) + 0.01 * t.x2 * t.x3), X)
    )
    assert found["x1"]["cice_spread"] == 0
    assert found["x2"]["cice_spread"] == pytest.approx(size * 0.01 / 3, rel=0.15)


@pytest.mark.parametrize("unit", [1e-10, 1e9])
def test_scores_do_not_depend_on_a_features_units(unit):
    X = empty_quadrant(300)
    plain = icereport.explain(lambda t: np.sin(3 * t.x1) * t.x2, X).ranking
    scaled = icereport.explain(
        lambda t: np.sin(3 * t.x1 / unit) * t.x2, X.assign(x1=X.x1 * unit)
    ).ranking
    for column in ("cice_spread", "derivative_sd_area", "score", "supported_spread", "importance"):
        np.testing.assert_allclose(scaled[column], plain[column], rtol=1e-6)


def test_the_other_order_ranks_by_slopes_and_puts_levels_last():
    X = uniform(300, "abcd").assign(kind=lambda t: np.where(t.a > 0, "u", "v"))

    def model(t):
        return 3 * (t.kind == "u") * t.b + 0.5 * np.sin(9 * t.c) * t.d

    assert icereport.explain(model, X).ranking["feature"][0] in ("b", "kind")
    by_slope = icereport.explain(model, X, rank_by="derivative_sd_area").ranking
    assert by_slope["derivative_sd_area"].drop_nulls().is_sorted(descending=True)
    assert by_slope.row(-1, named=True)["feature"] == "kind"
    assert by_slope["derivative_sd_area"][-1] is None


def test_the_interval_covers_the_score_of_the_whole_table():
    X = uniform(5000, "ab")

    def row_of(**options):
        return icereport.explain(
            lambda t: t.a * t.b + t.a, X, features=["a"], pairs=0, grid=8, **options
        ).ranking

    truth = row_of(rows=None)["score"][0]
    intervals = [
        row_of(rows=150, seed=seed).select("score_low", "score_high").row(0) for seed in range(30)
    ]
    assert sum(low <= truth <= high for low, high in intervals) >= 25
    assert max(high - low for low, high in intervals) < 0.4 * truth


@pytest.mark.parametrize("seed", range(4))
def test_supported_spread_equals_a_two_way_least_squares_fit(seed):
    rng = np.random.default_rng(seed)
    curves, cells = rng.normal(size=(12, 6)), rng.uniform(size=(12, 6)) < 0.6
    shares, weights = rng.dirichlet(np.ones(6)), rng.dirichlet(np.ones(12))
    rows, points = np.nonzero(cells)
    root = np.sqrt(weights[rows] * shares[points])
    design = np.hstack([np.eye(12)[rows], np.eye(6)[points]]) * root[:, None]
    residuals = (
        curves[cells] * root - design @ np.linalg.lstsq(design, curves[cells] * root, rcond=None)[0]
    )
    expected = np.sqrt(residuals @ residuals / (root @ root))
    assert spread.spread_on(cells, curves, shares, weights) == pytest.approx(expected)


def test_an_interaction_only_through_missing_values_is_not_called_additive():
    X = uniform(300, "ab")
    X.loc[::5, "a"] = np.nan
    report = icereport.explain(lambda t: t.a.isna() * t.b, X, features=["a"])
    assert report["a"].scores.missing_spread == pytest.approx(X.b.std(ddof=0))
    assert "only where a is missing" in report.findings[0]


def test_fit_quality_is_the_models_own_score():
    X = uniform(200, "ab")
    y = X.a + noise(200, 0.5)
    for model, target, measure in [
        (LinearRegression(), y, "R²"),
        (LogisticRegression(), y > 0, "accuracy"),
    ]:
        report = icereport.explain(model.fit(X, target), X, target, lineups=0)
        assert report.audit.outputs[0].fit[measure] == pytest.approx(model.score(X, target))


def test_a_model_has_one_hash_whatever_rows_are_sampled():
    X = uniform(1500, "ab")

    def model_hash(factor, **settings):
        report = icereport.explain(lambda t: factor * t.a + t.b, X, grid=3, **settings)
        return report.about.model_hash

    assert model_hash(1) == model_hash(1, seed=7) == model_hash(1, rows=50)
    assert model_hash(1) != model_hash(2)
