"""
Finds a feature whose values lie outside those that the model was fitted on, as in other units.

Few models keep their training rows, so each kind is asked in the way that it can answer:

- Trees and splines are flat past their last split. They are flat over all the rows, and vary
  somewhere else.
- A scaler keeps each column's centre and spread.
- A linear model or a network runs off to absurd predictions, and fits again if the column shrinks.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from icereport.curves.batched import predict_rows
from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.curves.grids import values_like
from icereport.curves.swept import SweptCurves
from icereport.errors import ModelError
from icereport.models.scalers import fitted_spreads
from icereport.results.alarms import Alarm
from icereport.stats.target import Predictions

_FEWEST_ROWS = 50
_FEWEST_VALUES = 10
_TAIL = 0.01

_TRIAL_ROWS = 50
_MOST_MOVING_SHARE = 0.25  # of the steps of a curve that counts as flat
_FEWEST_STEPS_OUTSIDE = 8
_STEPS_OUTSIDE_A_STEP_INSIDE = 4
_LADDER = np.logspace(-2, 7, 19)  # distances from the rows' values, in multiples of their range
_CLOSER_LOOK = 60  # points

_FAR_SDS = 6  # from the fitted centre, for half of the rows
_NARROWEST_RANGE = 1 / 10  # of the rows, in fitted SDs

_REPAIR_ROWS = 500
_MOST_REPAIRED = 50  # features
_DIVISORS = (1e2, 1e3, 1e6)
_ABSURD_ERROR = 4  # the median row's, in multiples of a constant's mean squared error
_CERTAIN = 1e-4  # a probability this close to 0 or 1

_REMEDY = "Check its units, and that the table is prepared as it was for the fit."


def range_alarms(swept: SweptCurves, predictions: Predictions) -> list[Alarm]:
    """An alarm for each such feature, in the table's order."""
    bound = swept.bound
    features = {
        name: feature
        for name, feature in bound.catalogue.features.items()
        if name in swept.raw and _is_a_quantity(feature)
    }
    # The later trials know less, so the first to speak of a feature stands.
    found = dict(_off_the_scaler(bound, features))
    found = dict(_past_every_split(swept, features)) | found
    if not found:
        found = dict(_mended_by_shrinking(bound, features, predictions))
    opening = "The values of {} lie outside those that the model was fitted on"
    return [
        Alarm("range", f"{opening.format(name)}: {found[name]}. {_REMEDY}", name)
        for name in features
        if name in found
    ]


def _is_a_quantity(feature: Feature) -> bool:
    """Times are left out: to lie after those of the fit is their usual state."""
    if feature.axis.kind not in ("number", "integer"):
        return False
    values = _values_of(feature)
    return len(values) >= _FEWEST_ROWS and len(np.unique(values)) >= _FEWEST_VALUES


def _values_of(feature: Feature) -> np.ndarray:
    return feature.positions[np.isfinite(feature.positions)]


def _how_far(fitted: float, values: np.ndarray) -> str:
    """How a typical fitted value compares with the rows', in a way that quotes neither."""
    typical = np.median(values[values != 0])
    side = "lower" if fitted < typical else "higher"
    if fitted * typical <= 0 or 1 / 5 < fitted / typical < 5:
        return side
    power = round(abs(np.log10(fitted / typical)))
    return f"roughly {10**power:,} times {'smaller' if fitted / typical < 1 else 'larger'}"


def _off_the_scaler(bound: BoundModel, features: dict[str, Feature]) -> Iterator[tuple[str, str]]:
    for name, (centre, sd) in fitted_spreads(bound.model, bound.table).items():
        if name not in features:
            continue
        values = _values_of(features[name])
        span = np.ptp(values)
        is_far = np.median(np.abs(values - centre)) > _FAR_SDS * sd
        if is_far or span < _NARROWEST_RANGE * sd:
            yield name, f"its scaler saw values that were {_how_far(centre, values)}"


def _past_every_split(
    swept: SweptCurves, features: dict[str, Feature]
) -> Iterator[tuple[str, str]]:
    bound = swept.bound
    _, counts = np.unique(bound.raw_predictions, axis=0, return_counts=True)
    if counts.max() > len(bound.raw_predictions) / 2:
        return  # the model is stuck at one answer, so every curve is flat
    steps_inside = {}
    for name, feature in features.items():
        moves = _moves(bound, swept.raw[name][:, : len(feature.axis.grid)])
        if moves.sum() <= max(_MOST_MOVING_SHARE * len(moves), 1):
            steps_inside[name] = int(moves.sum())

    ladders = {name: _ladder(_values_of(features[name])) for name in steps_inside}
    for name, moves in _moves_along(bound, ladders):
        ladder = ladders[name]
        values = _values_of(features[name])
        # A model that still moves at a ladder's end extrapolates, and shows no fitted range.
        if not moves.any() or moves[0] or moves[-1]:
            continue
        low, high = _inner_range(values)
        below = np.flatnonzero(moves & (ladder[1:] <= low))
        above = np.flatnonzero(moves & (ladder[:-1] >= high))
        busy, quiet = sorted([below, above], key=len, reverse=True)
        if len(quiet) > 1 or not len(busy):  # it responds on both sides, so the rows lie within
            continue
        closer = {name: _between(ladder[busy[0]], ladder[busy[-1] + 1], ladder)}
        needed = _STEPS_OUTSIDE_A_STEP_INSIDE * (steps_inside[name] + len(quiet))
        for _, steps in _moves_along(bound, closer):
            if steps.sum() < max(needed, _FEWEST_STEPS_OUTSIDE):
                continue
            far = _how_far(np.median(closer[name][1:][steps]), values)
            # Rows from one end of the fitted range, such as large accounts, still meet a few steps.
            if far not in ("lower", "higher") or steps_inside[name] <= 1:
                yield name, f"it hardly responds to them, but does to values that are {far}"


