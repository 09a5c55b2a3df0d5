"""Measures how far one output moved from one model to another. It does not judge the moves."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from scipy import sparse

from icereport.maths import moments
from icereport.maths.grids import nearest
from icereport.maths.spread import shapes
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Column
from icereport.results.comparison import OutcomeChange
from icereport.results.feature import FeatureResult
from icereport.results.retraining import Moves, PairMove
from icereport.review.strengths import interaction_difference, spread_of, strength_of
from icereport.stats.bins import bin_codes

_MOST_FEATURES = 40
_MOST_BINS = 10
_MOST_LEVELS = 24
_ROWS_A_BIN = 25

# One feature's curves under an old model and a new one, on one grid.
Aligned = tuple[FeatureResult, FeatureResult]


def moves_between(
    newest: Audit,
    results: tuple[OutputResult, OutputResult],
    features: Sequence[Aligned],
    outcomes: OutcomeChange | None,
    unit: float,
) -> Moves:
    """The moves from the first of `results` to the second. `unit` is the SD of the predictions."""
    effects = {}
    spreads = {}
    departures = {}
    for old, new in features:
        effects[new.name] = curve_sd(new.average - old.average, new) / unit
        spreads[new.name] = abs(spread_of(new) - spread_of(old)) / unit
        # Curves that have a summary were shuffled, so they cannot be matched row by row.
        if old.summary is None:
            changes = shape_changes(old, new)
            departures[new.name] = changes - new.row_shares @ changes

    curves = {new.name: new for _, new in features}
    if departures:
        pairs = _pair_moves_from_curves(departures, curves, newest.column_by_name)
    else:
        pairs = _measured_pair_moves(*results, list(curves))
    largest_first = sorted(pairs, key=lambda names: -pairs[names])
    return Moves(
        label=results[1].output.label,
        effects=effects,
        spreads=spreads,
        departures={
            name: pooled_size(values, curves[name]) / unit for name, values in departures.items()
        },
        pairs=tuple(PairMove(*names, pairs[names] / unit) for names in largest_first),
        **_overall_moves(results, outcomes, unit),
    )


def curve_sd(curve: np.ndarray, feature: FeatureResult) -> float:
    """The SD along one curve, with its points weighted by where the feature's data lies."""
    return float(moments.sd(curve, feature.position_shares))


def shape_changes(old: FeatureResult, new: FeatureResult) -> np.ndarray:
    """(n, G) the change in each row's curve, less the change in its level."""
    return shapes(new.with_missing - old.with_missing, new.position_shares)


def pooled_size(values: np.ndarray, feature: FeatureResult) -> float:
    """The root mean square of (n, G) `values`, over the rows and where the feature's data lies."""
    return float(np.sqrt(feature.row_shares @ values**2 @ feature.position_shares))


def _measured_pair_moves(
    old: OutputResult, new: OutputResult, shared: list[str]
) -> dict[tuple[str, str], float]:
    """Without row values, only the pairs that have a two-way plot in some model can be followed."""
    plotted = {frozenset(pair.names): pair.names for pair in (*old.pairs, *new.pairs)}
    moves = {}
    for names in plotted.values():
        if not set(names) <= set(shared):
            continue
        before = strength_of(old, names)
        after = strength_of(new, names)
        difference = interaction_difference(before, after)
        if difference is not None:
            moves[names] = difference.strength
        else:  # it moved by at least as much as its strength did
            rise = (after.measured or 0) - before.at_most
            fall = (before.measured or 0) - after.at_most
            moves[names] = max(rise, fall, 0.0)
    return moves


def _overall_moves(
    results: tuple[OutputResult, OutputResult], outcomes: OutcomeChange | None, unit: float
) -> dict[str, float]:
    if outcomes is None:  # then only the curves' scale is known
        old, new = results
        return {
            "mean": abs(new.prediction_mean - old.prediction_mean) / unit,
            "sd": abs(new.prediction_sd - old.prediction_sd) / unit,
        }
    moves = {
        "mean": abs(outcomes.shift) / outcomes.unit,
        "sd": abs(outcomes.sds[-1] - outcomes.sds[0]) / outcomes.unit,
    }
    if outcomes.typical_move is not None:
        variance = (outcomes.typical_move / outcomes.unit) ** 2 - moves["mean"] ** 2
        moves["rows"] = float(np.sqrt(max(variance, 0)))
    if outcomes.loss is not None and outcomes.loss.constant > 0:
        moves["loss"] = abs(outcomes.loss.rise) / outcomes.loss.constant
    if outcomes.decisions is not None:
        moves["decisions"] = abs(outcomes.decisions.rise)
    return moves


