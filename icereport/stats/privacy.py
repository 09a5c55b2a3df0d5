"""
Makes an audit private (`row_values=False`): it holds no row's values, and no way to follow a row.

There are two steps. `prepare_private_audit` comes before the sweep, so that no sentence is worded
from an exact value. `without_row_values` is one pass over the finished audit.
"""

import re
from dataclasses import replace
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature, column_feature
from icereport.curves.grids import positions_of
from icereport.data.levels import codes_of
from icereport.maths import spread
from icereport.maths.grids import spread_out
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.curves import Curves, LevelSummary
from icereport.results.feature import FeatureResult, Group, Scores
from icereport.results.lineup import Lineup
from icereport.results.pairs import Pair

FEWEST_ROWS_SHOWN = 5

_REACH = 0.02  # of the width: how far a number may move
# A number quotes a value if it is this close to it, as a share of its size.
_SINGLE_PRECISION = 1e-7
_DOUBLE_PRECISION = 1e-14

_MICROSECONDS_A_DAY = 86_400e6
_MOST_ROWS_PASSED_OVER = 0.25  # the share of rows by which a grid's widest gap may grow
_EVEN_STEPS = 15

_WITHHELD = "(rare value)"
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_SHORTEST_BARE_WORD = 3  # a shorter level, unless quoted, cannot be told from the words round it
_MOST_DIGITS_OF_COUNT = 2  # likewise, so short a number is as likely to be a count

AnyCurves = TypeVar("AnyCurves", bound=Curves)


def prepare_private_audit(bound: BoundModel) -> tuple[BoundModel, dict[str, Feature]]:
    """
    Take rare values off the grids, which are observed values, and leave out the rows of interest.

    Also returns the features with the exact values that they are swept at, which are not published.
    """
    table = bound.table
    if bound.settings.profiles is not None:
        table = table.with_note(
            "The rows of interest are left out, because this report holds no row values."
        )
    exact = {}
    published = {}
    for name, feature in bound.catalogue.features.items():
        exact[name], axis = _private_grid(bound, feature)
        published[name] = replace(exact[name], axis=axis)
    prepared = replace(
        bound,
        table=table,
        catalogue=replace(bound.catalogue, features=published),
        settings=replace(bound.settings, profiles=None),
    )
    return prepared, exact


def without_row_values(audit: Audit, bound: BoundModel, marks: dict[str, np.ndarray]) -> Audit:
    """
    The audit with all that describes single rows taken out.

    `marks` are the extrapolation marks before each row's own value was unmarked. They replace the
    audit's, in which a lone unmarked point would give that value away.
    """
    outputs = tuple(_private_output(result, marks) for result in audit.outputs)
    # Where a curve's gap starts would give away that row's other values.
    private = replace(
        audit,
        columns=(),
        outputs=outputs,
        skipped=audit.not_judged,
        gaps={},
        wild_rows=(),
        segments=tuple(replace(segment, codes=None) for segment in audit.segments),
    )
    return _without_rare_text(private, bound)


class RareValues:
    """
    The values of a column of numbers or times that fewer than five rows share.

    All numbers are positions on the column's axis, and `width` is the extent of that axis.
    """

    def __init__(self, column: pl.Series, width: float) -> None:
        values = positions_of(column)
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        self._rare = distinct[counts < FEWEST_ROWS_SHOWN]
        self._lowest = distinct[0]
        self._highest = distinct[-1]
        self._width = width
        self._precision = _SINGLE_PRECISION if column.dtype == pl.Float32 else _DOUBLE_PRECISION
        self._resolution = 0.0  # the smallest step that the column's values take
        if (distinct == np.round(distinct)).all():
            self._resolution = 1.0
        elif isinstance(column.dtype, pl.Decimal):
            self._resolution = 10.0**-column.dtype.scale

    def are_quoted_by(self, numbers: np.ndarray) -> np.ndarray:
        """For each of `numbers`, whether it is one of the rare values, or rounds to one."""
        slack = np.maximum(self._precision * np.abs(numbers), self._resolution / 2)
        first = np.searchsorted(self._rare, numbers - slack, side="left")
        last = np.searchsorted(self._rare, numbers + slack, side="right")
        return last > first

    def stand_in(self, number: float) -> float | None:
        """
        The roundest number nearby that no row has, or that many share. None if there is none.

        It stays within the column's range, outside which a model may not work.
        """
        reach = max(_REACH * self._width, self._resolution)
        low = max(number - reach, self._lowest)
        high = min(number + reach, self._highest)
        power = 10.0 ** np.floor(np.log10(self._width / 100))
        for step in (5 * power, power, power / 2, power / 10):
            candidates = self._multiples(step, low, high)
            candidates = candidates[~self.are_quoted_by(candidates)]
            if len(candidates):
                return float(candidates[np.abs(candidates - number).argmin()])
        return None

    def even_steps(self, low: float, high: float, count: int) -> np.ndarray:
        """About `count` round numbers in a range, or more. They depend on no row inside it."""
        widest = (high - low) / max(count, 2)
        power = 10.0 ** np.floor(np.log10(widest))
        step = max(factor * power for factor in (1, 2, 5) if factor * power <= widest * 1.001)
        return self._multiples(step, low, high)

    def _multiples(self, step: float, low: float, high: float) -> np.ndarray:
        step = max(step, self._resolution)
        multiples = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
        # The product has rounding error in its last digits: 3 x 0.1 is not 0.3.
        return np.array([float(f"{multiple:.15g}") for multiple in multiples])


