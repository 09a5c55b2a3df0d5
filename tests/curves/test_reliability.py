"""A prediction must depend on its own row alone. A model that breaks this is told apart."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import icereport
from icereport.curves.bound import bind_model
from icereport.curves.reliability import (
    DEPENDS_ON_BATCH,
    DEPENDS_ON_ORDER,
    NOT_REPEATABLE,
    reasons_to_distrust,
)

from simulations import uniform

X = uniform(400, "ab")
NOISE = np.random.default_rng(0)


def reasons(model, table=X):
    return reasons_to_distrust(bind_model(model, table, None, icereport.Settings(grid=3)))


def lagged(rows):
    return rows.assign(lag=rows.a.shift(1).fillna(0))


def lag_pipeline():
    return make_pipeline(FunctionTransformer(lagged), LinearRegression()).fit(X, lagged(X).lag)


def standardising_formula():
    formulas = pytest.importorskip("statsmodels.formula.api")
    return formulas.ols("y ~ I((a - a.mean()) / a.std()) + b", X.assign(y=2 * X.a + X.b)).fit()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: lambda rows: rows.a + NOISE.normal(0, 0.01, len(rows)), NOT_REPEATABLE),
        (lambda: lambda rows: 1e9 + rows.a + NOISE.normal(0, 0.1, len(rows)), NOT_REPEATABLE),
        (
            lambda: lambda rows: rows.a + np.random.default_rng(1).random(len(rows)),
            DEPENDS_ON_ORDER,
        ),
        (lambda: lambda rows: np.sort(rows.a), DEPENDS_ON_ORDER),
        (lag_pipeline, DEPENDS_ON_ORDER),
        (standardising_formula, DEPENDS_ON_BATCH),
        (lambda: lambda rows: rows.a.rank(pct=True), DEPENDS_ON_BATCH),
        (
            lambda: lambda rows: rows.b / np.ceil(rows.a.abs()).add(rows.a > 0.5).max(),
            DEPENDS_ON_BATCH,
        ),
    ],
)
def test_the_cause_is_named(make, reason):
    assert reasons(make()) == (reason,)


def test_a_rare_gap_that_is_filled_from_the_batch_is_found():
    gappy = X.assign(a=X.a.mask(X.index == 7))
    assert reasons(lambda rows: rows.a.fillna(rows.b.max()), gappy) == (DEPENDS_ON_BATCH,)


def test_a_wild_row_does_not_hide_noise():
    wild = X.assign(a=X.a.mask(X.index == 7, 1e9))
    assert reasons(lambda rows: rows.a + NOISE.normal(0, 0.1, len(rows)), wild) == (NOT_REPEATABLE,)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "model",
    [
        MLPRegressor(hidden_layer_sizes=(64, 64), max_iter=5, random_state=0),
        RandomForestRegressor(8, n_jobs=2, random_state=0),
        KNeighborsRegressor(algorithm="brute", n_jobs=2),
    ],
)
def test_rounding_and_threads_raise_no_warning(model, dtype):
    table = (100 + X).astype(dtype)
    assert reasons(model.fit(table, (1000 + X.a * X.b).astype(dtype)), table) == ()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: lambda rows: rows.a + NOISE.normal(size=len(rows)), NOT_REPEATABLE),
        (lag_pipeline, DEPENDS_ON_ORDER),
        (standardising_formula, DEPENDS_ON_BATCH),
    ],
)
def test_the_warning_leads_and_no_rule_passes(make, reason):
    report = icereport.explain(make(), X, rows=40, grid=4, pairs=0, jobs=1)
    assert str(report.findings[0]) == reason
    with pytest.raises(icereport.SettingsError, match="No rule can be judged"):
        icereport.check(report, max_score=1000)


def test_a_report_and_curves_both_warn():
    def noisy(rows):
        return rows.a + NOISE.normal(size=len(rows))

    assert icereport.explain(noisy, X, rows=40, grid=4).audit.unreliable == (NOT_REPEATABLE,)
    with pytest.warns(UserWarning, match="do not repeat"):
        icereport.ice(noisy, X, rows=40, grid=4)


@pytest.mark.parametrize(
    "reorder",
    [
        lambda rows: rows.sort_values("a").eval("2 * a + b"),
        lambda rows: rows[::-1].eval("2 * a + b"),
        lambda rows: rows.groupby(rows.b > 0).apply(lambda part: (2 * part.a + part.b).to_frame()),
        # These indexes are not the rows' numbers, so they must be ignored.
        lambda rows: pd.Series((2 * rows.a + rows.b).to_numpy(), np.arange(len(rows), 0, -1)),
        lambda rows: rows.set_index("a", drop=False).eval("2 * a + b"),
    ],
)
def test_a_series_is_aligned_by_its_index(reorder):
    curves = icereport.ice(reorder, X, rows=None, grid=5)["a"]
    np.testing.assert_allclose(curves.ice, 2 * np.asarray(curves.grid) + X[["b"]].to_numpy())


def test_a_function_may_reuse_its_output_buffer():
    buffer = np.empty(200_000)

    def predict(rows):
        return np.add(rows.a.to_numpy(), rows.b.to_numpy(), out=buffer[: len(rows)])

    table = uniform(3000, "ab")
    curves = icereport.ice(predict, table, rows=3000)["a"]
    np.testing.assert_allclose(curves.ice, np.asarray(curves.grid) + table[["b"]].to_numpy())
