import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, ndtri
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

import icereport

from simulations import uniform


@pytest.fixture(scope="module")
def data():
    X = uniform(200, "abc")
    return X, X.a * X.b + X.c


@pytest.mark.parametrize(
    "model",
    [
        RandomForestRegressor(10, random_state=0),
        HistGradientBoostingRegressor(max_iter=15),
        make_pipeline(StandardScaler(), PolynomialFeatures(), Ridge()),
    ],
)
def test_curves_equal_scikit_learns(model, data):
    X, y = data
    theirs = partial_dependence(
        model.fit(X, y), X, ["a"], kind="both", method="brute", grid_resolution=12
    )
    ours = icereport.ice(model, X, grid={"a": theirs["grid_values"][0]})["a"]
    np.testing.assert_allclose(ours.ice, theirs["individual"][0], rtol=0, atol=1e-9)
    np.testing.assert_allclose(ours.pdp, theirs["average"][0], rtol=0, atol=1e-9)


def test_probabilities_equal_scikit_learns(data):
    X, y = data
    model = RandomForestClassifier(10, random_state=0).fit(X, y > 0)
    theirs = partial_dependence(model, X, ["b"], kind="individual", grid_resolution=9)
    ours = icereport.ice(model, X, scale="response", grid={"b": theirs["grid_values"][0]})["b"]
    np.testing.assert_allclose(ours.ice, theirs["individual"][0], rtol=0, atol=1e-9)


def test_nominal_curves_equal_scikit_learns(data):
    X, y = data
    X = X.assign(kind=pd.Series(np.where(X.b > 0.3, "u", "v"), dtype=object))
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = make_pipeline(encode, RandomForestRegressor(5, random_state=0)).fit(X, y)
    theirs = partial_dependence(
        model, X, ["kind"], kind="individual", categorical_features=["kind"]
    )
    ours = icereport.ice(model, X)["kind"]
    assert list(ours.grid) == ["v", "u"]
    np.testing.assert_allclose(ours.ice[:, ::-1], theirs["individual"][0], rtol=0, atol=1e-9)
    assert ours.derivative is None


@pytest.mark.parametrize(
    ("scale", "of_margin"),
    [
        ("auto", lambda m: m),
        ("centered_logodds", lambda m: m / 2),
        ("response", expit),
        ("probit", lambda m: ndtri(expit(m))),
        ("log", lambda m: np.log(expit(m))),
    ],
)
@pytest.mark.parametrize(("output", "sign"), [(None, 1), ("no", -1)])
def test_scales_follow_their_formulas(scale, of_margin, output, sign, data):
    X, y = data
    model = LogisticRegression().fit(X, np.where(y > 0, "yes", "no"))
    curves = icereport.ice(model, X, scale=scale, output=output)["c"]
    margin = model.decision_function(X.assign(c=curves.grid[7]))
    np.testing.assert_allclose(curves.ice[:, 7], of_margin(sign * margin), atol=1e-10)


def test_several_classes_get_centred_log_probabilities_by_label(data):
    X, y = data
    model = LogisticRegression().fit(X, np.array([2, 0, 7])[np.digitize(y, [-0.3, 0.3])])
    curves = icereport.ice(model, X)
    assert curves.outputs == [0, 2, 7]
    log_p = model.predict_log_proba(X.assign(c=curves["c"].grid[0]))
    for chosen in (curves.select(2), icereport.ice(model, X, output=2)):
        np.testing.assert_allclose(
            chosen["c"].ice[:, 0], log_p[:, 1] - log_p.mean(axis=1), atol=1e-10
        )
    with pytest.raises(icereport.UnknownNameError, match="named 1"):
        icereport.ice(model, X, output=1)


def test_a_log_link_gives_the_log_scale(data):
    X, y = data
    curves = icereport.ice(PoissonRegressor(alpha=0).fit(X, np.exp(y)), X)["c"]
    assert curves.scale == "log"
    assert curves.parallel


