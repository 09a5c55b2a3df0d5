"""What a lineup refits, for each sort of model."""

import os
import threading
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib.externals.loky import get_reusable_executor
from scipy.special import expit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from icereport.curves.bound import bind_model
from icereport.curves.swept import sweep_features
from icereport.models.copies import unfitted
from icereport.settings import Settings
from icereport.stats.lineup.making import make_lineups

from simulations import noise, uniform

X = uniform(200, "abc")
SIGNAL = (X.a + 3 * X.a * X.b).to_numpy()
Y = SIGNAL + noise(len(X), 0.3)


def run(model, y=Y, table=X, ranked=("a",), **settings):
    bound = bind_model(
        model, table, y, Settings.of({"grid": 6, "lineup_panels": 4, "jobs": 1, **settings})
    )
    by_output, reasons = make_lineups(bound, list(ranked), sweep_features(bound).skipped)
    return list(by_output.values())[-1], reasons


def only(*arguments, **settings):
    lineups, reasons = run(*arguments, **settings)
    assert reasons == {}
    (lineup,) = lineups.values()
    return lineup


def rise(lineup):
    """Of the real panel's average curve."""
    return np.diff(lineup.panels[lineup.answer].mean(axis=0)[[0, -1]]).item()


def with_levels():
    rng = np.random.default_rng(1)
    table = X.assign(shop=rng.choice(["north", "south"], len(X)), code=rng.choice([10, 20], len(X)))
    table.loc[[3, 4], "shop"], table.loc[5, "code"] = ["east", "west"], 15
    return table, np.where(table.shop == "north", 3, -3) * X.b.to_numpy() + noise(len(X), 0.3)


@pytest.mark.parametrize("container", ["pandas", "polars"])
@pytest.mark.parametrize("name", ["shop", "code"])
def test_a_strict_encoder_with_levels_of_one_row(container, name):
    table, y = with_levels()
    table = table if container == "pandas" else pl.DataFrame(table.to_dict("list"))
    columns = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["shop", "code"]), (StandardScaler(), ["b"])
    )
    model = make_pipeline(columns, PolynomialFeatures(), Ridge()).fit(table, y)
    lineup = only(model, y, table, [name], lineup_rows=60, lineup_plot="dice")
    assert lineup.panels.shape == (4, 60, 4 if name == "shop" else 3)
    if name == "shop":
        assert (lineup.p_value, lineup.plot) == (0.25, "cice")  # levels have no derivative


def test_a_one_hot_group_is_one_feature():
    table, y = with_levels()
    table = pd.get_dummies(table, columns=["shop"], dtype=float)
    group = {"shop": [name for name in table if name.startswith("shop")]}
    lineup = only(
        make_pipeline(PolynomialFeatures(), Ridge()).fit(table, y),
        y,
        table,
        ["shop"],
        one_hot=group,
    )
    assert (lineup.panels.shape, lineup.p_value) == ((4, 100, 4), 0.25)


def test_a_function_gets_a_stand_in_whatever_its_columns_hold():
    table = with_levels()[0].assign(
        day=pd.date_range("2024-01-01", periods=len(X)), a=X.a.mask(X.c > 0.8)
    )
    lineup = only(lambda rows: rows.a.fillna(0), Y, table, lineup_panels=2)
    assert (lineup.learner, lineup.p_value) == ("HistGradientBoostingRegressor", 0.5)
    assert "recipe" in lineup.stand_in_reason
    assert lineup.panels.shape == (2, 100, 6)


def test_a_raw_booster_gets_a_stand_in_on_its_own_scale():
    xgboost, y = pytest.importorskip("xgboost"), np.random.default_rng(0).poisson(np.exp(2 + X.a))
    rows = xgboost.DMatrix(X.to_numpy(), y)
    booster = xgboost.train({"objective": "count:poisson", "nthread": 1}, rows, 3)
    lineup = only(booster, y, X.to_numpy(), ["x0"], lineup_panels=2)
    assert lineup.stand_in_reason and lineup.null_scale == "log"
    assert rise(lineup) == pytest.approx(2, abs=0.4)


def test_a_stand_in_for_a_function_of_probabilities():
    lineup = only(lambda rows: expit(rows.a), Y > 0, scale="logodds", lineup_panels=2)
    assert (lineup.learner, lineup.null_draws) == ("HistGradientBoostingClassifier", "labels")
    assert rise(lineup) > 1


def test_a_fit_function_replaces_the_learner():
    seen = []

    def fit(rows, y, sample_weight):
        seen.append((list(rows.columns), set(y), len(sample_weight) == len(rows)))
        model = make_pipeline(PolynomialFeatures(), LogisticRegression()).fit(rows, y)
        return model.predict_proba

    y = np.digitize(Y, [-0.5, 0.5])
    lineup = only(
        lambda rows: softmax(rows.to_numpy(), axis=1), y, fit=fit, weights=np.ones(len(X))
    )
    assert len(seen) >= 9 and all(one == (["a", "b", "c"], {0, 1, 2}, True) for one in seen)
    assert (lineup.stand_in_reason, lineup.p_value) == (None, 0.25)
    assert 0 < lineup.panels.min() < lineup.panels.max() < 1


