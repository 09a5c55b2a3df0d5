"""Odd columns reach the model as they came, and give a sensible curve or a stated skip."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import icereport

PANDAS = {
    "nullable integers": pd.array([1, None, 2**60 + 1], dtype="Int64"),
    "nullable floats": pd.array([1.5, None, 2], dtype="Float32"),
    "small integers": np.array([1, 2, 3], dtype=np.uint8),
    "float32": np.array([0.1, np.nan, 0.3], dtype=np.float32),
    "float16": np.array([0.1, 0.2, 0.3], dtype=np.float16),
    "booleans": [True, False, True],
    "nullable booleans": pd.array([True, None, False], dtype="boolean"),
    "ordered": pd.Categorical(["hi", None, "lo"], ["lo", "mid", "hi"], ordered=True),
    "intervals": pd.cut([1, 5, 9], 3),
    "strings": pd.array(["a", None, "NA"], dtype="string"),
    "mixed": pd.Series([1, "1", None], dtype=object),
    "zoned": pd.to_datetime(["2024-03-31 01:30", None, "2024-03-31 03:30"]).tz_localize(
        "Europe/Paris"
    ),
    "offset": pd.to_datetime(["2024-01-01 01:30+05:30", None, "2024-01-02 03:30+05:30"]),
    "dates": pd.Series([date(2024, 1, 1), date(1999, 1, 1), date(2024, 2, 29)], dtype=object),
    "durations": pd.to_timedelta([1, None, 3], unit="h"),
    "periods": pd.period_range("2024-01", periods=3, freq="M"),
}
POLARS = {
    "integers": pl.Series([1, None, 3], dtype=pl.Int16),
    "float32": pl.Series([0.1, None, 0.3], dtype=pl.Float32),
    "decimals": pl.Series([Decimal("1.10"), None, Decimal("2.25")]),
    "booleans": pl.Series([True, None, False]),
    "enum": pl.Series(["hi", None, "lo"], dtype=pl.Enum(["lo", "mid", "hi"])),
    "categorical": pl.Series(["hi", None, "lo"], dtype=pl.Categorical),
    "zoned": pl.Series([datetime(2024, 1, 1), None, datetime(2024, 7, 1)]).dt.replace_time_zone(
        "Asia/Tokyo"
    ),
    "durations": pl.Series([timedelta(1), None, timedelta(2)]),
}


@pytest.mark.parametrize(
    "X",
    [
        *(
            pytest.param(pd.DataFrame({"x": values}), id=f"pandas {name}")
            for name, values in PANDAS.items()
        ),
        *(
            pytest.param(pl.DataFrame({"x": values}), id=f"polars {name}")
            for name, values in POLARS.items()
        ),
    ],
)
def test_values_and_dtypes_reach_the_model_as_they_came(X):
    own = [repr(value) for value in X["x"]]

    def which_row(rows):
        assert rows["x"].dtype == X["x"].dtype
        return [own.index(repr(value)) for value in rows["x"]]

    curves = icereport.ice(which_row, X, jobs=1)["x"]
    reached = {*curves.pdp, *([] if curves.missing is None else curves.missing)}
    assert reached == {own.index(value) for value in own}


def curves_of(values, **settings):
    X = pd.DataFrame({"x": values, "other": np.arange(len(values))})
    return icereport.ice(lambda rows: rows.other, X, rows=5, **settings)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([3.0] * 30, "same value"),
        ([True] * 30, "same value"),
        (["a"] * 30, "same value"),
        ([np.nan] * 30, "no finite values"),
        ([None] * 30, "no values"),
        ([np.inf, -np.inf] * 15, "no finite values"),
        ([f"note number {index}" for index in range(30)], "free text"),
        ([[index] for index in range(30)], "lists"),
    ],
)
def test_a_column_without_a_curve_is_skipped_with_its_reason(values, reason):
    curves = curves_of(values)
    assert list(curves) == ["other"]
    assert reason in curves.skipped["x"]


@pytest.mark.parametrize("ordered", [True, False])
def test_only_an_ordered_category_has_an_order(ordered):
    assert (
        curves_of(pd.Categorical(["lo", "hi"], ["lo", "hi"], ordered=ordered))["x"].axis.ordered
        == ordered
    )


def test_infinities_stay_off_the_grid_and_count_at_its_ends():
    axis = curves_of([-np.inf, 1.0, 2.0, np.inf])["x"].axis
    assert list(axis.grid) == [1, 2]
    assert list(axis.shares) == [0.5, 0.5]


def test_tiny_values_keep_their_grid_and_their_slope():
    X = pd.DataFrame({"x": np.linspace(1, 2, 200) * 1e-10})
    curves = icereport.ice(lambda rows: rows.x * 1e10, X)["x"]
    assert len(set(curves.axis.labels)) == 50
    np.testing.assert_allclose(curves.derivative, 1e10, rtol=1e-6)


def test_thousands_of_levels_give_the_commonest_and_the_share_left_out():
    axis = curves_of([f"shop {index % 5000}" for index in range(10_000)] + ["main"] * 10_000)[
        "x"
    ].axis
    assert (len(axis.grid), axis.grid[0]) == (50, "main")
    assert axis.left_out_share == pytest.approx((10_000 - 2 * 49) / 20_000)


def test_a_binary_feature_with_a_binary_target():
    X = pd.DataFrame({"x": [0, 1] * 10})
    model = LogisticRegression().fit(X, X.x)
    np.testing.assert_allclose(icereport.ice(model, X)["x"].pdp, model.decision_function(X[:2]))


def test_a_single_row_needs_a_grid():
    assert set(curves_of([1.0]).skipped) == {"x", "other"}
    assert curves_of([1.0], grid={"other": [1, 2]})["other"].ice.tolist() == [[1, 2]]


@pytest.mark.parametrize("name", ["*", "^a.*$", "", "a b", "0"])
@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_a_name_is_only_a_name(name, container):
    X = container({name: [1.0, 2.0], "ab": ["u", "v"]})
    [curves] = icereport.ice(
        lambda rows: np.array(rows[name].to_list()), X, features=[name]
    ).values()
    assert list(curves.pdp) == [1, 2]
