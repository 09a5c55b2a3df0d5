"""
Estimates the work of an audit before it starts, to warn of a long wait and to pace the bar.

It times a few predictions and one small refit, and throws their results away.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from time import perf_counter
from typing import NamedTuple

import numpy as np
import polars as pl

from icereport.curves.batched import batch_rows, predict_rows
from icereport.curves.bound import BoundModel
from icereport.curves.progress import LONG_SECONDS, announce, roughly, tracking
from icereport.curves.workers import worker_count
from icereport.errors import ModelError
from icereport.stats import pair_screen, two_way
from icereport.stats.evidence.cross_fitting import most_seen_rows
from icereport.stats.evidence.rows import most_tested_rows
from icereport.stats.lineup.plan import FOLDS, lineup_learner
from icereport.stats.lineup.request import wanted_features
from icereport.stats.refitting import CannotRefit, Learner, RefitRunner, learner_and_target

_FEW_ROWS = 8  # so few that the time of a call is nearly all overhead
_TIMED_ROWS = 1000

# Typical figures, for work that is not timed.
_SWEEP_COST = 0.04  # a tree sweep's time for one point, as a share of the time of predicting it
_BINNED_ROW_COST = 0.25  # a binning booster's time for a further row, beside its time for the first
_MEASURED_A_PAIR_SHOWN = 2
_SECONDS_OF_MARKS = 0.01  # for one feature
_SECONDS_A_FEATURE = 0.04  # for its statistics
_SECONDS_A_TESTED_VALUE = 3e-5  # for the verdicts: rows x features
_SECONDS_A_NULL_MODEL = 0.3  # for its additive fits

_REMEDIES = {
    "Curves": "lower `rows` or `grid`",
    "Pairs": "set `pairs` to 0",
    "Refits": "pass held-out rows with `held_out`, or set `refits` to 0",
    "Verdicts": "choose fewer `features`",
    "Lineups": "set `lineups` to 0",
}
_SHARE_WORTH_A_REMEDY = 0.2


class _Predictions(NamedTuple):
    """What one stage asks of the model."""

    on_grids: int = 0  # points of curves, which a tree sweep gives without predicting
    others: int = 0
    calls: int = 0


class _Pace(NamedTuple):
    """How long the model takes to predict."""

    seconds_a_call: float = 0.0
    seconds_a_row: float = 0.0


@contextmanager
def curves_progress(bound: BoundModel) -> Iterator[None]:
    """Show progress for a sweep alone. A slow model's number of predictions is stated first."""
    expected = {"Curves": 1.0}
    notice = None
    if bound.settings.progress is not False and not bound.sweeper.reads_trees:
        predictions = {"Curves": _of_curves(bound)}
        expected = _predicting_seconds(bound, predictions)
        notice = _notice(bound, expected, predictions)
    with tracking(expected, bound.settings):
        announce(notice)
        yield


@contextmanager
def audit_progress(bound: BoundModel) -> Iterator[None]:
    """Show one bar for a whole audit. If it will be long, first say how long, and what helps."""
    if bound.settings.progress is False:
        yield
        return
    predictions = {
        "Curves": _of_curves(bound),
        "Pairs": _of_pairs(bound),
        "Fit": _Predictions(others=bound.table.frame.height, calls=1),
        "Verdicts": _of_verdicts(bound),
    }
    predicting = _predicting_seconds(bound, predictions)
    refitting = _refitting_seconds(bound)
    features = len(bound.catalogue.chosen)
    expected = {
        "Curves": predicting["Curves"],
        "Extrapolation": _SECONDS_OF_MARKS * features,
        "Scores": _SECONDS_A_FEATURE * features * len(bound.outputs),
        "Pairs": predicting["Pairs"],
        "Fit": predicting["Fit"],
        "Refits": refitting["Refits"],
        "Verdicts": predicting["Verdicts"] + _testing_seconds(bound),
        "Lineups": refitting["Lineups"],
    }
    with tracking(expected, bound.settings):
        announce(_notice(bound, expected, predictions))
        yield