# The moves of pairs


def _pair_moves_from_curves(
    departures: Mapping[str, np.ndarray],
    curves: Mapping[str, FeatureResult],
    columns: Mapping[str, Column],
) -> dict[tuple[str, str], float]:
    """
    The SD over the data of the change in each pair's interaction, in prediction units.

    For each feature, `departures` (n, G) is the change in each row's curve, less its level and the
    average change. `curves` are the newer model's, and `columns` hold the rows' values.

    Both models' curves are for the same rows, so this needs no more predictions. The sizes only
    pick out the pairs that moved, and are never printed as a pair's strength.
    """
    names = [name for name in departures if name in columns]
    names.sort(key=lambda name: -moments.rms(departures[name]))
    names = names[:_MOST_FEATURES]
    if len(names) < 2:
        return {}
    weights = curves[names[0]].row_shares
    bins = _Bins([columns[name] for name in names], weights)
    seen_in = [
        bins.explained_sd(departures[name], _own_points(curves[name], columns[name]))
        for name in names
    ]
    # A pair shows in the curves of both its features. A partner's correlate shows in only one.
    return {
        (names[first], names[second]): float(min(seen_in[first][second], seen_in[second][first]))
        for first, second in combinations(range(len(names)), 2)
    }


class _Bins:
    """The n rows, put into the bins of each of F features."""

    def __init__(self, columns: Sequence[Column], weights: np.ndarray) -> None:
        rows = len(weights)
        count = int(np.clip(rows // _ROWS_A_BIN, 2, _MOST_BINS))
        most_levels = int(np.clip(rows // _ROWS_A_BIN, 2, _MOST_LEVELS))
        codes = np.array([bin_codes(column, count, most_levels) for column in columns])
        bin_counts = codes.max(axis=1) + 1
        # (F, n) All features' bins are numbered in one sequence, so one product serves them all.
        self._codes = codes + (np.cumsum(bin_counts) - bin_counts)[:, None]
        self._weights = weights
        row_numbers = np.tile(np.arange(rows), len(columns))
        self._membership = sparse.csr_array(
            (weights[row_numbers], (self._codes.ravel(), row_numbers))
        )

    def explained_sd(self, departures: np.ndarray, own_points: np.ndarray) -> np.ndarray:
        """
        (F) the SD of the part of (n, G) `departures` that each feature's bins explain.

        It is taken at each row's own grid point, so that combinations which do not occur count for
        nothing. A row is multiplied by the mean of the others in its bin, so chance adds nothing.
        """
        weights = self._weights
        own = departures[np.arange(len(weights)), own_points]
        sums = (self._membership @ departures)[self._codes, own_points] - weights * own
        mass = self._membership.sum(axis=1)[self._codes] - weights
        others = np.divide(sums, mass, out=np.zeros_like(sums), where=mass > 1e-12)
        covariances = (others * (own - weights @ own)) @ weights
        return np.asarray(np.sqrt(np.maximum(covariances, 0)))


def _own_points(curves: FeatureResult, column: Column) -> np.ndarray:
    """(n) the column of `curves.with_missing` that is nearest to each row's own value."""
    axis = curves.axis
    values = column.values
    if column.axis.nominal:
        # The curves may have been cut to the levels that both models have.
        index_of = {level: index for index, level in enumerate(axis.grid.tolist())}
        places = np.array([index_of.get(level, 0) for level in column.axis.grid.tolist()])
        points = places[np.where(column.on_axis, values, 0).astype(int)]
    else:
        points = nearest(axis.positions, values)
    return np.where(np.isnan(values), len(curves.position_shares) - 1, points)
