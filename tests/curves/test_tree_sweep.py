"""The sweep on scikit-learn's models."""

import doctest
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tree_cases import assert_sweep_is_exact, on_thresholds, table, target

import icereport
from icereport.curves import trees
from icereport.curves.batched import predict_on_grid
from icereport.curves.bound import bind_model
from icereport.curves.trees import grid_masks, sweep
from icereport.models import trees as tree_form
from icereport.settings import Settings

CASES = [
    (DecisionTreeRegressor(), "regression", True),
    (DecisionTreeRegressor(max_leaf_nodes=20), "two", False),
    (DecisionTreeClassifier(ccp_alpha=0.004), "multiclass", True),
    (RandomForestRegressor(6), "regression", True),
    (RandomForestRegressor(4, criterion="poisson"), "counts", False),
    (RandomForestClassifier(7, class_weight="balanced", min_samples_leaf=3), "binary", True),
    (RandomForestClassifier(5), "multiclass", False),
    (ExtraTreesRegressor(4), "two", False),
    (ExtraTreesClassifier(4), "binary", False),
    (GradientBoostingRegressor(n_estimators=12, loss="huber"), "regression", False),
    (
        GradientBoostingRegressor(n_estimators=60, init="zero", n_iter_no_change=1, tol=0.05),
        "regression",
        False,
    ),
    (GradientBoostingClassifier(n_estimators=10, subsample=0.7), "binary", False),
    (GradientBoostingClassifier(n_estimators=10, loss="exponential"), "binary", False),
    (GradientBoostingClassifier(n_estimators=5), "multiclass", False),
    (HistGradientBoostingRegressor(max_iter=10, min_samples_leaf=4), "regression", True),
    (HistGradientBoostingRegressor(max_iter=10, loss="poisson"), "counts", True),
    (
        HistGradientBoostingClassifier(early_stopping=True, n_iter_no_change=2, tol=0.03),
        "binary",
        True,
    ),
    (HistGradientBoostingClassifier(max_iter=5), "multiclass", True),
]


@pytest.fixture(scope="module")
def forest():
    X, y = table(0)
    return RandomForestRegressor(6, random_state=0).fit(X, y), X


@pytest.mark.parametrize("nodes_a_row", [0, np.inf], ids=["row walk", "bitset walk"])
def test_the_worked_example(nodes_a_row, monkeypatch):
    monkeypatch.setattr(sweep, "NODES_A_ROW", nodes_a_row)
    outcome = doctest.testmod(trees)
    assert outcome.attempted > 0
    assert outcome.failed == 0


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("model", "task", "missing"), CASES)
def test_equals_the_general_path_on_thresholds(model, task, missing, seed):
    X, signal = table(seed, missing=missing)
    model = clone(model).set_params(random_state=seed).fit(X, target(signal, task))
    assert_sweep_is_exact(model, X, grid=on_thresholds(model, X))


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_categorical_splits_with_unseen_and_missing_levels(task):
    X, signal = table(3, 600, missing=True, levels=True)
    kind = HistGradientBoostingRegressor if task == "regression" else HistGradientBoostingClassifier
    seen = (X.kind != X.kind.mode()[0]).to_numpy()
    model = kind(max_iter=6, categorical_features="from_dtype").fit(
        X[seen], target(signal, task)[seen]
    )
    _, ensemble = sweep.read_trees(model)
    assert any(len(batch.sets) for batch in ensemble.batches)
    assert_sweep_is_exact(model, X, grid=40)


def test_missing_and_infinite_values_that_training_never_saw():
    X, y = table(4)
    model = HistGradientBoostingRegressor(max_iter=8).fit(X.assign(a=X.a.mask(y > 1)), y)
    assert_sweep_is_exact(
        model,
        X.assign(a=X.a.mask(X.c == 0, np.inf), b=X.b.mask(X.c == 1), d=X.d.mask(y < 0, -np.inf)),
    )


@pytest.mark.parametrize(
    "container", [np.array, lambda X: X.to_numpy("f4"), lambda X: pl.DataFrame(X.to_dict("list"))]
)
def test_containers(container):
    X, y = table(5)
    assert_sweep_is_exact(
        RandomForestRegressor(3, random_state=0).fit(container(X), y), container(X)
    )


@pytest.mark.parametrize("points", [1, 63, 64, 200])
def test_grids_of_any_length(forest, points):
    assert_sweep_is_exact(
        *forest, grid={"a": np.linspace(-2, 2, points), "c": np.linspace(-2.5, 2.5, points)}
    )


@pytest.mark.parametrize("rows", [1, 64, 65])
def test_any_number_of_rows(forest, rows):
    assert_sweep_is_exact(*forest, rows=rows)


