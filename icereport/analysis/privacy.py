"""`row_values=False`: an audit without any row's values, and without a way to follow a row across features."""

from dataclasses import replace
from hashlib import sha256
from typing import TypeVar

import numpy as np

from icereport.maths import spread
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.curves import Curves, LevelSummary
from icereport.results.feature import FeatureResult, Group, Scores
from icereport.results.lineup import Lineup
from icereport.results.pairs import Pair

FEWEST_ROWS_SHOWN = 5
AnyCurves = TypeVar("AnyCurves", bound=Curves)


def without_row_values(audit: Audit) -> Audit:
    return replace(audit, columns=(), outputs=tuple(_output(result) for result in audit.outputs))


def blurred(axis: Axis, pool_rows: int) -> Axis:
    """Grid points are observed values: round them to a thousandth of the width, and unname very rare levels."""
    if axis.given:
        return axis
    if axis.nominal:
        counts = axis.shares * pool_rows * (1 - axis.missing_share - axis.left_out_share)
        rare = np.flatnonzero(counts < FEWEST_ROWS_SHOWN - 0.5)
        # Numbered in the order of their names, so that two models' reports number them alike.
        grid, levels = axis.grid.copy(), list(axis.levels)
        for number, index in enumerate(
            sorted(rare, key=lambda index: (counts[index] < 0.5, levels[index]))
        ):
            grid[index] = levels[index] = f"rare level {number + 1}"
        return replace(axis, grid=grid, levels=tuple(levels))
    points = axis.positions
    decimals = -int(np.floor(np.log10((np.ptp(points) or np.abs(points).max() or 1) / 1000)))
    rounded = np.round(points, decimals)
    # Crowded points keep as many more digits as it takes to stay apart.
    while len(ties := np.flatnonzero(np.diff(rounded) <= 0)):
        decimals, crowded = decimals + 1, np.union1d(ties, ties + 1)
        rounded[crowded] = (
            np.round(points[crowded], decimals) if decimals < 300 else points[crowded]
        )
    if axis.grid.dtype.kind in "mM":
        shift = np.round((rounded - points) * 86_400e6).astype("timedelta64[us]")
        return replace(axis, grid=(axis.grid + shift).astype(axis.grid.dtype), positions=rounded)
    return replace(axis, grid=rounded.astype(axis.grid.dtype), positions=rounded)


def _output(result: OutputResult) -> OutputResult:
    return replace(
        result,
        features=tuple(_feature(feature) for feature in result.features),
        response_range=float(f"{result.response_range:.3g}"),
        predictions=None,
        other_predictions=None,
        target=None,
        pairs=tuple(_pair(pair) for pair in result.pairs),
        profiles=(),
        lineups={name: _lineup(lineup) for name, lineup in result.lineups.items()},
    )


def _feature(feature: FeatureResult) -> FeatureResult:
    order = _anonymous_order(feature)
    other = feature.other_scale
    return replace(
        _levelled(feature, order),
        extrapolated=feature.extrapolated[order],
        scores=_scores(feature.scores),
        contrast=_groups(feature.contrast),
        subgroups=_groups(feature.subgroups),
        clusters=_groups(feature.clusters),
        other_scale=None if other is None else _levelled(other, order),
    )


def _anonymous_order(curves: Curves) -> np.ndarray:
    """
    A shuffle of its own for each feature, seeded by the curves' true levels, which are not in the file.
    Weights would identify rows, so curves are repeated in proportion to their weight instead.
    """
    secret = sha256(curves.name.encode() + curves.ice.astype(np.float32).tobytes()).digest()
    rng = np.random.default_rng(int.from_bytes(secret))
    order = rng.permutation(len(curves.rows))
    picks = np.searchsorted(
        np.cumsum(curves.row_shares[order]), (np.arange(len(order)) + 0.5) / len(order)
    )
    return order[np.minimum(picks, len(order) - 1)]


def _levelled(curves: AnyCurves, order: np.ndarray) -> AnyCurves:
    """A row's prediction lies on each of its curves, and would link them. So only shapes are kept."""
    shares, points = curves.axis.shares, len(curves.grid)
    values = curves.with_missing[order].astype(float)
    deciles = np.quantile(values[:, :points], [0.1, 0.9], axis=0)
    values += (curves.pdp @ shares - values[:, :points] @ shares)[:, None]
    return replace(
        curves,
        rows=np.arange(len(order)),
        ice=values[:, :points],
        missing=None if curves.missing is None else values[:, points],
        weights=None,
        summary=LevelSummary(curves.average, curves.dispersion.sd, deciles),
    )


def _scores(scores: Scores) -> Scores:
    """The sizes beyond the grid come from the most extreme row, so one digit of them is kept."""
    return replace(
        scores,
        beyond_move=float(f"{scores.beyond_move:.0e}"),
        beyond_spread=float(f"{scores.beyond_spread:.0e}"),
    )


def _groups(groups: tuple[Group, ...]) -> tuple[Group, ...]:
    return tuple(replace(group, members=None) for group in groups)


def _pair(pair: Pair) -> Pair:
    return replace(pair, counts=np.where(pair.counts >= FEWEST_ROWS_SHOWN, pair.counts, 0))


def _lineup(lineup: Lineup) -> Lineup:
    shapes = np.array([spread.shapes(panel, lineup.axis.shares) for panel in lineup.panels])
    levels = (lineup.panels @ lineup.axis.shares).mean(axis=1)[:, None, None]
    order = np.argsort(shapes[0] @ np.cos(np.arange(shapes.shape[2])), kind="stable")
    plot = "cice" if lineup.plot == "ice" else lineup.plot
    return replace(lineup, panels=(shapes + levels)[:, order], colour=None, plot=plot)
