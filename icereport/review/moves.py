"""Measures how far one output moved from one model to another. It does not judge the moves."""

from collections.abc import Sequence

import numpy as np

from icereport.maths import moments
from icereport.maths.spread import shapes
from icereport.results.audit import Audit, OutputResult
from icereport.results.comparison import OutcomeChange
from icereport.results.feature import FeatureResult
from icereport.results.retraining import Moves, PairMove
from icereport.review.pair_moves import pair_moves_from_curves
from icereport.review.strengths import interaction_difference, spread_of, strength_of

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
        pairs = pair_moves_from_curves(departures, curves, newest.column_by_name)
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
