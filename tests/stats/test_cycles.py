"""A time feature shows the daily and weekly cycles that the model has, and no others."""

import numpy as np
import pandas as pd
import pytest

import icereport
from icereport.report.sections.cycles import cycle_plot, cycle_sentence

QUICK = {"rows": 50, "pairs": 0, "jobs": 1}
RNG = np.random.default_rng(0)
HOURS = pd.to_timedelta(RNG.integers(0, 24 * 365, 500), "h")
X = pd.DataFrame({"flag": RNG.integers(0, 2, 500), "when": pd.Timestamp("2024-01-01") + HOURS})


def days(rows):
    return (rows.when - pd.Timestamp("2024-01-01", tz=rows.when.dt.tz)) / pd.Timedelta("1D")


def cycles(model, rows=X):
    return {one.period: one for one in icereport.explain(model, rows, **QUICK)["when"].cycles}


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_both_cycles_are_given_without_the_trend(zone):
    def model(rows):
        return rows.when.dt.hour + 5 * (rows.when.dt.weekday >= 5) + days(rows) / 20 + rows.flag

    found = cycles(model, X.assign(when=X.when.dt.tz_localize(zone)))
    np.testing.assert_allclose(found["day"].mean, np.arange(24) - 11.5, atol=1e-6)
    np.testing.assert_allclose(found["week"].mean, 5 * (np.arange(7) >= 5) - 10 / 7, atol=1e-6)
    assert found["day"].ends is None


@pytest.mark.parametrize(
    "effect", [lambda day: day, lambda day: np.sin(day / 58), lambda day: day // 30]
)
def test_a_trend_a_season_and_steps_are_no_cycle(effect):
    assert cycles(lambda rows: effect(days(rows)) + rows.flag) == {}


def test_dates_have_only_a_weekly_cycle():
    dates = X.assign(when=X.when.dt.normalize())
    assert list(cycles(lambda rows: rows.when.dt.weekday + rows.when.dt.hour, dates)) == ["week"]


def test_a_cycle_that_only_some_rows_have_is_said_and_drawn():
    report = icereport.explain(
        lambda rows: 3 * rows.flag * rows.when.dt.hour.between(8, 18), X, **QUICK
    )
    (cycle,) = report["when"].cycles
    output = report.audit.outputs[0].output
    said = str(cycle_sentence("when", cycle, output))
    assert "3 higher at 08:00 than at 00:00" in said and "no different" in said
    assert "daily cycle" in report.to_markdown()
    _, strongest, opposite = cycle_plot("when", cycle, output).lines["series"].curves
    np.testing.assert_allclose(strongest - strongest[0], 3 * np.isin(range(24), range(8, 19)))
    np.testing.assert_allclose(opposite, 0, atol=1e-9)
