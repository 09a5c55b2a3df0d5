"""A refit is the model's own learner, or there is none."""

import pickle

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    VotingRegressor,
)
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

import icereport
from icereport.curves.bound import bind_model
from icereport.models.files import load_model
from icereport.settings import Settings
from icereport.stats.refitting import CannotRefit, learner_and_target

from exporting import to_onnx
from simulations import noise, uniform

X = uniform(500, "abc").assign(shop=np.arange(500) * 7 % 12)
Y = (2 * X.a * X.b + X.c + X.shop % 2).to_numpy() + noise(len(X), 0.3)
IS_HIGH = (np.median(Y) < Y).astype(int)


def refit_of(model, y=Y):
    """The model's predictor and that of its refit to the same rows, with the same seed."""
    bound = bind_model(model, X, y, Settings(jobs=1, seed=0))
    learner, target = learner_and_target(bound, len(X), "test")
    assert learner.stand_in_reason is None
    return bound.sweeper.predictor, learner.fit(bound.table.frame, target.values, None), bound


def assert_repeats(model, y=Y, within=1e-6):
    own, refit, bound = refit_of(model, y)
    rows = bound.table.frame
    np.testing.assert_allclose(refit.raw(rows), own.raw(rows), atol=within)


def lightgbm(**parameters):
    settings = {"n_estimators": 15, "num_leaves": 6, "verbose": -1, "n_jobs": 1} | parameters
    return pytest.importorskip("lightgbm").LGBMRegressor(**settings)


def xgboost(**parameters):
    settings = {"n_estimators": 15, "max_depth": 2, "learning_rate": 0.2, "n_jobs": 1} | parameters
    return pytest.importorskip("xgboost").XGBRegressor(**settings)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda booster: booster,
        lambda booster: make_pipeline(FunctionTransformer(), booster),
        lambda booster: TransformedTargetRegressor(booster),
        lambda booster: VotingRegressor([("trees", booster), ("line", Ridge())]),
    ],
)
def test_histogram_boosting_is_refitted_for_the_rounds_at_which_it_stopped(wrap):
    booster = HistGradientBoostingRegressor(
        max_iter=500, learning_rate=0.5, early_stopping=True, n_iter_no_change=2, random_state=0
    )
    model = wrap(booster).fit(X, Y)

    def rounds(fitted):
        fitted = getattr(fitted, "regressor_", getattr(fitted, "estimators_", [fitted])[0])
        return getattr(fitted, "steps", [(0, fitted)])[-1][1].n_iter_

    assert rounds(refit_of(model)[1].model.estimator) == rounds(model) < 100


def test_gradient_boosting_is_too():
    model = GradientBoostingRegressor(learning_rate=0.6, n_iter_no_change=2, random_state=0)
    refit = refit_of(model.fit(X, Y))[1].model.estimator
    assert refit.n_estimators_ == model.n_estimators_ < 100


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_lightgbm_keeps_the_categories_that_it_was_told_in_fit(in_pipeline):
    model = lightgbm(min_data_per_group=5)
    if in_pipeline:
        model = make_pipeline(FunctionTransformer(), model)
        assert_repeats(model.fit(X, Y, lgbmregressor__categorical_feature=["shop"]))
    else:
        assert_repeats(model.fit(X, Y, categorical_feature=["shop"]))


def test_categories_that_cannot_reach_an_inner_model_decline_the_refit():
    booster = pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)
    model = CalibratedClassifierCV(booster, cv=2).fit(X, IS_HIGH, categorical_feature=["shop"])
    with pytest.raises(CannotRefit, match=r"categorical_feature None in place of \[3\].*`fit`"):
        refit_of(model, IS_HIGH)


def test_continued_training_is_refitted_for_all_its_rounds():
    assert_repeats(lightgbm(n_estimators=3).fit(X, Y, init_model=lightgbm().fit(X, Y)))
    assert_repeats(xgboost(n_estimators=3).fit(X, Y, xgb_model=xgboost().fit(X, Y)), within=1e-5)


@pytest.mark.parametrize(
    ("objective", "y"), [("huber", Y), ("binary", IS_HIGH), ("multiclass", np.digitize(Y, [0, 1]))]
)
def test_lightgbms_own_file_holds_its_recipe(objective, y, tmp_path):
    library = pytest.importorskip("lightgbm")
    settings = {
        "objective": objective,
        "num_class": 3 if objective == "multiclass" else 1,
        "num_leaves": 5,
        "eta": 0.23,
        "min_child_samples": 33,
        "reg_lambda": 1e-05,
        "max_bin": 40,
        "min_data_per_group": 5,
        "monotone_constraints": [0, 0, 1, 0],
        "interaction_constraints": [[0, 1], [2, 3]],
        "verbose": -1,
        "num_threads": 1,
    }
    booster = library.train(settings, library.Dataset(X, y, categorical_feature=["shop"]), 12)
    booster.save_model(tmp_path / "model.txt")
    assert_repeats(load_model(str(tmp_path / "model.txt")), y)


