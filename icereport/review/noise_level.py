"""
Says how far a mere retrain could move each measure. A larger move is notable.

The best measure of noise is further retrains of the old model. The next is its report's own
refits. Failing both, noise is spread over all features and pairs while a real change stands out, so
each move is held against the others in the same comparison. The constants were set on retrains of
boosted trees, forests and networks; `benchmarks/retraining.py` tests them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from icereport.maths import moments
from icereport.results.audit import Audit, OutputResult
from icereport.results.comparison import NoiseLevel, OutcomeChange, Overall
from icereport.results.output import Label
from icereport.results.retraining import Moves
from icereport.review.strengths import spread_of

# All sizes are in the units of `Moves`. A move below these is too small to matter, noise or not.
_LEAST_EFFECT = 0.05
_LEAST_PAIR = 0.03
_LEAST_SPREAD = 0.05
_LEAST_OVERALL: dict[Overall, float] = {
    "mean": 0.05,
    "decisions": 0.02,
    "loss": 0.02,
    "sd": 0.1,
    "rows": 0.1,
}
# Only real retrains can excuse a move above these.
_MOST_EFFECT = 0.25
_MOST_PAIR = 0.2
_MOST_OVERALL: dict[Overall, float] = {
    "mean": 0.2,
    "decisions": 0.1,
    "loss": 0.1,
    "sd": 0.25,
    "rows": 0.6,
}
# On training rows the loss also moves with which rows each model happened to see.
_MOST_HELD_OUT_LOSS = 0.04
# How many times the noise level a move must be.
_OVER_OTHER_EFFECTS = 3.5
_OVER_OWN_DEPARTURE = 1.0
_OVER_OTHER_PAIRS = 4.5
_OVER_ROW_MOVES = 0.75
_OVER_FLIPS = 0.8
_OVER_REFITS = 2.5
_FEWEST_FOR_A_QUARTILE = 6


@dataclass(frozen=True)
class Limits:
    """The most that a retrain could move each measure of `Moves`."""

    noise_level: NoiseLevel
    overall: dict[Overall, float]
    effects: dict[str, float]
    spreads: dict[str, float]
    pair: float


def limits_for(
    moves: Moves,
    old: Audit,
    results: tuple[OutputResult, OutputResult],
    outcomes: OutcomeChange | None,
    unit: float,
) -> Limits:
    """The limits for these moves, by the best measure of noise that the old audit offers."""
    label = results[0].output.label
    retrains = [own for retrain in old.retrains for own in retrain if own.label == label]
    limits = _from_own_spread(moves, results, outcomes, unit)
    if retrains:
        return _from_retrains(retrains, moves, limits)
    if _has_comparable_refits(old):
        return _with_refits(limits, old, label, outcomes, unit)
    return limits


def _from_own_spread(
    moves: Moves,
    results: tuple[OutputResult, OutputResult],
    outcomes: OutcomeChange | None,
    unit: float,
) -> Limits:
    effects = {}
    spreads = {}
    for name in moves.effects:
        others = [size for other, size in moves.effects.items() if other != name]
        # Noise moves each row's curve in its own way. A real change moves them together.
        noise = max(
            _OVER_OTHER_EFFECTS * _typical(others),
            _OVER_OWN_DEPARTURE * moves.departures.get(name, 0),
        )
        effects[name] = float(np.clip(noise, _LEAST_EFFECT, _MOST_EFFECT))
        smaller_spread = min(spread_of(result.by_name[name]) for result in results) / unit
        spreads[name] = max(smaller_spread, _LEAST_SPREAD)

    # Where all pairs move at once, as from stumps to deep trees, none stands out. But noise cannot
    # be much larger than the interactions that the smoother of the two models has.
    smoother = min(_typical_spread(result) for result in results) / unit
    pair_noise = _OVER_OTHER_PAIRS * _typical([pair.size for pair in moves.pairs[1:]])
    pair = max(min(pair_noise, smoother, _MOST_PAIR), _LEAST_PAIR)

    overall = _overall_limits(moves, outcomes)
    return Limits(NoiseLevel("own spread"), overall, effects, spreads, pair)


def _overall_limits(moves: Moves, outcomes: OutcomeChange | None) -> dict[Overall, float]:
    """Noise moves rows both ways, so a net move must be large beside the rows' own moves."""
    overall = dict(_MOST_OVERALL)
    overall["mean"] = _within_bounds("mean", _OVER_ROW_MOVES * moves.rows)
    if outcomes is None:
        return overall
    decisions = outcomes.decisions
    if decisions and decisions.flipped_up is not None and decisions.flipped_down is not None:
        flipped = decisions.flipped_up + decisions.flipped_down
        overall["decisions"] = _within_bounds("decisions", _OVER_FLIPS * flipped)
    if outcomes.loss is not None and outcomes.loss.held_out:
        overall["loss"] = _MOST_HELD_OUT_LOSS
    return overall


