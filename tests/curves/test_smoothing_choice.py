"""Slopes follow their curves: each feature is smoothed only as much as it needs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor

import icereport
from icereport.demo import demo_report


def wave_table(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"x": rng.uniform(size=4000), "z": rng.uniform(size=4000)})


def slope_error(model, X, k, **settings):
    """The relative error against the true slope of sin(k x) z."""
    curves = icereport.ice(model, X, features=["x"], rows=300, jobs=1, **settings)["x"]
    truth = np.outer(X.z.to_numpy()[curves.rows], k * np.cos(k * curves.grid))
    return np.linalg.norm(curves.derivative - truth) / np.linalg.norm(truth)


def boosted_wave(X, k, seed):
    noise = np.random.default_rng([seed, k]).normal(0, 0.2, len(X))
    return LGBMRegressor(verbose=-1, n_jobs=1).fit(X, np.sin(k * X.x) * X.z + noise)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("k", [2, 6, 12, 24])
def test_a_smooth_function_keeps_its_true_slope(k, seed):
    assert slope_error(lambda t: np.sin(k * t.x) * t.z, wave_table(seed), k) <= 0.07


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("k", [2, 6, 12, 24])
def test_a_staircase_is_smoothed_at_least_as_well_as_by_the_super_smoother(k, seed):
    X = wave_table(seed)
    model = boosted_wave(X, k, seed)
    error = slope_error(model, X, k)
    assert error <= 1.1 * slope_error(model, X, k, smooth="supersmoother")
    if k == 24:
        assert error <= 0.3


def test_the_demo_keeps_its_morning_rush():
    hours = demo_report(features=["hr"], lineups=0, refits=0, pairs=0)["hr"]
    mean_slopes = hours.derivative.mean(axis=0)
    assert mean_slopes[7] > 75
    assert mean_slopes[9] < -40
    assert any(start <= 7 <= end for start, end in hours.regions)


@pytest.mark.parametrize("effect", [np.sin, np.floor, lambda x: np.floor(x) % 2])
def test_parallel_curves_have_equal_slopes_under_any_smoothing(effect):
    report = icereport.explain(lambda t: effect(12 * t.x) + 100 * t.z, wave_table(1), rows=100)
    assert not report["x"].derivative_sd.any()
    assert report["x"].scores.derivative_sd_area == 0


def test_a_saved_report_keeps_its_smoothing(tmp_path):
    X = wave_table(0)
    report = icereport.explain(boosted_wave(X, 24, 0), X, rows=100, pairs=0)
    report.save(tmp_path / "audit.json")
    loaded = icereport.load(tmp_path / "audit.json")
    assert loaded["x"].smoothing.method != "supersmoother"
    np.testing.assert_array_equal(loaded["x"].derivative, report["x"].derivative)


def test_slopes_of_format_1_agree_with_its_stored_scores():
    report = icereport.load(Path(__file__).parents[1] / "data" / "format_1.json")
    sloped = [report[name] for name in report if report[name].scores.derivative_sd_area]
    assert sloped
    for feature in sloped:
        sd = feature.derivative_sd
        area = (sd[1:] + sd[:-1]) / 2 @ np.diff(feature.axis.positions)
        assert area == pytest.approx(feature.scores.derivative_sd_area)
