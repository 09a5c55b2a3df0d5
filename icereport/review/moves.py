"""Measures how far one output moved from one model to another. It does not judge the moves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse

from icereport.maths import moments
from icereport.maths.grids import nearest
from icereport.maths.spread import shapes
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis, Column
from icereport.results.differences import Moves, OutcomeChange, PairMove
from icereport.results.feature import FeatureResult
from icereport.review.aligning import interpolation_error, on_one_axis
from icereport.review.outcomes import PairedRows, on_one_scale
from icereport.review.periods import reach_of_rows, sampling_reach
from icereport.review.strengths import interaction_difference, spread_of, strength_of
from icereport.stats.bins import bin_codes

MOST_PAIRS = 8  # that are tested, and that can be named
_MOST_FEATURES = 40
_MOST_BINS = 10
_MOST_LEVELS = 24
_ROWS_A_BIN = 25
_SPREAD_BY_GRID = 0.1  # the share by which a spread may differ from one grid to another


@dataclass(frozen=True, eq=False)
class ComparedCurves:
    """One output's curves under each model, feature by feature on a shared axis."""

    audits: Sequence[Audit]
    results: Sequence[OutputResult]
    same_rows: bool

    @cached_property
    def by_name(self) -> dict[str, tuple[Axis, tuple[FeatureResult | None, ...]]]:
        """The features whose grids can be aligned. A model that lacks one has None."""
        if not on_one_scale(self.results):
            return {}
        names = [feature.name for result in reversed(self.results) for feature in result.features]
        aligned = {
            name: on_one_axis([result.by_name.get(name) for result in self.results])
            for name in dict.fromkeys(names)
        }
        return {name: found for name, found in aligned.items() if found is not None}

    @cached_property
    def ends(self) -> dict[str, tuple[FeatureResult, FeatureResult]]:
        """The curves of each feature that the first model and the last both have."""
        ends = {name: (curves[0], curves[-1]) for name, (_, curves) in self.by_name.items()}
        return {name: (old, new) for name, (old, new) in ends.items() if old and new}

    @cached_property
    def unit(self) -> float:
        """The SD of the predictions, in which moves are stated."""
        return max(result.prediction_sd for result in self.results) or 1.0

    @cached_property
    def noise(self) -> float:
        """The size up to which a difference is only the models' rounding."""
        sizes = [feature.noise for result in self.results for feature in result.features]
        return 4 * max(sizes, default=0.0)

    @cached_property
    def reach(self) -> float:
        """The most that the reports' samples differ in any mean over rows, in their SDs."""
        if not self.same_rows:
            return reach_of_rows(self.audits, self.results[0], self.results[-1])
        if self._are_rows_own:
            rows = [result.features[0].rows for result in self.results if result.features]
            is_one_sample = all(np.array_equal(own, rows[0]) for own in rows)
            return 0.0 if is_one_sample else sampling_reach(self.audits)
        samples = set()
        for about in (audit.about for audit in self.audits):
            is_whole = about.computed_rows == about.total_rows
            drawn_by = None if is_whole else (about.pool_rows, about.settings["seed"])
            samples.add((about.computed_rows, drawn_by))
        return 0.0 if len(samples) == 1 else sampling_reach(self.audits)

    def allowance(self, name: str) -> float:
        """How far a feature's curves could differ only because the samples or the grids do."""
        axis, _ = self.by_name[name]
        own = [result.by_name[name] for result in self.results if name in result.by_name]
        between_points = max(interpolation_error(feature, axis) for feature in own)
        spread = max(map(spread_of, own))
        if between_points:  # a spread is measured on the report's own grid
            between_points += _SPREAD_BY_GRID * spread
        return between_points + self.reach * spread

    @property
    def match_by_row(self) -> bool:
        """Whether every model's curves are those of the same rows, in the same order."""
        return self._are_rows_own and not self.reach

    @property
    def _are_rows_own(self) -> bool:
        return all(map(has_own_curves, self.audits))


def has_own_curves(audit: Audit) -> bool:
    """Whether each curve is a row's. It still is in an audit that is yet to be made private."""
    return all(feature.summary is None for feature in audit.outputs[0].features)


