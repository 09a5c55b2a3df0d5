"""A sparse matrix reaches the model sparse, so that what it leaves out keeps its meaning."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

import icereport
from icereport.data import frames


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    dense = rng.poisson(2, (200, 3)) * (rng.random((200, 3)) < 0.6) * 1.0
    return dense, 5 * (dense[:, 0] == 0) + dense[:, 0] + dense[:, 1] * dense[:, 2]


def assert_curves(curves, predict, dense):
    for column, found in enumerate(curves.values()):
        for point, value in enumerate(found.grid):
            changed = dense.copy()
            changed[:, column] = value
            np.testing.assert_allclose(found.ice[:, point], predict(changed), atol=1e-4)


@pytest.mark.parametrize("tree_sweep", [True, False])
@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array])
def test_xgboost_gets_the_matrix_that_it_was_fitted_on(counts, kind, tree_sweep):
    dense, y = counts
    xgboost = pytest.importorskip("xgboost")
    model = xgboost.XGBRegressor(n_estimators=10, n_jobs=1).fit(sparse.csr_matrix(dense), y)
    assert np.abs(model.predict(dense) - model.predict(sparse.csr_matrix(dense))).max() > 1
    curves = icereport.ice(model, kind(dense), tree_sweep=tree_sweep)
    assert_curves(curves, lambda rows: model.predict(sparse.csr_matrix(rows)), dense)


@pytest.mark.parametrize("library", ["xgboost", "sklearn"])
def test_stored_zeros_stay_apart_only_for_a_model_that_tells(counts, library):
    dense, y = counts
    X = sparse.csr_matrix(dense)
    X.data[X.data == 1] = 0
    model = Ridge()
    if library == "xgboost":
        model = pytest.importorskip("xgboost").XGBRegressor(n_estimators=10, n_jobs=1)
    model.fit(X, y)
    curves = icereport.ice(model, X)["x0"]
    assert (curves.missing is not None) == (library == "xgboost")
    stores_zero = dense[:, 0] == 1
    np.testing.assert_allclose(curves.ice[stores_zero, 0], model.predict(X)[stores_zero], atol=1e-4)


def test_a_model_that_takes_only_dense_rows_gets_them(counts):
    dense, y = counts
    model = HistGradientBoostingRegressor(max_iter=3).fit(dense, y)
    assert_curves(icereport.ice(model, sparse.csr_matrix(dense)), model.predict, dense)

    def product(rows):
        return rows[:, 0] * rows[:, 1]

    for kind in (sparse.csr_matrix, sparse.csr_array):
        assert_curves(icereport.ice(product, kind(dense)), product, dense)


def test_a_wide_matrix_has_a_smaller_pool_and_a_limit(monkeypatch):
    monkeypatch.setattr(frames, "_SPARSE_CELLS", 1_000)
    monkeypatch.setattr(frames, "_MOST_SPARSE_CELLS", 5_000)
    X = sparse.eye(1_000, 10)
    table = frames.as_table(X, icereport.Settings(rows=20))
    assert table.with_unusual_rows_apart().frame.height == 100
    with pytest.raises(icereport.LimitError, match="lower `rows`"):
        frames.as_table(X, icereport.Settings(rows=None))