def test_xgboosts_own_file_does_not_and_a_pickle_does(tmp_path):
    model = xgboost(min_child_weight=9, booster="gbtree").fit(X, Y)
    assert_repeats(pickle.loads(pickle.dumps(model)))
    model.save_model(tmp_path / "model.json")
    loaded = type(model)()
    loaded.load_model(tmp_path / "model.json")
    report = icereport.explain(loaded, X, Y, rows=50, grid=5, pairs=0, lineups=["a"], jobs=1)
    assert report.ranking["verdict"].is_null().all()
    assert not report.audit.outputs[0].lineups
    for reason in (report.audit.testing.untested_reason, report.audit.lineup_failures["a"]):
        assert "do not hold the settings" in reason and "`fit`" in reason


@pytest.mark.parametrize("saved", [False, True])
def test_catboost_with_parameters_that_clone_refuses(saved, tmp_path):
    model = pytest.importorskip("catboost").CatBoostClassifier(
        n_estimators=8,
        eta=0.4,
        max_depth=3,
        class_weights=[1, 3],
        monotone_constraints={"c": 1},
        ignored_features=["b"],
        random_seed=0,
        thread_count=1,
        verbose=0,
        allow_writing_files=False,
    )
    model.fit(X, IS_HIGH, cat_features=["shop"])
    if saved:
        model.save_model(tmp_path / "model.cbm")
        model = load_model(str(tmp_path / "model.cbm"))
    assert_repeats(model, IS_HIGH)


@pytest.mark.filterwarnings("ignore")
def test_flaml_is_refitted_as_the_learner_that_it_chose():
    automl = pytest.importorskip("flaml").AutoML(verbose=0, n_jobs=1)
    start = {"lgbm": {"n_estimators": 9, "num_leaves": 13}}
    search = {"estimator_list": ["lgbm"], "starting_points": start, "eval_method": "holdout"}
    automl.fit(X, Y, task="regression", max_iter=3, **search)
    assert_repeats(pickle.loads(pickle.dumps(automl)))


@pytest.mark.parametrize("library", ["statsmodels", "onnx", "xgboost"])
def test_a_file_without_a_learner_gives_no_verdict(library, tmp_path):
    if library == "statsmodels":
        formulas = pytest.importorskip("statsmodels.formula.api")
        formulas.rlm("y ~ a * b + c + shop", X.assign(y=Y)).fit().save(file := tmp_path / "m.pkl")
    elif library == "onnx":
        rows = X.to_numpy(np.float32)
        tree = DecisionTreeRegressor(max_depth=4).fit(rows, Y)
        graph = to_onnx(tree, rows[:1])
        (file := tmp_path / "m.onnx").write_bytes(graph.SerializeToString())
    else:
        xgboost().fit(X, Y).save_model(file := tmp_path / "m.ubj")
    report = icereport.explain(load_model(str(file)), X, Y, rows=50, grid=5, lineups=0, jobs=1)
    assert report.ranking["verdict"].is_null().all()
    assert "does not carry the recipe" in report.audit.testing.untested_reason


class Polynomial(RegressorMixin, BaseEstimator):
    """Its degree is no parameter, and it holds no model that could give that away."""

    def fit(self, X, y, degree=1):
        self.terms_ = PolynomialFeatures(degree).fit(X)
        self.coef_ = np.linalg.lstsq(self.terms_.transform(X), y, rcond=None)[0]
        return self

    def predict(self, X):
        return self.terms_.transform(X) @ self.coef_


class Wrapper(RegressorMixin, BaseEstimator):
    def fit(self, X, y, depth=None):
        self.trees_ = {"only": DecisionTreeRegressor(max_depth=depth).fit(X, y)}
        return self

    def predict(self, X):
        return self.trees_["only"].predict(X)


def test_a_weaker_copy_is_found_by_its_predictions():
    assert_repeats(Polynomial().fit(X, Y))
    with pytest.raises(CannotRefit, match=r"another learner.*explains \d+% .*`fit`"):
        refit_of(Polynomial().fit(X, Y, degree=2))


def test_a_more_flexible_copy_is_found_by_its_structure():
    assert_repeats(Wrapper().fit(X, Y))
    with pytest.raises(CannotRefit, match="DecisionTreeRegressor has max_depth None in place of 3"):
        refit_of(Wrapper().fit(X, Y, depth=3))


def test_a_fit_function_is_the_remedy():
    def fit(rows, y):
        return Polynomial().fit(rows, y, degree=2)

    report = icereport.explain(fit(X, Y), X, Y, fit=fit, rows=100, pairs=0, lineups=0, jobs=1)
    assert dict(report.ranking.select("feature", "verdict").rows())["a"] == "confirmed"


def test_a_search_inside_a_wrapper_is_not_repeated():
    search = GridSearchCV(DecisionTreeRegressor(random_state=0), {"max_depth": [1, 4]}, cv=2)
    model = TransformedTargetRegressor(search).fit(X, Y)
    chosen = model.regressor_.best_estimator_.get_params()
    assert refit_of(model)[1].model.estimator.regressor_.get_params() == chosen


def test_the_trial_is_one_fit_for_the_verdicts_and_the_lineups_together(monkeypatch):
    sizes = []
    fit = Polynomial.fit
    model = Polynomial().fit(X, Y)
    monkeypatch.setattr(Polynomial, "fit", lambda *given: sizes.append(0) or fit(*given))
    bound = bind_model(model, X, Y, Settings(jobs=1))
    for purpose in ("test", "lineup"):
        learner_and_target(bound, 100, purpose)
    assert len(sizes) == 1