def _notice(
    bound: BoundModel, expected: dict[str, float], predictions: dict[str, _Predictions]
) -> str | None:
    """How long the work will take and what shortens it. None if it will be short."""
    total = sum(expected.values())
    if total < LONG_SECONDS:
        return None
    sentences = [f"This will take about {roughly(total)}."]
    if not bound.sweeper.reads_trees:
        count = sum(stage.on_grids + stage.others for stage in predictions.values())
        calls = sum(stage.calls for stage in predictions.values())
        sentences.append(
            f"It asks the model for about {_rounded(count):,} predictions, "
            f"in {_rounded(calls):,} calls."
        )
    longest_first = sorted(expected.keys() & _REMEDIES.keys(), key=lambda stage: -expected[stage])
    remedies = [
        _REMEDIES[stage]
        for stage in longest_first
        if stage == longest_first[0] or expected[stage] >= _SHARE_WORTH_A_REMEDY * total
    ]
    sentences.append(f"To shorten it, {'; or '.join(remedies)}.")
    return " ".join(sentences)


def _of_curves(bound: BoundModel) -> _Predictions:
    features = bound.catalogue.features
    points = [features[name].grid_values.height for name in bound.catalogue.chosen]
    return _of_sweep(bound, len(bound.sample), points)


def _of_pairs(bound: BoundModel) -> _Predictions:
    """The most that is usual. A model with no interactions has no pairs to screen."""
    wanted = bound.settings.pairs
    features = len(bound.catalogue.features)
    tables = 0
    if not isinstance(wanted, int):
        measured = len(wanted)
    else:
        screened = min(math.comb(features, 2), pair_screen.MOST_PAIRS)
        measured = min(_MEASURED_A_PAIR_SHOWN * wanted, screened)
        if measured:
            tables = screened + features + 1
    points = np.mean(_thinned_points(bound))
    rows = min(two_way.BACKGROUND_ROWS, len(bound.sample))
    screen_rows = tables * min(pair_screen.MOST_ROWS, len(bound.sample))
    screen_calls = math.ceil(screen_rows * bound.table.frame.width / pair_screen.CELLS_A_CALL)
    return _Predictions(int(measured * rows * points**2), screen_rows, 2 * measured + screen_calls)


def _of_verdicts(bound: BoundModel) -> _Predictions:
    """Only with held-out rows is it the model itself that draws the curves to test."""
    if bound.table.target is None or not bound.settings.held_out:
        return _Predictions()
    return _of_sweep(bound, _tested_rows(bound), _thinned_points(bound))


def _of_sweep(bound: BoundModel, rows: int, points: list[int]) -> _Predictions:
    batch = batch_rows(bound.table.frame)
    calls = sum(math.ceil(rows * count / batch) for count in points)
    return _Predictions(on_grids=rows * sum(points), calls=calls)


def _thinned_points(bound: BoundModel) -> list[int]:
    features = [bound.catalogue.features[name] for name in bound.catalogue.chosen]
    return [two_way.thinned_feature(feature).grid_values.height for feature in features] or [0]


def _tested_rows(bound: BoundModel) -> int:
    features = max(1, len(bound.catalogue.chosen))
    return min(bound.table.frame.height, most_tested_rows(bound, features))


def _testing_seconds(bound: BoundModel) -> float:
    settings = bound.settings
    if bound.table.target is None or not (settings.held_out or settings.refits):
        return 0.0
    values = _tested_rows(bound) * len(bound.catalogue.chosen) * len(bound.outputs)
    return _SECONDS_A_TESTED_VALUE * values


