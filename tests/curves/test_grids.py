import numpy as np
import pandas as pd
import pytest

import icereport


def axis_of(values, **options):
    X = pd.DataFrame({"x": values, "other": np.arange(len(values))})
    return icereport.ice(lambda t: t.other, X, features=["x"], rows=5, **options)["x"].axis


def test_the_grid_is_observed_values_from_the_first_to_the_last_percentile():
    axis = axis_of(np.arange(1001) ** 2)
    assert axis.grid.dtype == np.int64
    np.testing.assert_array_equal(axis.grid, np.linspace(10, 990, 50).astype(int) ** 2)


def test_few_values_all_get_a_point_and_their_share():
    axis = axis_of([1.5] * 999 + [7.0])
    assert list(axis.grid) == [1.5, 7.0]
    assert list(axis.shares) == [0.999, 0.001]


def test_a_column_of_nearly_all_zeros_still_gets_its_other_values():
    grid = axis_of(np.concatenate([np.zeros(9900), np.arange(1, 101)])).grid
    assert grid[0] == 0
    assert len(grid) == 50


def test_other_spacings_and_ranges():
    values = np.arange(101.0) ** 2
    assert list(axis_of(values, grid=3, grid_spacing="even", grid_range=(0, 1)).grid) == [
        0,
        5000,
        10000,
    ]
    assert list(axis_of(values, grid=3, grid_range=(0.1, 0.3)).grid) == [100, 400, 900]
    np.testing.assert_array_equal(axis_of(values, grid_spacing="observed").grid, values)


def test_a_given_grid_of_fractions_is_not_rounded_by_an_integer_column():
    X = pd.DataFrame({"x": [1, 2, 3]})
    for table, model in [(X, lambda t: t.x), (X.to_numpy(), lambda t: t[:, 0])]:
        [curves] = icereport.ice(model, table, grid={0: [0.5, 2.5]}).values()
        assert list(curves.pdp) == pytest.approx([0.5, 2.5])


def test_levels_come_in_declared_order_else_by_frequency():
    values = ["mid"] * 3 + ["low"] * 2 + ["high"] * 5
    assert list(axis_of(values).grid) == ["high", "mid", "low"]
    assert list(axis_of(pd.Categorical(values, ["low", "mid", "high"])).grid) == [
        "low",
        "mid",
        "high",
    ]
    cut = axis_of(values, grid=2)
    assert list(cut.grid) == ["high", "mid"]
    assert cut.left_out_share == pytest.approx(0.2)


def test_dates_stay_dates_on_their_own_clock():
    axis = axis_of(pd.date_range("2024-03-30 23:30", periods=3, freq="D", tz="Asia/Tokyo"))
    assert axis.grid.dtype.kind == "M"
    assert axis.labels[0] == "2024-03-30 23:30"