def test_grid_values_of_several_columns_in_any_order_and_overlapping(forest):
    bound = bind_model(*forest, None, Settings(rows=40))
    random = np.random.default_rng(0)
    both = pl.DataFrame({"b": random.uniform(-1, 1, 70), "a": random.normal(size=70)})
    grid_values = [both, both.select("a").head(9), both.select("b")]
    for frame, found in zip(grid_values, bound.sweeper.sweep(bound.rows, grid_values), strict=True):
        np.testing.assert_allclose(
            found, predict_on_grid(bound.sweeper.predictor, bound.rows, frame), atol=1e-12
        )
    assert bound.sweeper.path == "tree sweep"


def test_cutting_the_work_up_changes_no_bit(forest, monkeypatch):
    whole = icereport.ice(*forest, jobs=1)
    monkeypatch.setattr(tree_form, "BATCH_NODES", 1)
    monkeypatch.setattr(grid_masks, "MOST_CHUNKS", 3)
    monkeypatch.setattr(sweep, "ENCODED_CELLS", 700)
    monkeypatch.setattr(sweep, "BLOCK_ROWS", 100)
    cut = icereport.ice(*forest, jobs=2)
    assert whole.path == cut.path == "tree sweep"
    for name in whole:
        np.testing.assert_array_equal(cut[name].ice, whole[name].ice)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_certain_probabilities_are_exact(task):
    X, signal = table(6)
    model = RandomForestClassifier(7, min_samples_leaf=3, random_state=0).fit(
        X, target(signal, task)
    )
    swept, general = (
        icereport.ice(model, X, scale="response", tree_sweep=on) for on in (True, False)
    )
    assert (swept.path, general.path) == ("tree sweep", "batched predictions")
    for certain in (0, 1):
        assert (general["a"].ice == certain).any()
        np.testing.assert_array_equal(swept["a"].ice == certain, general["a"].ice == certain)


def test_stumps_give_parallel_curves():
    X, y = table(7)
    curves = icereport.ice(
        HistGradientBoostingClassifier(max_depth=1, max_iter=40).fit(X, y > 0), X
    )
    assert curves.path == "tree sweep"
    assert all(one.parallel for one in curves.values())
    assert np.ptp(curves["c"].pdp) > 0.5


def test_trees_without_a_split():
    X, _ = table(8)
    assert_sweep_is_exact(RandomForestRegressor(2).fit(X, np.full(len(X), 3.0)), X)


def test_many_features():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 70))).add_prefix("x")
    model = ExtraTreesRegressor(3, random_state=0).fit(X.to_numpy(), X.sum(axis=1))
    assert_sweep_is_exact(model, X.to_numpy(), rows=10, grid=3)


def assert_falls_back(model, X, reason):
    curves, general = (
        icereport.ice(model, X, grid=6),
        icereport.ice(model, X, grid=6, tree_sweep=False),
    )
    assert curves.path.startswith("batched predictions (") and reason in curves.path
    np.testing.assert_array_equal(curves["a"].ice, general["a"].ice)


def test_a_misread_model_is_caught(forest, monkeypatch):
    read = sweep.read_trees

    def misread(model):
        steps, found = read(model)
        shifted = [
            replace(batch, threshold=batch.threshold + 0.1 * (batch.column == 3))
            for batch in found.batches
        ]
        return steps, replace(found, batches=shifted)

    monkeypatch.setattr(sweep, "read_trees", misread)
    assert_falls_back(*forest, "did not match")


def test_a_patched_predict_is_caught():
    X, y = table(9)
    model = DecisionTreeRegressor(max_depth=4).fit(X, y)
    model.predict = lambda rows: DecisionTreeRegressor.predict(model, rows) + 1e-6 * rows.a
    assert_falls_back(model, X, "predict method was replaced")


def test_leaves_too_far_apart_to_sum_exactly_are_not_rounded_away():
    X, y = table(9)
    y = np.append(1e18, y[1:])
    assert_falls_back(DecisionTreeRegressor(random_state=0).fit(X, y), X, "did not match")


def test_boosting_from_another_model():
    X, y = table(9)
    assert_falls_back(
        GradientBoostingRegressor(n_estimators=3, init=Ridge()).fit(X, y), X, "another model"
    )


def test_a_subclass_is_not_taken_for_its_parent():
    class Capped(DecisionTreeRegressor):
        def predict(self, X):
            return np.minimum(super().predict(X), 4)

    X, y = table(9)
    assert icereport.ice(Capped().fit(X, y), X, grid=3).path == "batched predictions"


def test_a_value_that_the_model_refuses_gives_its_error(forest):
    curves = icereport.ice(*forest, grid={"a": [0, 1e200]})
    assert "refuses" in curves.path
    assert list(curves.skipped) == ["a"] and list(curves) == ["b", "c", "d"]


def test_trees_are_read_once(forest, monkeypatch):
    reads, read = [], sweep.read_trees
    monkeypatch.setattr(sweep, "read_trees", lambda model: reads.append(model) or read(model))
    assert_sweep_is_exact(*forest)
    assert len(reads) == 1