def moves_between(
    curves: ComparedCurves, outcomes: OutcomeChange | None, paired: PairedRows | None
) -> Moves:
    """The moves from the first model to the last. Rows with held-out outcomes also test them."""
    unit = curves.unit
    results = (curves.results[0], curves.results[-1])
    effects = {}
    spreads = {}
    departures = {}
    for name, (old, new) in curves.ends.items():
        effects[name] = curve_sd(new.average - old.average, new) / unit
        spreads[name] = abs(spread_of(new) - spread_of(old)) / unit
        if curves.match_by_row:
            changes = _shape_changes(old, new)
            departures[name] = changes - new.row_shares @ changes

    newest = {name: new for name, (_, new) in curves.ends.items()}
    if departures:
        pairs = _pair_moves_from_curves(departures, newest, curves.audits[-1].column_by_name)
    else:
        pairs = _measured_pair_moves(*results, list(newest), curves.reach)
    largest_first = sorted(pairs, key=lambda names: -pairs[names])
    moves = Moves(
        label=results[1].output.label,
        effects=effects,
        spreads=spreads,
        departures={
            name: _pooled_size(values, newest[name]) / unit for name, values in departures.items()
        },
        pairs=tuple(PairMove(*names, pairs[names] / unit) for names in largest_first),
        allowances={name: curves.allowance(name) / unit for name in newest},
    )
    moves = _with_overall_moves(moves, results, outcomes, unit)
    if paired is None:
        return moves
    points = {
        name: _own_points(new, paired.columns[name])
        for name, (_, new) in curves.ends.items()
        if name in paired.columns
    }
    moves = _with_offsets(moves, curves, points, paired)
    if paired.loss is None:
        return moves
    return _tested(moves, curves, departures, points, paired)


def curve_gaps(curves: ComparedCurves, name: str) -> tuple[float, float]:
    """Between any two models' average curves along a feature, and between their rows' curves."""
    _, by_model = curves.by_name[name]
    present = [feature for feature in by_model if feature is not None]
    if any(name not in audit.about.feature_names for audit in curves.audits):
        present.append(_flat(present[-1]))
    effect_gaps = []
    row_gaps = []
    for first, second in combinations(present, 2):
        effect_gaps.append(curve_sd(first.average - second.average, first))
        row_gaps += [effect_gaps[-1], abs(first.scores.cice_spread - second.scores.cice_spread)]
        if curves.match_by_row:
            row_gaps.append(_pooled_size(_shape_changes(first, second), second))
    least = curves.noise + curves.allowance(name)
    effect, curve = (max(gaps, default=0.0) for gaps in (effect_gaps, row_gaps))
    return effect * (effect > least) / curves.unit, curve * (curve > least) / curves.unit


def _flat(feature: FeatureResult) -> FeatureResult:
    """The curves of a model that does not read the feature."""
    missing = None if feature.missing is None else np.zeros_like(feature.missing)
    return replace(feature, ice=np.zeros_like(feature.ice), missing=missing, summary=None)


def curve_sd(curve: np.ndarray, feature: FeatureResult) -> float:
    """The SD along one curve, with its points weighted by where the feature's data lies."""
    return float(moments.sd(curve, feature.position_shares))


def _shape_changes(old: FeatureResult, new: FeatureResult) -> np.ndarray:
    """(n, G) the change in each row's curve, less the change in its level."""
    return shapes(new.with_missing - old.with_missing, new.position_shares)


def _pooled_size(values: np.ndarray, feature: FeatureResult) -> float:
    """The root mean square of (n, G) `values`, over the rows and where the feature's data lies."""
    return float(np.sqrt(feature.row_shares @ values**2 @ feature.position_shares))


def _measured_pair_moves(
    old: OutputResult, new: OutputResult, shared: list[str], reach: float
) -> dict[tuple[str, str], float]:
    """Unless curves match by row, only pairs with a two-way plot in some model can be followed."""
    plotted = {frozenset(pair.names): pair.names for pair in (*old.pairs, *new.pairs)}
    moves = {}
    for names in plotted.values():
        if not set(names) <= set(shared):
            continue
        before = strength_of(old, names)
        after = strength_of(new, names)
        difference = interaction_difference(before, after)
        if difference is not None:
            move = difference.strength
        else:  # it moved by at least as much as its strength did
            rise = (after.measured or 0) - before.at_most
            fall = (before.measured or 0) - after.at_most
            move = max(rise, fall)
        # Other rows alone could have moved it this far.
        allowance = reach * max(before.measured or 0, after.measured or 0)
        moves[names] = max(move - allowance, 0.0)
    return moves