def _private_grid(bound: BoundModel, feature: Feature) -> tuple[Feature, Axis]:
    """
    The feature as it is to be swept, and the axis to publish for it.

    Usually the two differ only by rounding. If even a rounded point is some row's rare value, as
    with integers, the point moves, and the model is asked about the new one.
    """
    axis = feature.axis
    if axis.given:
        return feature, replace(axis, private=True)
    if axis.nominal:
        return feature, replace(_with_rare_levels_unnamed(feature), private=True)

    column = bound.table.frame.get_column(feature.name)
    width = float(np.ptp(axis.positions) or np.abs(axis.positions).max() or 1)
    rare = RareValues(column, width)
    rounded = _rounded_apart(axis.positions, width)
    if not rare.are_quoted_by(rounded).any():
        return feature, replace(_relabelled(axis, rounded), private=True)

    values = _values_at(_off_rare_values(rounded, rare, feature.positions), column, axis)
    moved = column_feature(bound.table, feature.name, values, bound.settings)
    moved = replace(moved, axis=replace(moved.axis, given=False))
    return moved, replace(moved.axis, private=True)


def private_cuts(cuts: np.ndarray, column: pl.Series) -> np.ndarray:
    """Rising positions at which to cut a column into bands, moved off its rare values."""
    values = positions_of(column)
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite, [0.01, 0.99], method="nearest")
    rare = RareValues(column, float(high - low or np.ptp(finite)))
    moved = [rare.stand_in(cut) if rare.are_quoted_by(cut) else cut for cut in cuts]
    if None in moved:  # nearly every possible value is some row's
        return rare.even_steps(finite.min(), finite.max(), len(cuts))
    return np.unique(np.array(moved, dtype=float))


def _with_rare_levels_unnamed(feature: Feature) -> Axis:
    axis = feature.axis
    on_axis = feature.positions[feature.positions >= 0]
    counts = np.bincount(on_axis.astype(int), minlength=len(axis.grid))
    rare = np.flatnonzero(counts < FEWEST_ROWS_SHOWN)
    # Numbered in the order of their names, so that two models' reports number them alike.
    # Levels that no row has come last.
    in_order = sorted(rare, key=lambda index: (counts[index] == 0, axis.levels[index]))
    grid = axis.grid.copy()
    levels = list(axis.levels)
    for number, index in enumerate(in_order, start=1):
        levels[index] = f"rare level {number}"
        grid[index] = levels[index]
    return replace(axis, grid=grid, levels=tuple(levels))


def _rounded_apart(points: np.ndarray, width: float) -> np.ndarray:
    """Round to a thousandth of the width. Close points keep enough digits to stay apart."""
    decimals = -int(np.floor(np.log10(width / 1000)))
    rounded = np.round(points, decimals)
    while (np.diff(rounded) <= 0).any():
        ties = np.flatnonzero(np.diff(rounded) <= 0)
        close = np.union1d(ties, ties + 1)
        decimals += 1
        if decimals < 300:
            rounded[close] = np.round(points[close], decimals)
        else:  # rounding would overflow
            rounded[close] = points[close]
    return rounded


def _relabelled(axis: Axis, positions: np.ndarray) -> Axis:
    if axis.grid.dtype.kind in "mM":  # dates and durations, whose positions are in days
        shift = np.round((positions - axis.positions) * _MICROSECONDS_A_DAY)
        grid = axis.grid + shift.astype("timedelta64[us]")
    else:
        grid = positions
    return replace(axis, grid=grid.astype(axis.grid.dtype), positions=positions)


