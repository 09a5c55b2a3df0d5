"""A tree over every column says where a figure of the rows is large."""

import numpy as np
import pytest

import icereport
from icereport.stats.subgroups import standout_regions

from simulations import noise, uniform

X = uniform(4000, "abc").assign(town=np.tile(["x", "y", "z", "w"], 1000))
EVERY_ROW = np.ones(len(X))


@pytest.fixture(scope="module")
def columns():
    report = icereport.explain(lambda t: t.a, X, rows=None, grid=4, pairs=0)
    return report.audit.columns


@pytest.mark.parametrize(
    ("inside", "words"),
    [
        (X.a > 0.98, {"a > 0.98"}),
        (X.a > -0.5, {"a > −0.5"}),
        ((X.b <= -0.9) & (X.town == "y"), {"b ≤ −0.9", "town = y"}),
    ],
)
def test_a_planted_region_is_found_alone_and_with_no_needless_condition(inside, words, columns):
    values = 3 * inside.to_numpy() + noise(len(X), 0.1)
    [region] = standout_regions(columns, values[:, None], EVERY_ROW)
    assert set(str(region).split(" and ")) == words
    np.testing.assert_array_equal(region.rows, inside)


@pytest.mark.parametrize("level", [0, 2])
def test_no_region_stands_out_from_an_even_figure(level, columns):
    assert not standout_regions(columns, level + noise(len(X), 0.1)[:, None], EVERY_ROW)


def test_rows_without_weight_do_not_choose(columns):
    chooses = np.arange(len(X)) < 2000
    values = np.where(chooses, X.a > 0.5, 9 * (X.b > 0.5))
    [region] = standout_regions(columns, values[:, None], chooses * 1.0)
    assert str(region) == "a > 0.5"
    np.testing.assert_array_equal(region.rows, X.a > 0.5)
