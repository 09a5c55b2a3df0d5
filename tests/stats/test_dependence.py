"""Rows that share a customer or a time are found, and then confirm no noise."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.linear_model import LinearRegression

import icereport
from icereport.curves.bound import bind_model
from icereport.data.files import read_table
from icereport.models.libraries.registry import adapt
from icereport.settings import Settings
from icereport.settings.reading import Reading
from icereport.stats.dependence import with_found_groups
from icereport.stats.evidence.drawing import UsableRows
from icereport.stats.lineup.null import null_responses
from icereport.stats.lineup.plan import lineup_learner, plan_for
from icereport.stats.target import regression_target

QUICK = {"lineups": 0, "rows": 50, "grid": 8, "jobs": 1, "pairs": 1}
LIGHT = {"n_estimators": 20, "learning_rate": 0.25, "num_leaves": 20, "n_jobs": 1, "verbose": -1}
ROWS = 1200


def normal(rng, rows=ROWS):
    return pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))


def additive(X):
    return (X.a + X.b**2 + X.d).to_numpy()


def drifting(rng, *shape):
    return lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.normal(size=shape), axis=0)


def customers(seed=0):
    """Uneven numbers of rows, in no order. Only `d` varies within a customer."""
    rng = np.random.default_rng(seed)
    whose = rng.integers(200, size=ROWS)
    X = normal(rng).iloc[whose].reset_index(drop=True).assign(d=rng.normal(size=ROWS))
    return X, additive(X) + rng.normal(size=200)[whose] + rng.normal(0, 0.5, ROWS), whose


def series(seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(drifting(rng, ROWS, 4), columns=list("abcd"))
    return X, additive(X) + drifting(rng, ROWS)


def panel():
    rng = np.random.default_rng(0)
    X, y, whose = customers()
    X["c"] = drifting(rng, ROWS)
    return X, y + drifting(rng, ROWS), whose


def grouped(X, y, model=None, **settings):
    model = model or LinearRegression().fit(X[list("abcd")], y)
    return with_found_groups(bind_model(model, X, y, Settings(rows=10, jobs=1, **settings)))


def found(X, y, **settings):
    return [(one.found.kind, one.codes) for one in grouped(X, y, **settings).table.groupings]


def is_same_grouping(codes, truth):
    return len(set(codes)) == len(set(truth)) == len(set(zip(codes, truth, strict=True)))


def confirmed(report):
    return set(report.ranking.filter(verdict="confirmed")["feature"])


@pytest.mark.parametrize("response", ["numbers", "classes", "counts"])
def test_customers_are_found_by_a_feature_that_they_share(response):
    X, y, whose = customers()
    rng = np.random.default_rng(1)
    if response == "classes":
        y = rng.random(ROWS) < expit(1.5 * (y - 1))
    elif response == "counts":
        y = rng.poisson(np.exp(np.minimum(y, 5) / 2))
    ((kind, codes),) = found(X, y.astype(float))
    assert kind == "shared" and is_same_grouping(codes, whose)


def test_customers_are_found_by_several_coarse_features_together():
    X, y, whose = customers()
    ((_, codes),) = found(X.assign(**(X[["a", "b", "c"]] * [7, 6, 5]).round()), y)
    assert (pd.Series(codes).groupby(whose).nunique() == 1).all()
    assert len(set(codes)) > 0.9 * len(set(whose))


@pytest.mark.parametrize("place", ["pandas", "polars", "index", "id_column", "file"])
def test_customers_are_found_by_an_id_that_the_model_does_not_read(place, tmp_path):
    X, y, whose = customers()
    X += 0.03 * normal(np.random.default_rng(1))
    model = LinearRegression().fit(X, y)
    ids = [f"C{number}" for number in whose]
    given = X.set_axis(ids) if place == "index" else X.assign(secret=ids)
    settings = {"id_column": "secret"} if place == "id_column" else {}
    if place == "polars":
        given = pl.DataFrame(given.to_dict("list"))
    if place == "file":
        given.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
        given = read_table(tmp_path / "rows.csv", [adapt(model)], ["y"], Settings(), Reading())
        y = "y"
    (grouping,) = grouped(given, y, model, **settings).table.groupings
    assert is_same_grouping(grouping.codes, whose)
    assert grouping.found.in_unread_column and not grouping.found.features


@pytest.mark.parametrize("told_by", ["position", "an unread date", "the index"])
def test_a_series_is_cut_into_blocks_of_its_order(told_by):
    X, y = series()
    order = np.arange(ROWS) if told_by == "position" else np.random.default_rng(1).permutation(ROWS)
    X = X.iloc[order]
    if told_by == "an unread date":
        X = X.reset_index(drop=True).assign(day=pd.Timestamp("2020") + pd.to_timedelta(order, "D"))
    ((kind, codes),) = found(X, y[order])
    assert kind == "order" and is_same_grouping(codes, order // 60)


def test_no_refit_sees_a_customer_or_a_block_of_time_that_it_is_tested_on():
    X, y, whose = panel()
    bound = grouped(X, y)
    shared, order = bound.table.groupings
    assert is_same_grouping(shared.codes, whose) and order.found.kind == "order"
    usable = UsableRows.of(regression_target(bound), bound.table)
    folds, may_be_seen = usable.folds(5, np.random.default_rng(0))
    assert set(folds) == set(range(4))
    for fold, is_seen in enumerate(may_be_seen):
        assert is_seen.mean() > 0.2
        for codes in (shared.codes, order.codes):
            assert not set(codes[is_seen]) & set(codes[folds == fold])


@pytest.mark.parametrize(
    "table",
    [
        "plain",
        "a rough effect",
        "discrete",
        "sorted by the target",
        "sorted roughly",
        "omitted predictor",
    ],
)
def test_independent_rows_are_left_alone(table):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = normal(rng)
        X["c"] += X.a
        if table == "discrete":
            X = (X * [10, 3, 10, 1]).round()
        y = additive(X) + 2 * X.a * X.d + rng.normal(size=ROWS)
        if table == "a rough effect":
            y += 5 * np.sin(12 * X.a)
        if table == "omitted predictor":
            X["age"] = rng.integers(20, 80, ROWS)
            y += X.age / 5
        if table == "sorted by the target":
            X, y = X.iloc[np.argsort(y)], np.sort(y)
        if table == "sorted roughly":
            order = np.argsort(y > y.median(), kind="stable")
            X, y = X.iloc[order], y.iloc[order]
        assert found(X, y) == []


def test_errors_that_drift_are_found_though_no_feature_does():
    rng = np.random.default_rng(0)
    X = normal(rng)
    assert [kind for kind, _ in found(X, additive(X) + drifting(rng, ROWS))] == ["order"]


def test_given_groups_stand():
    X, y, _ = customers()
    table = grouped(X, y, groups=np.arange(ROWS)).table
    assert not table.groupings and len(set(table.groups)) == ROWS


@pytest.mark.parametrize(
    ("rows", "said"),
    [(customers, "Rows that have the same"), (series, "Rows that are close in the table’s order")],
)
def test_noise_is_not_confirmed_and_the_report_says_why(rows, said):
    X, y = rows()[:2]
    model = LGBMRegressor(**LIGHT).fit(X, y)
    assert confirmed(icereport.explain(model, X, y, groups=np.arange(ROWS), **QUICK))
    report = icereport.explain(model, X, y, **QUICK)
    assert not confirmed(report)
    assert report.to_markdown().count(said) == 1
    assert not any(report[name].evidence.determined_by for name in "abcd")


def test_a_few_shops_own_effects_are_no_interaction():
    rng = np.random.default_rng(0)
    shop = rng.integers(35, size=600)
    X = normal(rng, 600).iloc[shop].reset_index(drop=True).assign(d=rng.normal(size=600))
    y = additive(X) + 2 * rng.normal(size=35)[shop] + rng.normal(0, 0.5, 600)
    model = LGBMRegressor(**LIGHT, min_child_samples=5).fit(X, y)
    assert not confirmed(icereport.explain(model, X, y, **QUICK))


def test_a_real_interaction_is_still_confirmed():
    X, y, _ = customers()
    y += X.a * X.d
    assert confirmed(icereport.explain(LGBMRegressor(**LIGHT).fit(X, y), X, y, **QUICK)) == {*"ad"}


def test_after_a_random_split_of_customers_their_noise_is_not_confirmed():
    X, y, _ = customers()
    X, y = pd.concat([X] * 3, ignore_index=True), np.tile(y, 3)
    X["d"], y = (X.d + (fresh := np.random.default_rng(1).normal(size=len(X)))), y + fresh
    model = LGBMRegressor(**LIGHT | {"n_estimators": 60}).fit(X[ROWS:], y[ROWS:])
    report = icereport.explain(model, X[:ROWS], y[:ROWS], held_out=True, **QUICK)
    assert report.audit.testing.basis == "refits"
    assert not confirmed(report)


@pytest.mark.parametrize("objective", ["regression", "poisson"])
def test_a_series_made_up_responses_drift_as_the_real_one_does(objective):
    X, y = series()
    mean = additive(X)
    if objective == "poisson":
        y = np.random.default_rng(1).poisson(np.exp(2 + (y - mean) / 2))
        mean = np.full(ROWS, y.mean())
    model = LGBMRegressor(objective=objective, **LIGHT | {"n_estimators": 5}).fit(X, y)
    bound = grouped(X, y, model, lineup_rows=ROWS)
    plan = plan_for(bound, "a", *lineup_learner(bound))

    def likeness(response):
        return pd.Series(response.ravel() - mean).autocorr()

    assert likeness(y) > 0.5
    for response in null_responses(plan, 3):
        assert likeness(response) == pytest.approx(likeness(y), abs=0.2)
