"""
Makes an audit private (`row_values=False`): it holds no row's values, and no way to follow a row.

There are two steps. `prepare_private_audit` comes before the sweep, so that no sentence is worded
from an exact value. `without_row_values` is one pass over the finished audit.
"""

from dataclasses import replace
from hashlib import sha256
from typing import TypeVar

import numpy as np

from icereport.engine.bound import BoundModel
from icereport.maths import spread
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.curves import Curves, LevelSummary
from icereport.results.feature import FeatureResult, Group, Scores
from icereport.results.lineup import Lineup
from icereport.results.pairs import Pair

FEWEST_ROWS_SHOWN = 5
_MICROSECONDS_A_DAY = 86_400e6

AnyCurves = TypeVar("AnyCurves", bound=Curves)


def prepare_private_audit(bound: BoundModel) -> BoundModel:
    """Blur the grids' labels, which are observed values, and leave out the rows of interest."""
    table = bound.table
    if bound.settings.profiles is not None:
        table = table.with_note(
            "The rows of interest are left out, because this report holds no row values."
        )
    features = {
        name: replace(feature, axis=_blurred(feature.axis, table.frame.height))
        for name, feature in bound.catalogue.features.items()
    }
    return replace(
        bound,
        table=table,
        catalogue=replace(bound.catalogue, features=features),
        settings=replace(bound.settings, profiles=None),
    )


def without_row_values(audit: Audit, marks: dict[str, np.ndarray]) -> Audit:
    """
    The audit with all that describes single rows taken out.

    `marks` are the extrapolation marks before each row's own value was unmarked. They replace the
    audit's, in which a lone unmarked point would give that value away.
    """
    outputs = tuple(_private_output(result, marks) for result in audit.outputs)
    # Where a curve's gap starts would give away that row's other values.
    return replace(
        audit,
        columns=(),
        outputs=outputs,
        skipped=audit.not_judged,
        gaps={},
        wild_rows=(),
        segments=tuple(replace(segment, codes=None) for segment in audit.segments),
    )


def _blurred(axis: Axis, table_rows: int) -> Axis:
    if axis.given:
        return axis
    if axis.nominal:
        return _with_rare_levels_unnamed(axis, table_rows)
    rounded = _rounded_apart(axis.positions)
    if axis.grid.dtype.kind in "mM":  # dates and durations, whose positions are in days
        shift = np.round((rounded - axis.positions) * _MICROSECONDS_A_DAY)
        grid = axis.grid + shift.astype("timedelta64[us]")
    else:
        grid = rounded
    return replace(axis, grid=grid.astype(axis.grid.dtype), positions=rounded)


def _with_rare_levels_unnamed(axis: Axis, table_rows: int) -> Axis:
    counts = axis.shares * table_rows * (1 - axis.missing_share - axis.left_out_share)
    rare = np.flatnonzero(counts < FEWEST_ROWS_SHOWN - 0.5)
    # Numbered in the order of their names, so that two models' reports number them alike.
    # Levels that no row has come last.
    in_order = sorted(rare, key=lambda index: (counts[index] < 0.5, axis.levels[index]))
    grid = axis.grid.copy()
    levels = list(axis.levels)
    for number, index in enumerate(in_order, start=1):
        levels[index] = f"rare level {number}"
        grid[index] = levels[index]
    return replace(axis, grid=grid, levels=tuple(levels))


def _rounded_apart(points: np.ndarray) -> np.ndarray:
    """Round to a thousandth of the width. Close points keep enough digits to stay apart."""
    width = np.ptp(points) or np.abs(points).max() or 1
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