def test_certain_probabilities_are_clipped_just_below_the_forests_resolution(data):
    X, y = data
    curves = icereport.ice(RandomForestClassifier(10, random_state=0).fit(X, y > 0), X)["c"]
    assert curves.ice.max() == pytest.approx(np.log(999))


def test_rows_are_one_seeded_sample_for_all_features():
    X = uniform(500, "ab").set_axis(np.arange(500)[::-1])
    curves = icereport.ice(lambda t: t.a * t.b, X, rows=40, seed=3)
    rows = curves["a"].rows
    assert len(set(rows)) == 40
    np.testing.assert_array_equal(rows, curves["b"].rows)
    np.testing.assert_allclose(curves["a"].ice, np.outer(X.b.to_numpy()[rows], curves["a"].grid))
    assert set(rows) != set(icereport.ice(lambda t: t.a, X, rows=40, seed=4)["a"].rows)


@pytest.mark.parametrize("cells", [30, 700])
def test_batches_are_bounded_and_change_nothing(cells, monkeypatch):
    X, sizes = uniform(60, "abc"), []

    def model(table):
        sizes.append(table.size)
        return table.a * table.b

    whole = icereport.ice(model, X, grid=7)["a"].ice
    monkeypatch.setattr("icereport.models.probes.BATCH_CELLS", cells)
    sizes.clear()
    np.testing.assert_array_equal(icereport.ice(model, X, grid=7)["a"].ice, whole)
    assert max(sizes[1:]) <= cells


@pytest.mark.parametrize(
    "container", [pd.DataFrame, lambda X: pl.DataFrame(X.to_dict("list")), np.array]
)
def test_a_function_gets_the_users_container_and_cannot_change_the_data(container):
    X = container(uniform(30, "ab"))
    before = np.array(X).copy()

    def vandal(table):
        assert type(table) is type(X)
        answer = np.array(table).prod(axis=1)
        if not isinstance(table, pl.DataFrame):
            table[:] = 0
        return answer

    first = next(iter(icereport.ice(vandal, X).values()))
    np.testing.assert_allclose(first.ice, np.outer(before[:, 1], first.grid))
    np.testing.assert_array_equal(np.array(X), before)


def test_centring_at_any_value():
    X = uniform(50, "ab")
    curves = icereport.ice(lambda t: t.a * t.b, X)["a"]
    assert not curves.centered()[:, 0].any()
    np.testing.assert_allclose(
        curves.centered(at=0.25), np.outer(X.b, curves.grid - 0.25), atol=1e-12
    )
    with pytest.raises(icereport.SettingsError, match="value from"):
        curves.centered(at=9)


def test_missing_is_a_position_beside_the_grid():
    X = uniform(50, "ab")
    X.loc[:4, "a"] = np.nan
    curves = icereport.ice(lambda t: t.a.fillna(5) * t.b, X)["a"]
    assert np.isfinite(curves.grid).all()
    np.testing.assert_allclose(curves.missing, 5 * X.b)
    assert curves.axis.missing_share == pytest.approx(0.1)


def test_whole_weights_act_like_repeated_rows():
    X, weights = uniform(30, "ab"), np.arange(30) % 3 + 1
    weighted = icereport.ice(lambda t: t.a * t.b, X, weights=weights)["a"]
    repeated = icereport.ice(lambda t: t.a * t.b, X.loc[X.index.repeat(weights)])["a"]
    np.testing.assert_allclose(weighted.pdp, repeated.pdp)
    np.testing.assert_allclose(weighted.axis.shares, repeated.axis.shares)


def test_a_feature_that_breaks_the_model_is_skipped_with_its_reason():
    X = uniform(50, "a").assign(b=lambda t: t.a + 0.1, c=np.arange(50), same=1)

    def needs_b_above_a(t):
        if (t.b <= t.a).any():
            raise ValueError("b must be above a")
        return t.c

    curves = icereport.ice(needs_b_above_a, X)
    assert list(curves) == ["c"]
    assert "b must be above a" in curves.skipped["a"]
    with pytest.raises(icereport.UnknownNameError, match="same value in every row"):
        curves["same"]
