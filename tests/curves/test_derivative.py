import json
from pathlib import Path

import numpy as np
import pytest

import icereport
from icereport.maths.slopes import derivative

from simulations import hidden_interaction, uniform

# Curves, and the derivatives that R's ICEbox 1.1.5 computed from them.
ICEBOX = json.loads((Path(__file__).parents[1] / "data" / "icebox_derivatives.json").read_text())


@pytest.mark.parametrize("case", ICEBOX, ids=lambda case: case["name"])
def test_derivatives_match_icebox(case):
    grid, ice = np.array(case["grid"]), np.array(case["ice"])
    X = np.column_stack([np.full(len(ice), grid[0]), np.arange(len(ice))])
    curves = icereport.ice(
        lambda t: ice[t[:, 1].astype(int), np.searchsorted(grid, t[:, 0])],
        X,
        features=[0],
        grid={0: grid},
        smooth="supersmoother",
    )["x0"]
    tolerance = 1e-8 * np.abs(case["derivative"]).max()
    np.testing.assert_allclose(curves.derivative, case["derivative"], rtol=0, atol=tolerance)
    np.testing.assert_allclose(curves.derivative_sd, case["derivative_sd"], rtol=0, atol=tolerance)


@pytest.mark.parametrize("seed", range(5))
def test_parallel_steps_keep_equal_slopes_beside_other_curves(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(size=50))
    steps = np.cumsum(rng.normal(size=50) * (rng.uniform(size=50) < 0.1)) + (x > 0.5)
    slopes = derivative(x, np.vstack([steps + rng.normal(size=(30, 1)) * 100, x**2]))
    assert np.ptp(slopes[:-1], axis=0).max() < 1e-9


def test_without_smoothing_or_under_five_points_slopes_are_plain_differences():
    X = uniform(20, "ab")
    for grid, options, slopes in [
        ([0, 1, 3, 4], {}, [1, 3, 5, 7]),
        ([0, 1, 2, 3, 4, 5], {"smooth": False}, [1, 2, 4, 6, 8, 9]),
    ]:
        curves = icereport.ice(lambda t: t.a**2 * t.b, X, grid={"a": grid}, **options)["a"]
        np.testing.assert_allclose(curves.derivative, np.outer(X.b, slopes))


def test_the_region_of_interaction_lies_around_the_threshold():
    curves = icereport.ice(hidden_interaction, uniform(1000, ["x1", "x2", "x3"]))
    [(start, end)] = curves["x3"].regions
    assert -0.25 < start < 0 < end < 0.25
    assert curves["x1"].regions == []
    assert curves["x2"].regions == [(curves["x2"].grid[0], curves["x2"].grid[-1])]


def test_dispersion_is_the_sd_of_the_uncentred_curves():
    X = uniform(100, "ab")
    found = icereport.ice(lambda t: t.a * t.b, X, grid={"a": [0, 1, 3]})["a"].dispersion
    np.testing.assert_allclose(found[1:], np.array([0, 1, 3]) * X.b.std())