def _off_rare_values(points: np.ndarray, rare: RareValues, values: np.ndarray) -> np.ndarray:
    """The points, with each that is a rare value moved or, failing that, dropped."""
    if len(points) == 1:
        return np.array([float(f"{points[0]:.0e}")])
    is_rare = rare.are_quoted_by(points)
    stand_ins = [rare.stand_in(point) for point in points[is_rare]]
    kept = np.union1d(points[~is_rare], [point for point in stand_ins if point is not None])
    loss = _passed_over(kept, values) - _passed_over(points, values)
    if len(kept) >= 2 and loss <= _MOST_ROWS_PASSED_OVER:
        return kept
    # Nearly every possible value is some row's, as with one row a day. Then that is no secret.
    steps = rare.even_steps(points[0], points[-1], min(len(points) - 1, _EVEN_STEPS))
    return steps[spread_out(len(steps), len(points))]


def _passed_over(points: np.ndarray, values: np.ndarray) -> float:
    """The largest share of the rows that lies between two neighbouring points, or past an end."""
    present = values[~np.isnan(values)]
    between = present[~np.isin(present, points)]
    return float(np.bincount(np.searchsorted(points, between), minlength=1).max() / len(present))


def _values_at(positions: np.ndarray, column: pl.Series, axis: Axis) -> list[Any]:
    """Positions as the numbers, times or durations that they stand for."""
    if column.dtype.is_numeric():
        return list(positions)
    microseconds = pl.Series(np.round(positions * _MICROSECONDS_A_DAY).astype(np.int64))
    if axis.kind == "duration":
        return microseconds.cast(pl.Duration("us")).to_list()
    times = microseconds.cast(pl.Datetime("us"))
    times = times.dt.replace_time_zone(axis.zone, ambiguous="earliest", non_existent="null")
    return times.drop_nulls().to_list()


def _without_rare_text(audit: Audit, bound: BoundModel) -> Audit:
    """The audit, with no rare level or number in any text that it took from elsewhere."""
    words = _rare_levels(bound) + _rare_one_hot_columns(bound)

    def quoted(text: str) -> str:
        for word in words:
            if word in text:
                text = text.replace(repr(word), _WITHHELD)
        return text

    def message(text: str) -> str:
        return _without_rare_numbers(_without_bare_words(quoted(text), words), bound)

    about = audit.about
    hidden_columns = set(words) - set(about.feature_names)
    about = replace(
        about,
        parameters={name: quoted(text) for name, text in about.parameters.items()},
        column_hashes={
            name: digest
            for name, digest in about.column_hashes.items()
            if name not in hidden_columns
        },
    )
    testing = audit.testing
    if testing is not None and testing.untested_reason is not None:
        testing = replace(testing, untested_reason=message(testing.untested_reason))
    return replace(
        audit,
        about=about,
        testing=testing,
        notes=tuple(map(quoted, audit.notes)),
        remarks=tuple(map(quoted, audit.remarks)),
        skipped={name: message(text) for name, text in audit.skipped.items()},
        lineup_failures={name: message(text) for name, text in audit.lineup_failures.items()},
    )


def _rare_levels(bound: BoundModel) -> list[str]:
    table = bound.table
    found = []
    for column in table.frame:
        levels = table.layout.levels.get(column.name)
        if levels is not None and not levels.opaque:
            codes = codes_of(column)
            counts = np.bincount(codes[codes >= 0], minlength=len(levels.labels))
            found += [levels.labels[code] for code in np.flatnonzero(counts < FEWEST_ROWS_SHOWN)]
    return found


def _rare_one_hot_columns(bound: BoundModel) -> list[str]:
    """A one-hot column's name holds its level."""
    found = []
    for feature in bound.catalogue.features.values():
        if feature.grid_values.width > 1:
            for name in feature.grid_values.columns:
                counts = bound.table.frame.get_column(name).drop_nulls().unique_counts()
                if len(counts) == 1 or (counts < FEWEST_ROWS_SHOWN).any():
                    found.append(name)
    return found


def _without_bare_words(text: str, words: list[str]) -> str:
    for word in words:
        if len(word) >= _SHORTEST_BARE_WORD and word in text:
            text = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", _WITHHELD, text)
    return text