def test_a_search_is_not_repeated():
    search = GridSearchCV(DecisionTreeRegressor(random_state=0), {"max_depth": [1, 4]}, cv=2)
    nested = make_pipeline(StandardScaler(), search).fit(X, Y)
    copy = unfitted(nested, seed=7)
    assert (type(copy[-1]), copy[-1].max_depth, copy[-1].random_state) == (
        DecisionTreeRegressor,
        4,
        7,
    )
    assert nested[-1] is search and search.best_estimator_.random_state == 0
    assert only(nested).learner == "DecisionTreeRegressor"


def test_a_shuffling_splitter_is_seeded():
    model = RidgeCV(cv=KFold(3, shuffle=True)).fit(X, Y)
    assert (unfitted(model, seed=7).cv.random_state, model.cv.random_state) == (7, None)


def test_a_frozen_model_is_thawed():
    frozen = pytest.importorskip("sklearn.frozen").FrozenEstimator
    inner = make_pipeline(PolynomialFeatures(), LogisticRegression()).fit(X, Y > 0)
    coefficients = inner[-1].coef_.copy()
    lineup = only(CalibratedClassifierCV(frozen(inner), cv=2).fit(X, Y > 0), Y > 0)
    assert (
        len(
            {
                round(np.corrcoef(lineup.panels[0].ravel(), one.ravel())[0, 1], 6)
                for one in lineup.panels
            }
        )
        == 4
    )
    np.testing.assert_array_equal(inner[-1].coef_, coefficients)


def test_a_classifier_that_takes_no_weights():
    assert only(KNeighborsClassifier(15).fit(X, Y > 0), Y > 0, weights=1 + X.c**2).p_value == 0.25


def test_a_transformed_target_stays_in_its_domain():
    y = np.exp(Y)
    model = TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp).fit(
        X, y
    )
    assert only(model, y, scale="response").panels.min() > 0


def _lightgbm(held):
    model = pytest.importorskip("lightgbm").LGBMRegressor(
        n_estimators=300, early_stopping_round=2, learning_rate=0.6
    )
    return model.set_params(verbosity=-1, n_jobs=1).fit(X, Y, eval_set=[held])


def _xgboost(held):
    model = pytest.importorskip("xgboost").XGBRegressor(
        n_estimators=300, early_stopping_rounds=2, learning_rate=0.6
    )
    return model.set_params(max_depth=3, n_jobs=1).fit(X, Y, eval_set=[held], verbose=False)


def _catboost(held):
    settings = {
        "use_best_model": True,
        "early_stopping_rounds": 2,
        "allow_writing_files": False,
        "thread_count": 1,
    }
    model = pytest.importorskip("catboost").CatBoostRegressor(
        300, 0.6, 3, random_state=1, **settings
    )
    return model.fit(X, Y, eval_set=held, verbose=False)


@pytest.mark.parametrize("fitted", [_lightgbm, _xgboost, _catboost])
def test_a_booster_that_stopped_early_is_refitted_to_that_length(
    fitted, capfd, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(action="ignore"):
        model = fitted((X.head(50), SIGNAL[:50] + noise(50, 0.3, seed=5)))
    copy = unfitted(model, 0).get_params()
    assert 1 < (copy.get("n_estimators") or copy["iterations"]) < 100
    capfd.readouterr()
    lineup = only(model)
    assert (lineup.stand_in_reason, lineup.p_value) == (None, 0.25)
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


def test_catboost_keeps_the_levels_that_it_was_told_in_fit():
    table, y = with_levels()
    model = pytest.importorskip("catboost").CatBoostRegressor(
        10, 0.5, 2, verbose=0, allow_writing_files=False
    )
    lineup = only(model.fit(table, y, cat_features=["shop"]), y, table, ["b"])
    assert (lineup.stand_in_reason, lineup.p_value) == (None, 0.25)


class Noisy(Ridge):
    def fit(self, X, y):
        print("fitting")
        warnings.warn("did not converge", stacklevel=1)
        return super().fit(X, y)


def test_refits_neither_print_nor_warn(capsys):
    model = Ridge().fit(X, Y)
    model.__class__ = Noisy
    assert only(model, jobs=1).p_value == 1
    assert capsys.readouterr().out == ""
    with pytest.raises(UserWarning):  # the caller's own filters are back
        model.fit(X, Y)


def test_a_failed_refit_costs_only_its_own_lineup():
    def fit(rows, y):
        if not rows.b.isin(X.b).all() or X.set_index("a").b[rows.a].tolist() != rows.b.tolist():
            raise RuntimeError("a and b were parted")
        return Ridge().fit(rows, y)

    lineups, reasons = run(Ridge().fit(X, Y), ranked="acb", fit=fit)
    assert list(lineups) == ["c"]
    assert reasons == dict.fromkeys(
        "ab", "Refitting the model failed (RuntimeError: a and b were parted)."
    )


def test_a_worker_that_dies_costs_the_lineups_and_not_the_report():
    parent = os.getpid()

    def fit(rows, y):
        return Ridge().fit(rows, y) if os.getpid() == parent else os._exit(1)

    # A reused pool can fail to notice a death until its other worker times out, in five minutes.
    get_reusable_executor().shutdown(kill_workers=True)
    lineups, reasons = run(Ridge().fit(X, Y), fit=fit, jobs=2)
    assert not lineups and "worker died" in reasons["a"]


def test_a_fit_function_that_cannot_be_pickled_runs_in_this_process():
    lock = threading.Lock()

    def fit(rows, y):
        with lock:
            return Ridge().fit(rows, y)

    assert only(Ridge().fit(X, Y), fit=fit, jobs=2).p_value == 1
