"""The curves are of the function that the caller's own frame sees, or there are none."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

import icereport
from icereport.errors import DataError

from simulations import noise, uniform

X = uniform(120, "ab")
QUICK = {"rows": 40, "grid": 4, "jobs": 1}
SHUFFLED = np.random.default_rng(0).permutation(len(X))
INDEXES = {
    "from zero": pd.RangeIndex(len(X)),
    "shuffled": pd.Index(SHUFFLED),
    "days": pd.date_range("2024-01-01", periods=len(X), tz="Europe/Paris"),
    "repeated names": pd.Index([f"shop {number % 7}" for number in SHUFFLED], name="shop"),
    "two levels": pd.MultiIndex.from_arrays([SHUFFLED % 3, SHUFFLED], names=["shop", "day"]),
}


def slopes_by_label(index):
    labels = index.unique()
    return pd.Series(np.linspace(1, 4, len(labels)), labels)


def assert_slopes(curves, slopes):
    found = np.diff(curves.ice, axis=1) / np.diff(curves.grid)
    np.testing.assert_allclose(found, np.tile(slopes[curves.rows], (found.shape[1], 1)).T)


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
@pytest.mark.parametrize("strict", [True, False])
def test_each_row_keeps_its_label(index, strict):
    slopes = slopes_by_label(index)

    def model(rows):
        found = slopes.loc[rows.index] if strict else slopes.reindex(list(rows.index)).fillna(1)
        return rows.a * found.to_numpy() + rows.b

    curves = icereport.ice(model, X.set_axis(index), **QUICK)
    assert list(curves) == ["a", "b"]
    assert_slopes(curves["a"], slopes.loc[index].to_numpy())


def test_an_interaction_with_the_index_fails_the_rule_and_is_noted():
    def model(rows):
        return rows.a * (1 + 3 * (pd.to_datetime(rows.index).day_of_week >= 5)) + rows.b

    table = X.set_axis(INDEXES["days"])
    report = icereport.explain(model, table, model(table), lineups=0, **QUICK)
    assert not icereport.check(report, additive=["a"]).passed
    assert icereport.check(report, additive=["b"]).passed
    assert any("reads the table's index" in note for note in report.notes)
    assert b"(index)" not in report.to_json()
    with pytest.raises(DataError, match="reads the index; give row positions"):
        icereport.explain(model, table, profiles=table.head(1), **QUICK)


@pytest.mark.parametrize("through", ["pipeline", "prepare", "derived"])
def test_a_step_that_looks_a_value_up_by_the_index(through):
    table = X.set_axis(INDEXES["shuffled"])
    slopes = slopes_by_label(table.index)

    def scaled(rows):
        return rows.assign(a=rows.a * slopes.loc[rows.index].to_numpy())

    y = scaled(table).sum(axis=1)
    if through == "pipeline":
        model = make_pipeline(FunctionTransformer(scaled), LinearRegression()).fit(table, y)
        curves = icereport.ice(model, table, **QUICK)
    elif through == "prepare":
        model = LinearRegression().fit(scaled(table), y)
        curves = icereport.ice(model, table, prepare=scaled, **QUICK)
    else:
        derived = {"c": "b * 2"}
        curves = icereport.ice(
            lambda rows: scaled(rows).a + rows.c, table, derived=derived, **QUICK
        )
    assert_slopes(curves["a"], slopes.to_numpy())


def test_refits_get_the_labels_too():
    table = uniform(400, "ab").set_axis(pd.date_range("2024-01-01", periods=400))
    weekend = FunctionTransformer(lambda rows: rows.assign(weekend=rows.index.day_of_week >= 5))
    y = table.a * (1 + 3 * (table.index.day_of_week >= 5)) + noise(400, 0.2)
    model = make_pipeline(weekend, PolynomialFeatures(), LinearRegression()).fit(table, y)
    report = icereport.explain(model, table, y, grid=6, pairs=0, lineups=0, jobs=1)
    assert dict(report.ranking.select("feature", "verdict").rows())["a"] == "confirmed"


def test_a_model_that_ignores_the_index_may_still_sort_its_rows():
    curves = icereport.ice(
        lambda rows: 2 * rows.sort_values("b").a, X.set_axis(INDEXES["shuffled"]), **QUICK
    )
    assert_slopes(curves["a"], np.full(len(X), 2))


def test_values_that_do_not_come_back_exactly_are_refused_by_name():
    table = X.assign(count=pd.Series([1, 2.0, 3] * 40, dtype=object))

    def model(rows):
        return rows.a * rows["count"].map(lambda value: isinstance(value, int))

    with pytest.raises(DataError, match=r"types of 'count \(object\)' do not come back"):
        icereport.ice(model, table, **QUICK)


def test_so_is_a_model_that_reads_something_else_of_the_frame():
    table = X.copy()
    table.attrs["rate"] = Fraction(3, 2)
    with pytest.raises(DataError, match="attrs"):
        icereport.ice(lambda rows: rows.a * float(rows.attrs.get("rate", 1)), table, **QUICK)


@pytest.mark.parametrize("library", ["xgboost", None])
def test_columns_with_two_levels(library):
    table = X.set_axis(pd.MultiIndex.from_tuples([("loan", "size"), ("age", 1)]), axis=1)

    def predict(rows):
        return rows["loan"]["size"] * rows["age"][1]

    model = predict
    if library:
        model = pytest.importorskip(library).XGBRegressor(n_estimators=5, n_jobs=1)
        predict = model.fit(table, predict(table)).predict
    size, _ = icereport.ice(model, table.iloc[:, ::-1] if library else table, **QUICK).values()
    changed = table.iloc[size.rows].copy()
    changed["loan", "size"] = size.grid[1]
    np.testing.assert_allclose(size.ice[:, 1], predict(changed), atol=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("unknown", ["value", "error"])
@pytest.mark.parametrize("encoder", ["TargetEncoder", "OrdinalEncoder", "OneHotEncoder"])
@pytest.mark.parametrize("last", [LinearRegression(), RandomForestRegressor(5, random_state=0)])
def test_ids_that_another_librarys_encoder_looks_up_are_levels(encoder, unknown, last):
    table = X.assign(shop=100 + 7 * (SHUFFLED % 30), visits=SHUFFLED % 11)
    y = table.a + table.shop % 5 + (table.visits > 4)
    encode = getattr(pytest.importorskip("category_encoders"), encoder)
    model = make_pipeline(encode(cols=["shop"], handle_unknown=unknown), last).fit(table, y)
    curves = icereport.ice(model, table, rows=20, jobs=1)
    assert set(curves["shop"].grid) <= set(table.shop)
    assert (curves["shop"].axis.nominal, curves["visits"].axis.nominal) == (True, False)


def test_a_label_that_only_one_row_has_is_found():
    X = pd.DataFrame({"a": np.linspace(0, 1, 5000)}, index=np.arange(5000) + 10_000)
    report = icereport.explain(lambda t: t.a * np.where(t.index == 12_345, -1, 1), X, rows=20)
    [failure] = icereport.check(report, increasing=["a"]).failures
    assert list(failure.witness.index) == [12_345, 12_345]
