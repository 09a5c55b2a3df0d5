"""
Makes an audit private (`row_values=False`): it holds no row's values, and no way to follow a row.

There are two steps. `prepare_private_audit` comes before the sweep, so that no sentence is worded
from an exact value. `without_row_values` is one pass over the finished audit.
"""

from dataclasses import replace
from hashlib import sha256
from typing import TypeVar

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.maths import spread
from icereport.results.audit import Audit, OutputResult
from icereport.results.curves import Curves, LevelSummary
from icereport.results.feature import FeatureResult, Group, Scores
from icereport.results.lineup import Lineup
from icereport.results.pairs import Pair
from icereport.stats.private_grids import private_grid
from icereport.stats.private_texts import without_rare_text
from icereport.stats.rare_values import FEWEST_ROWS_SHOWN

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
        exact[name], axis = private_grid(bound, feature)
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
    return without_rare_text(private, bound)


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
