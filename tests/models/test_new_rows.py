import numpy as np
import pandas as pd
import polars as pl
import pytest

import icereport
from icereport.curves.catalogue import catalogue
from icereport.curves.features import positions_in
from icereport.data.new_rows import encode_rows
from icereport.models.binding import bind
from icereport.models.predictor import Predictor
from icereport.results.axis import OTHER_LEVEL

X = pd.DataFrame(
    {
        "age": [30, 40, 50],
        "kind": ["a", "b", "b"],
        "at": pd.date_range("2024-01-01 09:00", periods=3, tz="Asia/Tokyo"),
        "c_red": [True, False, False],
        "c_blue": [False, True, True],
    }
)
ROW = {"id": 7, "c_blue": 1, "c_red": 0, "at": "2024-01-02 06:00", "Kind ": "new", "age": 35.5}


def predict(rows):
    return rows.age + 100 * (rows.kind == "new") + 1000 * rows["at"].dt.hour + 10_000 * rows.c_blue


@pytest.fixture
def bound():
    return bind(predict, X, None, icereport.Settings())


@pytest.mark.parametrize(
    "rows",
    [
        ROW,
        [ROW],
        pd.Series(ROW),
        pd.DataFrame([ROW]),
        pl.DataFrame([ROW]),
        [35.5, "new", "2024-01-02 06:00", 0, 1],
    ],
)
def test_a_new_row_in_any_form_is_predicted_and_placed(rows, bound):
    model, before = bound
    features = catalogue(model, before, icereport.Settings()).features
    table, frame = encode_rows(before, rows)
    assert Predictor(model, table.layout).raw(frame).item() == 16_135.5
    assert table.frame["kind"].to_physical().equals(before.frame["kind"].to_physical())
    places = {
        name: positions_in(feature, table, frame).item() for name, feature in features.items()
    }
    assert places == {"age": 35.5, "kind": OTHER_LEVEL, "at": 19_724.25, "c": 1}


def test_a_new_level_is_not_lost_to_a_category():
    model, table = bind(predict, X.astype({"kind": "category"}), None, icereport.Settings())
    table, frame = encode_rows(table, ROW)
    assert Predictor(model, table.layout).raw(frame).item() == 16_135.5


def test_the_tables_own_rows_come_back_unchanged(bound):
    model, table = bound
    frame = encode_rows(table, X)[1]
    assert frame.equals(table.frame)
    for feature in catalogue(model, table, icereport.Settings()).features.values():
        np.testing.assert_array_equal(positions_in(feature, table, frame), feature.positions)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"age": 1}, "lacks 'kind'"),
        ({**ROW, "age": "old"}, "'age'"),
        ({**ROW, "at": "03/04/2024"}, "'at'"),
        ([1, 2], "2 values"),
    ],
)
def test_a_row_that_does_not_fit_is_refused(rows, message, bound):
    with pytest.raises(icereport.DataError, match=message):
        encode_rows(bound[1], rows)