def _with_refits(
    own: Limits, old: Audit, label: Label, outcomes: OutcomeChange | None, unit: float
) -> Limits:
    """The refits measure the noise in average curves and in the mean. The rest stays as it is."""
    assert old.testing is not None and old.outcomes is not None
    column = old.outcomes.labels.index(label)
    effects = dict(own.effects)
    for name, distance in old.testing.refit_distances[column].items():
        if name in effects:
            noise = _OVER_REFITS * distance / unit
            effects[name] = float(np.clip(noise, _LEAST_EFFECT, _MOST_EFFECT))

    overall = dict(own.overall)
    if outcomes is not None:
        distance = old.testing.refit_mean_distance[column]
        overall["mean"] = _within_bounds("mean", _OVER_REFITS * distance / outcomes.unit)
    noise_level = NoiseLevel("refits", old.testing.refits)
    return Limits(noise_level, overall, effects, own.spreads, own.pair)


def _from_retrains(retrains: Sequence[Moves], moves: Moves, own: Limits) -> Limits:
    # The largest of a few retrains' moves falls short of what the next one may do.
    margin = 1.5 + 2 / len(retrains)
    overall = {
        measure: max(margin * max(getattr(retrain, measure) for retrain in retrains), least)
        for measure, least in _LEAST_OVERALL.items()
    }
    effects = {}
    spreads = {}
    for name in moves.effects:
        effect_noise = _largest_move(name, [retrain.effects for retrain in retrains])
        spread_noise = _largest_move(name, [retrain.spreads for retrain in retrains])
        effects[name] = max(margin * effect_noise, _LEAST_EFFECT)
        # A spread's noise has a long tail, which a few retrains seldom show.
        spreads[name] = max(margin * spread_noise, own.spreads[name])
    pair_noise = max((pair.size for retrain in retrains for pair in retrain.pairs), default=0)
    pair = max(margin * pair_noise, _LEAST_PAIR)
    return Limits(NoiseLevel("retrains", len(retrains)), overall, effects, spreads, pair)


def _has_comparable_refits(audit: Audit) -> bool:
    """A learner that was fitted on far fewer rows varies more than its retrains do."""
    testing = audit.testing
    if testing is None or not testing.refit_distances:
        return False
    return testing.refit_rows >= audit.about.total_rows / 2


def _largest_move(name: str, by_retrain: Sequence[Mapping[str, float]]) -> float:
    """One feature's largest move in any retrain, but no less than is typical of all features."""
    own = max(sizes.get(name, 0) for sizes in by_retrain)
    return max(own, _typical([size for sizes in by_retrain for size in sizes.values()]))


def _typical(sizes: Sequence[float]) -> float:
    """The upper quartile. Of only a few sizes it is the least, as the rest may be real changes."""
    if len(sizes) < _FEWEST_FOR_A_QUARTILE:
        return min(sizes, default=0.0)
    return float(np.quantile(sizes, 0.75))


def _typical_spread(result: OutputResult) -> float:
    return moments.rms(np.array([spread_of(feature) for feature in result.features] or [0.0]))


def _within_bounds(measure: Overall, noise: float) -> float:
    return float(np.clip(noise, _LEAST_OVERALL[measure], _MOST_OVERALL[measure]))
