"""The registry of modelling libraries, and taking pipelines apart."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import icereport
from icereport.models.base import comes_from
from icereport.models.libraries.registry import LIBRARIES, read_trees
from icereport.models.pipelines import unwrap
from icereport.models.refits import may_refuse_negatives

X = np.random.default_rng(0).normal(size=(40, 2))
Y = X[:, 0] * X[:, 1]


class OwnTree(DecisionTreeRegressor):
    pass


class OwnPipeline(Pipeline):
    pass


class OwnSearch(GridSearchCV):
    pass


def test_the_registry_imports_no_optional_library():
    code = "import sys, icereport.models.libraries.registry; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "icereport.models.libraries.lightgbm" in imported
    optional = set(LIBRARIES) - {"sklearn"}
    assert not imported & optional


def test_a_subclass_comes_from_a_library_only_if_subclasses_count():
    assert comes_from(OwnTree(), "sklearn")
    assert not comes_from(OwnTree(), "sklearn", subclasses=False)
    assert comes_from(DecisionTreeRegressor(), "sklearn", subclasses=False)
    assert not comes_from(DecisionTreeRegressor(), "sk")


def test_nested_pipelines_and_searches_are_taken_apart_in_order():
    inner = make_pipeline(MinMaxScaler(), "passthrough", Ridge())
    search = GridSearchCV(inner, {"ridge__alpha": [7]}, cv=2)
    model = make_pipeline(StandardScaler(), search).fit(X, Y)
    steps, final, wrappers = unwrap(model)
    assert [type(step) for step in steps] == [StandardScaler, MinMaxScaler]
    assert final.alpha == 7
    assert wrappers == [model, search, search.best_estimator_]


@pytest.mark.parametrize(
    ("model", "is_read"),
    [
        (Pipeline([("tree", DecisionTreeRegressor())]), True),
        (GridSearchCV(DecisionTreeRegressor(), {}, cv=2), True),
        (Pipeline([("tree", OwnTree())]), False),
        (OwnPipeline([("tree", DecisionTreeRegressor())]), False),
        (OwnSearch(DecisionTreeRegressor(), {}, cv=2), False),
    ],
)
def test_trees_are_read_only_through_the_librarys_own_classes(model, is_read):
    assert (read_trees(model.fit(X, Y)) is not None) == is_read


def test_a_parameter_called_steps_does_not_make_a_pipeline():
    class Descent(BaseEstimator):
        def __init__(self, steps=100):
            self.steps = steps

        def predict(self, X):
            return 3 * X[:, 0]

    curves = next(iter(icereport.ice(Descent(), X).values()))
    np.testing.assert_allclose(curves.ice[0], 3 * np.asarray(curves.grid))


@pytest.mark.parametrize(
    ("last", "may_refuse"),
    [
        (Ridge(), False),
        (DecisionTreeRegressor(criterion="poisson"), True),
        (TransformedTargetRegressor(func=np.log1p, inverse_func=np.expm1), True),
        (TransformedTargetRegressor(transformer=StandardScaler()), False),
    ],
)
def test_any_part_may_refuse_a_negative_target(last, may_refuse):
    assert may_refuse_negatives(make_pipeline(StandardScaler(), last)) == may_refuse