def _without_rare_numbers(text: str, bound: BoundModel) -> str:
    columns = [column for column in bound.table.frame if column.dtype.is_numeric()]

    def unless_rare(found: re.Match[str]) -> str:
        if len(found[0]) <= _MOST_DIGITS_OF_COUNT:
            return found[0]
        for column in columns:
            is_same = np.isclose(column.cast(pl.Float64), float(found[0]), rtol=1e-6, atol=0)
            if 0 < is_same.sum() < FEWEST_ROWS_SHOWN:
                return _WITHHELD
        return found[0]

    return _NUMBER.sub(unless_rare, text)


def _private_output(result: OutputResult, marks: dict[str, np.ndarray]) -> OutputResult:
    return replace(
        result,
        features=tuple(_private_feature(one, marks[one.name]) for one in result.features),
        response_range=float(f"{result.response_range:.3g}"),
        with_gaps=(),
        predictions=None,
        other_predictions=None,
        target=None,
        pairs=tuple(_without_small_counts(pair) for pair in result.pairs),
        lineups={name: _private_lineup(lineup) for name, lineup in result.lineups.items()},
    )


def _private_feature(feature: FeatureResult, marks: np.ndarray) -> FeatureResult:
    order = _anonymous_order(feature)
    other_scale = None
    if feature.other_scale is not None:
        other_scale = _shapes_only(feature.other_scale, order)
    return replace(
        _shapes_only(feature, order),
        extrapolated=marks[order],
        scores=_with_rough_extremes(feature.scores),
        contrast=_without_members(feature.contrast),
        subgroups=_without_members(feature.subgroups),
        clusters=_without_members(feature.clusters),
        other_scale=other_scale,
    )


def _anonymous_order(curves: Curves) -> np.ndarray:
    """
    (n) a shuffle of the rows that differs for each feature, and that a reader cannot repeat.

    Its seed comes from the curves' true heights, which are not in the file. Weights would identify
    rows, so curves are repeated in proportion to their weight instead.
    """
    secret = sha256(curves.name.encode() + curves.ice.astype(np.float32).tobytes()).digest()
    count = len(curves.rows)
    order = np.random.default_rng(int.from_bytes(secret)).permutation(count)
    even_steps = (np.arange(count) + 0.5) / count
    picks = np.searchsorted(np.cumsum(curves.row_shares[order]), even_steps)
    return order[np.minimum(picks, count - 1)]


def _shapes_only(curves: AnyCurves, order: np.ndarray) -> AnyCurves:
    """Move every curve to the average height. A row's prediction would link its curves."""
    shares = curves.axis.shares
    points = len(curves.grid)
    values = curves.with_missing[order].astype(float)
    deciles = np.quantile(values[:, :points], [0.1, 0.9], axis=0)
    values += (curves.pdp @ shares - values[:, :points] @ shares)[:, None]
    missing = None
    if curves.missing is not None:
        missing = values[:, points]
    return replace(
        curves,
        rows=np.arange(len(order)),
        ice=values[:, :points],
        missing=missing,
        weights=None,
        summary=LevelSummary(curves.average, curves.dispersion.sd, deciles),
    )


def _with_rough_extremes(scores: Scores) -> Scores:
    """The sizes off the grid come from the most extreme row, so one digit of them is kept."""
    return replace(
        scores,
        beyond_move=float(f"{scores.beyond_move:.0e}"),
        beyond_spread=float(f"{scores.beyond_spread:.0e}"),
        wild_spread=float(f"{scores.wild_spread:.0e}"),
    )


def _without_members(groups: tuple[Group, ...]) -> tuple[Group, ...]:
    return tuple(replace(group, members=None) for group in groups)


def _without_small_counts(pair: Pair) -> Pair:
    return replace(pair, counts=np.where(pair.counts >= FEWEST_ROWS_SHOWN, pair.counts, 0))


def _private_lineup(lineup: Lineup) -> Lineup:
    """Panels keep their curves' shapes, at each panel's average height."""
    shares = lineup.axis.shares
    shapes = np.array([spread.shapes(panel, shares) for panel in lineup.panels])
    heights = (lineup.panels @ shares).mean(axis=1)[:, None, None]
    # Sorting by an arbitrary function of the shapes loses the order of the rows.
    order = np.argsort(shapes[0] @ np.cos(np.arange(shapes.shape[2])), kind="stable")
    plot = lineup.plot
    if plot == "ice":
        plot = "cice"  # with no heights, only centred curves can be drawn
    return replace(lineup, panels=(shapes + heights)[:, order], colour=None, plot=plot)