def _with_overall_moves(
    moves: Moves,
    results: tuple[OutputResult, OutputResult],
    outcomes: OutcomeChange | None,
    unit: float,
) -> Moves:
    old, new = results
    sd = abs(new.prediction_sd - old.prediction_sd) / unit
    if outcomes is None:  # then only the curves' scale is known
        return replace(moves, mean=abs(new.prediction_mean - old.prediction_mean) / unit, sd=sd)
    mean = abs(outcomes.shift) / outcomes.unit
    # The SD of rare events' probabilities rests on a few rows, so both scales must show a move.
    sd = min(sd, abs(outcomes.sds[-1] - outcomes.sds[0]) / outcomes.unit)
    moves = replace(moves, mean=mean, sd=sd)
    if outcomes.typical_move is not None:
        variance = (outcomes.typical_move / outcomes.unit) ** 2 - mean**2
        moves = replace(moves, rows=float(np.sqrt(max(variance, 0))))
    if outcomes.loss is not None and outcomes.loss.constant > 0:
        moves = replace(moves, loss=abs(outcomes.loss.rise) / outcomes.loss.constant)
    if outcomes.decisions is not None:
        moves = replace(moves, decisions=abs(outcomes.decisions.rise))
    return moves


# Moves as the rows meet them. `points` has each feature's grid point for each of the N rows.


def _with_offsets(
    moves: Moves, curves: ComparedCurves, points: Mapping[str, np.ndarray], paired: PairedRows
) -> Moves:
    """
    The moves, with the part of each average curve's that no row's prediction shows.

    A retrain freely trades an effect between features that go together, such as distance and time.
    """
    shares = paired.new.shares
    row_moves = (paired.new.on_scale - paired.old.on_scale)[:, 0] / curves.unit
    offsets = {}
    for name, own_points in points.items():
        old, new = curves.ends[name]
        change = (new.average - old.average)[own_points] / curves.unit
        change -= shares @ change
        if change.any():
            shown = (shares @ (change * row_moves)) / (shares @ change**2 or 1)
            offsets[name] = float(np.clip(1 - shown, 0, 1)) * moves.effects[name]
    return replace(moves, offsets=offsets)


def _tested(
    moves: Moves,
    curves: ComparedCurves,
    departures: Mapping[str, np.ndarray],
    points: Mapping[str, np.ndarray],
    paired: PairedRows,
) -> Moves:
    """The moves with p-values. Each is read at every row's own values, and tested there."""
    shares = paired.new.shares

    def p_value(change: np.ndarray) -> float:
        return paired.p_value(change - shares @ change)

    def by_partner(name: str, partner: str) -> np.ndarray:
        """(N) the mean departure along one feature of the sampled rows in each row's bin."""
        sampled = curves.ends[name][1]
        bins = bin_codes(paired.columns[partner], *_bin_counts(len(sampled.rows)))
        of_sample = bins[np.searchsorted(paired.new.positions, sampled.rows)]
        weights = (of_sample == np.arange(bins.max() + 1)[:, None]) * sampled.row_shares
        means = weights @ departures[name] / np.maximum(weights.sum(axis=1), 1e-300)[:, None]
        return np.asarray(means[bins, points[name]])

    effect_p_values = {}
    for name in points:
        old, new = curves.ends[name]
        effect_p_values[name] = p_value((new.average - old.average)[points[name]])
    pairs = list(moves.pairs)
    for place, pair in enumerate(pairs[:MOST_PAIRS] if departures else []):
        change = by_partner(pair.feature, pair.partner) + by_partner(pair.partner, pair.feature)
        pairs[place] = replace(pair, p_value=p_value(change))
    return replace(
        moves,
        pairs=tuple(pairs),
        effect_p_values=effect_p_values,
        mean_p_value=paired.p_value(np.ones(len(shares))),
    )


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


def _bin_counts(rows: int) -> tuple[int, int]:
    """The most bins for a number, and for levels, that so many rows can fill."""
    filled = max(rows // _ROWS_A_BIN, 2)
    return min(filled, _MOST_BINS), min(filled, _MOST_LEVELS)


class _Bins:
    """The n rows, put into the bins of each of F features."""

    def __init__(self, columns: Sequence[Column], weights: np.ndarray) -> None:
        rows = len(weights)
        codes = np.array([bin_codes(column, *_bin_counts(rows)) for column in columns])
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