def _predicting_seconds(
    bound: BoundModel, predictions: dict[str, _Predictions]
) -> dict[str, float]:
    """Time one call. If that suggests long work, two more tell overhead from time a row."""

    def at(pace: _Pace) -> dict[str, float]:
        return {label: _seconds(bound, stage, pace) for label, stage in predictions.items()}

    rows = bound.table.frame[bound.sample[:_TIMED_ROWS]]
    expected = at(_Pace(seconds_a_row=_seconds_to_predict(bound, rows) / rows.height))
    if sum(expected.values()) < LONG_SECONDS / 2:
        return expected
    # A short table is repeated, or its time would be lost in the overhead.
    rows = pl.concat([rows] * (_TIMED_ROWS // rows.height))
    overhead = _seconds_to_predict(bound, rows.head(_FEW_ROWS))
    for_the_rest = max(0.0, _seconds_to_predict(bound, rows) - overhead)
    return at(_Pace(overhead, for_the_rest / (rows.height - _FEW_ROWS)))


def _seconds_to_predict(bound: BoundModel, rows: pl.DataFrame) -> float:
    started = perf_counter()
    with suppress(ModelError):  # an estimate must not be what ends an audit
        predict_rows(bound.sweeper.predictor, rows)
    return perf_counter() - started


def _seconds(bound: BoundModel, stage: _Predictions, pace: _Pace) -> float:
    on_grids = float(stage.on_grids)
    if bound.sweeper.reads_trees:
        on_grids *= _SWEEP_COST
    seconds = stage.calls * pace.seconds_a_call + (on_grids + stage.others) * pace.seconds_a_row
    return seconds / bound.sweeper.workers


def _refitting_seconds(bound: BoundModel) -> dict[str, float]:
    """One of a lineup's refits is timed, and the other refits are scaled from it."""
    settings = bound.settings
    seconds = {"Refits": 0.0, "Lineups": 0.0}
    lineups = len(wanted_features(bound, bound.catalogue.chosen))
    has_refits = bound.table.target is not None and settings.refits and not settings.held_out
    if not lineups and not has_refits:
        return seconds
    with suppress(CannotRefit):
        learner, candidates = lineup_learner(bound)
        rows = candidates.shuffled[: candidates.count]
        one_refit = _seconds_to_refit(bound, learner, rows, candidates.target.values[rows])
        # Each refit is also swept, which takes about half as long again.
        refits = 1.5 * (settings.lineup_panels + FOLDS)
        seconds["Lineups"] = lineups * (refits * one_refit + _SECONDS_A_NULL_MODEL)
        if has_refits and learner.stand_in_reason is None:
            seconds["Refits"] = one_refit * _relative_size_of_refits(bound, learner, len(rows))
    workers = worker_count(settings)
    return {label: total / workers for label, total in seconds.items()}


def _seconds_to_refit(
    bound: BoundModel, learner: Learner, rows: np.ndarray, y: np.ndarray
) -> float:
    """Zero if the refit fails. It runs where refits do, so a crash in a worker ends nothing."""
    work = partial(_timed_fit, learner, learner.readable(bound.table.frame[rows]), y)
    answers = RefitRunner(bound.settings, "lineup_rows").run([("timed", work)])
    return sum(answers.get("timed", []))


def _timed_fit(learner: Learner, rows: pl.DataFrame, y: np.ndarray) -> float:
    started = perf_counter()
    learner.fit(rows, y, None)
    return perf_counter() - started


def _relative_size_of_refits(bound: BoundModel, timed: Learner, timed_rows: int) -> float:
    """The work of all the verdicts' refits, as a multiple of the refit that was timed."""
    folds = bound.settings.refits
    table_rows = bound.table.frame.height
    rows = min(most_seen_rows(bound), table_rows * (folds - 1) // folds)
    learner, _ = learner_and_target(bound, rows, "refit", folds)
    count = max(2, math.ceil(folds * _tested_rows(bound) / table_rows))
    more_rows = rows / timed_rows - 1
    if learner.bins_values:
        more_rows *= _BINNED_ROW_COST
    return count * (1 + more_rows) * max(learner.trees, 1) / max(timed.trees, 1)


def _rounded(count: int) -> int:
    """To two significant digits."""
    return int(float(f"{count:.2g}"))
