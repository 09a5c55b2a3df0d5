"""The sweep on LightGBM and XGBoost."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from tree_cases import assert_sweep_is_exact, on_thresholds, table, target

import icereport
from icereport.models.libraries.registry import read_trees

SINGLE = 1e-5
SMALL_LEAVES = {
    "min_child_samples": 4,
    "min_data_per_group": 3,
    "cat_smooth": 1,
    "cat_l2": 0,
    "verbose": -1,
    "n_jobs": 1,
}


@pytest.fixture
def lightgbm():
    return pytest.importorskip("lightgbm")


@pytest.fixture
def xgboost():
    return pytest.importorskip("xgboost")


def has_categorical_splits(model):
    _, ensemble = read_trees(model)
    return any(len(batch.sets) for batch in ensemble.batches)


def one_hot():
    return make_column_transformer(
        (OneHotEncoder(), ["kind"]), ("passthrough", list("abcd")), sparse_threshold=1
    )


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("regression", {}),
        ("regression", {"zero_as_missing": True}),
        ("regression", {"use_missing": False}),
        ("regression", {"boosting_type": "dart"}),
        ("regression", {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}),
        ("regression", {"min_split_gain": 1e9}),
        ("counts", {"objective": "poisson"}),
        ("counts", {"objective": "tweedie"}),
        ("binary", {}),
        ("binary", {"sigmoid": 0.5}),
        ("binary", {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}),
        ("multiclass", {}),
        ("multiclass", {"objective": "multiclassova"}),
    ],
)
def test_lightgbm(lightgbm, task, options):
    X, signal = table(len(str(options)), missing=True, levels=True)
    kind = lightgbm.LGBMClassifier if task in ("binary", "multiclass") else lightgbm.LGBMRegressor
    model = kind(n_estimators=6, **SMALL_LEAVES, **options).fit(X, target(signal, task))
    assert has_categorical_splits(model) or "min_split_gain" in options
    # `d` had no missing values in training.
    assert_sweep_is_exact(model, X.assign(d=X.d.mask(X.c == 2)), grid=on_thresholds(model, X))


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("regression", {}),
        ("regression", {"max_cat_to_onehot": 100}),
        ("regression", {"booster": "dart", "rate_drop": 0.5}),
        (
            "regression",
            {"num_parallel_tree": 2, "subsample": 0.7, "grow_policy": "lossguide", "max_leaves": 9},
        ),
        ("two", {}),
        ("counts", {"objective": "count:poisson"}),
        ("counts", {"objective": "reg:gamma"}),
        ("binary", {"scale_pos_weight": 3}),
        ("multiclass", {}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*booster=dart.* is deprecated")
def test_xgboost(xgboost, task, options):
    X, signal = table(len(str(options)), missing=True, levels=True)
    kind = xgboost.XGBClassifier if task in ("binary", "multiclass") else xgboost.XGBRegressor
    model = kind(n_estimators=6, enable_categorical=True, n_jobs=1, **options).fit(
        X, target(signal, task)
    )
    assert has_categorical_splits(model)
    assert_sweep_is_exact(model, X, SINGLE, grid=on_thresholds(model, X))


@pytest.mark.parametrize(
    "options", [{"missing": 0}, {"tree_method": "exact", "gamma": 3}, {"gamma": 1e9}]
)
def test_xgboost_with_another_missing_value_or_pruned_trees(xgboost, options):
    X, y = table(1)
    model = xgboost.XGBRegressor(n_estimators=6, n_jobs=1, **options).fit(X, y)
    assert_sweep_is_exact(model, X, SINGLE, grid=on_thresholds(model, X))


@pytest.mark.parametrize("levels", [str, int])
def test_levels_in_another_order_than_in_training(lightgbm, xgboost, levels):
    X, y = table(2, levels=True)
    X["kind"] = X.kind.cat.rename_categories(lambda name: levels(name[1:]))
    reordered = X.assign(kind=X.kind.cat.reorder_categories(list(X.kind.cat.categories)[::-1]))
    assert_sweep_is_exact(
        lightgbm.LGBMRegressor(n_estimators=5, **SMALL_LEAVES).fit(X, y), reordered
    )
    model = xgboost.XGBRegressor(n_estimators=5, enable_categorical=True, n_jobs=1).fit(X, y)
    assert_sweep_is_exact(model, reordered, SINGLE)


def test_lightgbm_codes_in_an_array(lightgbm):
    X, y = table(3, levels=True)
    X = X.assign(kind=X.kind.cat.codes).to_numpy()
    booster = lightgbm.train(SMALL_LEAVES, lightgbm.Dataset(X, y, categorical_feature=[1]), 6)
    assert has_categorical_splits(booster)
    odd = X.copy()
    odd[::3, 1] = np.resize([-2, -0.5, 1.7, 31, 32, 1000, np.nan], 100)
    assert_sweep_is_exact(booster, odd, grid=50)


def test_lightgbm_stops_at_the_best_iteration(lightgbm):
    (X, y), held_out = table(4), table(5)
    data, stop = lightgbm.Dataset(X, y > 0), lightgbm.early_stopping(3, verbose=False)
    options = {**SMALL_LEAVES, "objective": "binary", "learning_rate": 0.6}
    valid = [data.create_valid(held_out[0], held_out[1] > 0)]
    booster = lightgbm.train(
        options, data, 50, valid_sets=valid, callbacks=[stop], keep_training_booster=True
    )
    assert booster.best_iteration < booster.num_trees()
    assert_sweep_is_exact(booster, X)


@pytest.mark.parametrize("bare", [False, True])
def test_xgboost_stops_at_the_best_iteration(xgboost, bare):
    X, y = table(4)
    model = xgboost.XGBRegressor(
        n_estimators=50, learning_rate=0.8, early_stopping_rounds=3, n_jobs=1
    )
    model.fit(X, y, eval_set=[table(5)], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    assert_sweep_is_exact(model.get_booster() if bare else model, X, SINGLE)


def test_xgboost_takes_what_a_sparse_matrix_omits_for_missing(xgboost):
    X, y = table(6, levels=True)
    model = make_pipeline(one_hot(), xgboost.XGBRegressor(n_estimators=8, n_jobs=1)).fit(X, y)
    assert model[0].sparse_output_
    assert_sweep_is_exact(model, X, SINGLE)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_lightgbm_behind_a_sparse_encoder(lightgbm):
    X, y = table(6, levels=True)
    model = make_pipeline(one_hot(), lightgbm.LGBMClassifier(n_estimators=8, **SMALL_LEAVES)).fit(
        X, y > 0
    )
    assert_sweep_is_exact(model, X)


def test_other_structures_take_the_general_path(lightgbm, xgboost):
    X, y = table(7)
    vector_leaves = xgboost.XGBRegressor(
        n_estimators=2, multi_strategy="multi_output_tree", n_jobs=1
    )
    for model, reason in [
        (
            lightgbm.LGBMRegressor(n_estimators=3, linear_tree=True, **SMALL_LEAVES).fit(X, y),
            "linear models",
        ),
        (
            lightgbm.LGBMRegressor(n_estimators=3, reg_sqrt=True, **SMALL_LEAVES).fit(X, y),
            "unusual link",
        ),
        (
            xgboost.XGBRegressor(n_estimators=2, booster="gblinear", n_jobs=1).fit(X, y),
            "linear models",
        ),
        (
            xgboost.XGBRegressor(n_estimators=2, objective="binary:hinge", n_jobs=1).fit(X, y > 0),
            "unusual link",
        ),
        (vector_leaves.fit(X, np.column_stack([y, -y])), "several outputs"),
    ]:
        path = icereport.ice(model, X, rows=20, grid=3).path
        assert path.startswith("batched predictions (") and reason in path