def _inner_range(values: np.ndarray) -> tuple[float, float]:
    """Zero is the same in any unit, so it is left out."""
    low, high = np.quantile(values[values != 0], [_TAIL, 1 - _TAIL])
    return low, high


def _ladder(values: np.ndarray) -> np.ndarray:
    """Rising points on either side of the values, ever further away and ever closer to zero."""
    low, high = _inner_range(values)
    distances = (high - low) * _LADDER
    towards_zero = np.clip(0, low, high) / (_LADDER / _LADDER[0])
    return np.unique([*(low - distances), low, *towards_zero, high, *(high + distances)])


def _between(start: float, end: float, ladder: np.ndarray) -> np.ndarray:
    """Points that divide each of the ladder's rungs between `start` and `end` equally."""
    rungs = ladder[(ladder >= start) & (ladder <= end)]
    return np.interp(np.linspace(0, len(rungs) - 1, _CLOSER_LOOK), range(len(rungs)), rungs)


def _moves_along(
    bound: BoundModel, points: dict[str, np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    """For each feature that the model can predict at its `points`, `_moves` between them."""
    frame = bound.table.frame
    rows = frame[bound.table.sample(_TRIAL_ROWS, bound.settings.seed)]
    grids = [
        values_like(frame.get_column(name), at.tolist()).to_frame() for name, at in points.items()
    ]
    for name, raw in zip(points, bound.sweeper.aside().sweep(rows, grids), strict=True):
        if not isinstance(raw, ModelError) and np.isfinite(raw).all():
            yield name, _moves(bound, raw)


def _moves(bound: BoundModel, raw: np.ndarray) -> np.ndarray:
    """(points - 1) whether any row's prediction changes by more than rounding at each step."""
    rounding = bound.scale.noise(bound.raw_predictions[:, 0])
    return np.abs(np.diff(raw, axis=1)).max(axis=(0, 2), initial=0) > rounding


def _mended_by_shrinking(
    bound: BoundModel, features: dict[str, Feature], predictions: Predictions
) -> Iterator[tuple[str, str]]:
    if predictions.observed is None or predictions.offset is not None:
        return
    rows = bound.table.sample(_REPAIR_ROWS, bound.settings.seed)
    rows = rows[np.isfinite(predictions.observed[rows]).all(axis=1)]
    if len(rows) < _FEWEST_ROWS:
        return
    observed = predictions.observed[rows] / predictions.exposures[rows, None]
    frame = bound.table.frame[rows]

    def errors_of(responses: np.ndarray) -> np.ndarray:
        return np.nan_to_num(np.sum((observed - responses) ** 2, axis=1), nan=np.inf)

    def errors_with(column: pl.Series) -> np.ndarray:
        try:
            raw = predict_rows(bound.sweeper.predictor, frame.with_columns(column))
        except ModelError:
            return np.full(len(rows), np.inf)
        return errors_of(bound.scale.kind.to_scale(raw, "response", bound.scale.floor))

    with np.errstate(all="ignore"):
        responses = predictions.responses[rows]
        errors = errors_of(responses)
        constant = errors_of(observed.mean(axis=0))
        is_absurd = np.median(errors) > _ABSURD_ERROR * constant.mean()
        if bound.scale.kind.is_class:
            doubts = np.abs(np.minimum(responses, 1 - responses)).max(axis=1)
            is_absurd = np.median(doubts) < _CERTAIN and errors.mean() > constant.mean()
        if not is_absurd:
            return
        repairs = {}
        for name in list(features)[:_MOST_REPAIRED]:
            for divisor in _DIVISORS:
                column = frame.get_column(name).cast(pl.Float64) / divisor
                repairs[name, divisor] = errors_with(column).mean()
    if repairs and min(repairs.values()) < constant.mean():
        name, divisor = min(repairs, key=repairs.__getitem__)
        yield (
            name,
            f"its predictions are absurd, and fit once these values are divided by {divisor:,.0f}",
        )
