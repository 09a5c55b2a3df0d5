"""
Finds the daily and weekly cycles that a model draws from a time.

A curve along the calendar meets them only at chance hours and weekdays. So each row is moved
through the hours of its own day, and through the days of its own week.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from icereport.curves.batched import predict_rows
from icereport.curves.swept import SweptCurves
from icereport.errors import ModelError
from icereport.results.feature import Cycle, FeatureResult, Period
from icereport.results.output import Output

_ROWS = 200
_FEWEST_ROWS = 25  # so that each line is the mean of at least five
_END_SHARE = 0.2  # of the rows, for the line at either end
_LEAST_SHARE = 0.05  # of the feature's whole effect; a slow trend bends less than this in a week
_LEAST_REPEATED = 0.5  # the correlation of a cycle with the same a week later
_LEAST_DIFFERENCE = 0.1  # between the two ends, as a share of the cycle's size

_PERIODS: dict[str, tuple[Period, ...]] = {"datetime": ("day", "week"), "date": ("week",)}
_HOURS_A_WEEK = 168
_HOURS_A_STEP: dict[Period, int] = {"day": 1, "week": 24}
_STEPS: dict[Period, int] = {"day": 24, "week": 7}


def with_cycles(
    swept: SweptCurves, by_output: dict[Output, FeatureResult]
) -> dict[Output, FeatureResult]:
    """One feature's result for each output, with any cycles that it has as a date or a time."""
    found = dict(by_output)
    axis = next(iter(found.values())).axis
    for period in _PERIODS.get(axis.kind, ()):
        curves = _two_weeks(swept, axis.name, period)
        if curves is None:
            continue
        for output, feature in found.items():
            now, later = curves[..., swept.bound.outputs[output]]
            cycle = _cycle(now, later, period, feature)
            if cycle is not None:
                found[output] = replace(feature, cycles=(*feature.cycles, cycle))
    return found


def _two_weeks(swept: SweptCurves, name: str, period: Period) -> np.ndarray | None:
    """(2, rows, steps, outputs) some rows' curves through the period, now and a week later."""
    bound = swept.bound
    times = bound.table.frame.get_column(name)
    rows = bound.table.sample(None, bound.settings.seed, shuffled=True)
    rows = rows[times.is_not_null().to_numpy()[rows]][:_ROWS]
    # Times that are all at midnight are dates, and the model has seen no other hour.
    if len(rows) < _FEWEST_ROWS or _step_of(times.gather(rows), period).n_unique() < 2:
        return None
    try:
        curves = np.array([_curves(swept, rows, name, period, weeks) for weeks in (0, 1)])
    except ModelError:
        return None
    return curves if np.isfinite(curves).all() else None


def _cycle(
    now: np.ndarray, later: np.ndarray, period: Period, feature: FeatureResult
) -> Cycle | None:
    """The cycle in (rows, steps) curves, if it is of some size and comes again a week later."""
    # What a whole week changes is trend, and its share in each step is taken out.
    hours = _HOURS_A_STEP[period] * np.arange(_STEPS[period])
    trend = np.outer((later - now).mean(axis=1), hours / _HOURS_A_WEEK)
    now, later = (one - trend - (one - trend).mean(axis=1, keepdims=True) for one in (now, later))
    size = np.sqrt(np.mean(now**2))
    if size <= max(_LEAST_SHARE * feature.scores.importance, feature.noise):
        return None
    if np.mean(now * later) < _LEAST_REPEATED * size**2:
        return None
    return Cycle(period, now.mean(axis=0), _ends(now, size))


def _step_of(times: pl.Series, period: Period) -> pl.Series:
    """Each time's hour, or its weekday from 0 for Monday."""
    steps = times.dt.hour() if period == "day" else times.dt.weekday() - 1
    return steps.cast(pl.Int64)


def _curves(
    swept: SweptCurves, rows: np.ndarray, name: str, period: Period, weeks_later: int
) -> np.ndarray:
    """(rows, steps, outputs) predictions on the report's scale."""
    steps = _STEPS[period]
    frame = swept.bound.table.frame[np.repeat(rows, steps)]
    times = frame.get_column(name)
    moves = np.tile(np.arange(steps), len(rows)) - _step_of(times, period).to_numpy()
    if period == "week":
        moved = _days_later(times, moves + 7 * weeks_later)
    else:
        offsets = pl.Series([f"{hours}h" for hours in moves])
        moved = _days_later(times, np.full(len(times), 7 * weeks_later)).dt.offset_by(offsets)
    raw = predict_rows(swept.bound.sweeper.predictor, frame.with_columns(moved))
    with np.errstate(all="ignore"):
        return swept.scale.apply(raw).reshape(len(rows), steps, -1)


def _days_later(times: pl.Series, days: np.ndarray) -> pl.Series:
    """Move by days of the calendar, which keep the hour when the clocks change."""
    offsets = pl.Series([f"{count}d" for count in days])
    zone = getattr(times.dtype, "time_zone", None)
    if zone is None:
        return times.dt.offset_by(offsets)
    on_the_clock = times.dt.replace_time_zone(None).dt.offset_by(offsets)
    moved = on_the_clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    # Where the clocks skip that hour, the days have 24 hours each.
    return moved.fill_null(times.dt.offset_by(pl.Series([f"{24 * count}h" for count in days])))


def _ends(curves: np.ndarray, size: float) -> np.ndarray | None:
    """(2, steps) the mean curves of the rows at either end of the way that they differ most."""
    differences = curves - curves.mean(axis=0)
    direction = np.linalg.svd(differences, full_matrices=False)[2][0]
    in_order = curves[np.argsort(differences @ direction, kind="stable")]
    count = int(_END_SHARE * len(curves))
    ends = np.array([in_order[:count].mean(axis=0), in_order[-count:].mean(axis=0)])
    if np.std(ends[1] - ends[0]) < _LEAST_DIFFERENCE * size:
        return None
    return ends[np.argsort(-np.ptp(ends, axis=1), kind="stable")]
