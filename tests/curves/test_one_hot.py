import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

import icereport
from icereport.curves.one_hot import BASE_LEVEL

from simulations import uniform

COLOURS = np.random.default_rng(0).choice(["blue", "dark_green", "red"], 120)
X = uniform(120, "x").assign(paint_colour=COLOURS)
EFFECTS = {"blue": 0, "dark_green": 2, "red": 5}


def paint(rows):
    dummies = rows.filter(like="paint_colour_").astype(float)
    assert dummies.sum(axis=1).max() <= 1
    return rows.x * sum(
        EFFECTS[name.removeprefix("paint_colour_")] * dummies[name] for name in dummies
    )


@pytest.mark.parametrize("dtype", [bool, np.uint8, float, "boolean"])
@pytest.mark.parametrize("drop_first", [False, True])
def test_dummies_are_one_feature_and_no_row_holds_two_ones(dtype, drop_first):
    curves = icereport.ice(paint, pd.get_dummies(X, dtype=dtype, drop_first=drop_first))
    assert list(curves) == ["x", "paint_colour"]
    found = curves["paint_colour"]
    assert list(found.grid) == (["dark_green", "red", BASE_LEVEL] if drop_first else list(EFFECTS))
    np.testing.assert_allclose(
        found.ice, np.outer(X.x, [EFFECTS.get(level, 0) for level in found.grid])
    )
    assert found.axis.shares[list(found.grid).index("red")] == pytest.approx(
        np.mean(COLOURS == "red")
    )


def test_a_level_that_no_row_has_is_still_swept():
    curves = icereport.ice(paint, pd.get_dummies(X)[COLOURS != "red"])
    np.testing.assert_allclose(curves["paint_colour"].ice[:, 2], 5 * X.x[COLOURS != "red"])


def test_a_forest_on_dummies():
    dummies = pd.get_dummies(X)
    model = RandomForestRegressor(5, random_state=0).fit(dummies, paint(dummies))
    all_red = dummies.assign(
        paint_colour_blue=False, paint_colour_dark_green=False, paint_colour_red=True
    )
    np.testing.assert_allclose(
        icereport.ice(model, dummies)["paint_colour"].ice[:, 2], model.predict(all_red)
    )


def names_in(frame, **settings):
    return list(icereport.ice(lambda rows: rows.iloc[:, 0], frame, rows=5, **settings))


def test_neighbours_that_sum_to_one_need_no_prefix():
    assert names_in(pd.get_dummies(X, prefix="", prefix_sep="")) == ["x", "blue / dark_green / red"]


def test_groups_with_one_first_word_stay_apart():
    two = X.assign(paint_finish=np.where(X.x > 0, "matt", "gloss"))
    assert names_in(pd.get_dummies(two)) == ["x", "paint_colour", "paint_finish"]


@pytest.mark.parametrize(
    "flags",
    [
        {"room_a": X.x > 0, "room_b": X.x > 0.5},
        {"room_a": X.index == 1, "room_b": X.index == 2},
        {"has_pool": X.x > 0.3, "has_lift": X.x < -0.3},
    ],
    ids=["overlapping", "too rare to tell", "separate facts"],
)
def test_flags_are_not_mistaken_for_a_group(flags):
    assert names_in(pd.DataFrame(flags)) == list(flags)


def test_groups_can_be_declared_or_turned_off():
    flags = pd.DataFrame({"a": X.index == 1, "b": X.index == 2})
    assert names_in(flags, one_hot={"pair": ["a", "b"]}, features=["b"]) == ["pair"]
    assert len(names_in(pd.get_dummies(X), one_hot=False)) == 4


@pytest.mark.parametrize(
    ("columns", "message"),
    [(["a", "x"], "other than 0 and 1"), (["a", "b"], "position 3 has more")],
)
def test_a_declared_group_must_be_one_hot(columns, message):
    with pytest.raises(icereport.DataError, match=message):
        names_in(X.assign(a=X.index == 3, b=X.index > 2), one_hot={"pair": columns})


def test_a_group_with_gaps_has_a_missing_position():
    dummies = pd.get_dummies(X, dtype=float)
    dummies.iloc[:12, 1:] = np.nan
    found = icereport.ice(lambda rows: rows.paint_colour_red.fillna(9), dummies)["paint_colour"]
    assert found.axis.missing_share == pytest.approx(0.1)
    assert set(found.missing) == {9}


def test_integer_codes_can_be_declared_nominal():
    found = icereport.ice(
        lambda rows: rows.code // 10, pd.DataFrame({"code": [30, 10, 20]}), nominal=["code"]
    )["code"]
    assert found.derivative is None
    assert list(found.pdp) == [1, 2, 3]
