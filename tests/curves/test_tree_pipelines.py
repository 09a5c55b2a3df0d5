"""The sweep behind pipelines and searches."""

import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn import preprocessing as prep
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from tree_cases import assert_sweep_is_exact, table

import icereport
from icereport.curves.trees import encoding
from icereport.models import pipelines

NUMBERS = ["d", "c", "b", "a"]


def forest():
    return RandomForestRegressor(4, random_state=0)


def by_type(encoder, *numeric):
    filled = make_pipeline(SimpleImputer(add_indicator=True), *numeric)
    return make_column_transformer((filled, NUMBERS), (encoder, ["kind"]), sparse_threshold=0.9)


@pytest.mark.parametrize(
    "steps",
    [
        by_type(prep.OneHotEncoder(), prep.StandardScaler()),
        by_type(
            prep.OneHotEncoder(drop="first", min_frequency=6), prep.SplineTransformer(n_knots=3)
        ),
        by_type(prep.OrdinalEncoder(encoded_missing_value=-1), prep.FunctionTransformer(np.cos)),
        by_type(prep.TargetEncoder(), make_union(prep.RobustScaler(), prep.Binarizer())),
        by_type("drop", prep.QuantileTransformer(n_quantiles=20), SelectKBest(f_regression, k=3)),
    ],
)
def test_column_wise_steps(steps):
    X, y = table(0, missing=True, levels=True)
    # The grid leaves out rare levels, whose encoded columns must still be switched off.
    assert_sweep_is_exact(
        make_pipeline(steps, "passthrough", forest()).fit(X, y), X, grid=9, rows=150
    )


def test_a_grid_of_one_point_that_the_first_row_has():
    X, y = table(1, levels=True)
    model = make_pipeline(by_type(prep.OneHotEncoder()), forest()).fit(X, y)
    assert_sweep_is_exact(model, X, rows=None, grid={"a": [X.a[0]], "kind": [X.kind[0]]})


def test_columns_are_traced_in_small_batches_too(monkeypatch):
    monkeypatch.setattr(encoding, "_PROBE_CELLS", 1)
    X, y = table(2, levels=True)
    assert_sweep_is_exact(make_pipeline(by_type(prep.OneHotEncoder()), forest()).fit(X, y), X)


def test_searches_and_nested_pipelines():
    X, y = table(3)
    search = GridSearchCV(
        make_pipeline(prep.MinMaxScaler(), forest()),
        {"randomforestregressor__max_depth": [2, 6]},
        cv=2,
    )
    assert_sweep_is_exact(make_pipeline(prep.StandardScaler(), search).fit(X, y), X)


def test_a_pipeline_fitted_on_polars():
    X, y = table(4)
    X = pl.DataFrame(X.to_dict("list")).with_columns(kind=pl.Series(np.where(y > 0.5, "u", "v")))
    steps = make_column_transformer(
        (prep.OneHotEncoder(), ["kind"]), (prep.StandardScaler(), NUMBERS)
    )
    assert_sweep_is_exact(make_pipeline(steps, forest()).fit(X, y), X)


def test_frames_passed_on_to_a_model_with_its_own_encoder():
    X, y = table(5, levels=True)
    with sklearn.config_context(transform_output="pandas"):
        steps = make_column_transformer(
            (prep.StandardScaler(), ["d", "a"]), ("passthrough", ["b", "kind"])
        )
        model = HistGradientBoostingRegressor(max_iter=6, categorical_features="from_dtype")
        assert_sweep_is_exact(make_pipeline(steps, model).fit(X, y), X)


def rarely_mixed(X):
    return X.assign(a=X.a.mask((X.b > 0.97) & (X.d > 3), 5))


@pytest.mark.parametrize(
    "step",
    [
        PCA(),
        KNNImputer(),
        prep.Normalizer(),
        prep.FunctionTransformer(rarely_mixed),
        make_column_transformer((prep.PolynomialFeatures(), ["a", "b"]), ("passthrough", ["c"])),
    ],
)
def test_steps_that_mix_columns_take_the_general_path(step):
    X, y = table(6)
    path = icereport.ice(make_pipeline(step, forest()).fit(X, y), X, grid=3, rows=20).path
    assert path.startswith("batched predictions (the pipeline's ") and path.endswith(
        "may mix columns)"
    )


def test_tracing_columns_catches_a_step_wrongly_trusted(monkeypatch):
    monkeypatch.setattr(pipelines, "_COLUMN_WISE", {"PCA"})
    X, y = table(6)
    path = icereport.ice(make_pipeline(PCA(), forest()).fit(X, y), X, grid=3, rows=20).path
    assert path == "batched predictions (its pipeline mixes columns)"
