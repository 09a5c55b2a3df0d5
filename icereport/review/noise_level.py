"""
Says which moves are more than a retrain makes, and so are notable.

A move is notable if it is far beyond the noise of retraining, or if it is large and held-out
outcomes show it to be real. Further retrains of the old model measure that noise. Without them,
each move is held against the others, since noise is spread over them all and a change is not.

The limits were set on the tuning tables of `benchmarks/retraining.py`, which tests them on others.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from icereport.results.comparison import NoiseLevel, Overall
from icereport.results.differences import AffectedGroup, Differences, Moves, OutcomeChange, PairMove
from icereport.review.moves import MOST_PAIRS, ComparedCurves
from icereport.review.periods import mean_allowance
from icereport.review.strengths import spread_of

_LEVEL = 0.05  # the chance that the outcomes call any move of one output real when none is

# Sizes are in the units of `Moves`.
LEAST_MOVE = 0.05  # too small to matter, noise or not
_LARGE = 0.1
_BEYOND_ANY_RETRAIN = 0.4  # only real retrains can excuse more
# A limit is `LEAST_MOVE`, plus this many times the noise.
_OVER_OTHER_MOVES = 4
_OVER_OWN_SPREAD = 1.5  # a pair's or a spread's noise grows with the interactions already there
_OVER_ROW_MOVES = 0.8  # noise moves rows both ways, so their net move is smaller than their own
_IF_REAL = 2 / 3  # of its limit, a move need reach only this much
_FEWEST_TO_PASS_OVER = 5

_SMALL_GROUP = 0.05  # of the rows. A larger group shows in the curves
_GROUP_MOVES = (0.75, 2.5)  # the least that is notable, and the most that noise can excuse
_NET_FLIPS = (0.02, 0.1)  # likewise, as shares of the rows
_LARGE_LOSS = 0.15  # of the loss of a constant prediction


@dataclass(frozen=True, eq=False)
class Noise:
    """The noise of retraining in one output, to hold each of its `moves` against."""

    moves: Moves
    curves: ComparedCurves

    @property
    def noise_level(self) -> NoiseLevel:
        """What the moves are judged by."""
        return NoiseLevel(len(self._retrains), tested=self.moves.mean_p_value is not None)

    def is_notable_effect(self, name: str) -> bool:
        """Whether a feature's average curve moved notably."""
        effects = self.moves.effects
        others = _typical([size for other, size in effects.items() if other != name])
        limit = self._limit(
            _OVER_OTHER_MOVES * others, lambda one: _at_least_typical(one.effects, name)
        )
        size = effects[name] - self.moves.allowances.get(name, 0) - self.moves.offsets.get(name, 0)
        return self._is_notable(size, limit, self.moves.effect_p_values.get(name))

    def notable_pairs(self) -> list[PairMove]:
        """The pairs whose interaction moved notably, the largest move first."""
        pairs = self.moves.pairs
        found = []
        for pair in pairs[:MOST_PAIRS]:
            noise = _OVER_OWN_SPREAD * min(map(self._smaller_spread, (pair.feature, pair.partner)))
            others = [other.size for other in pairs if other is not pair]
            if others:
                noise = min(noise, _OVER_OTHER_MOVES * _typical(others))
            limit = self._limit(noise, lambda one: one.pairs[0].size if one.pairs else 0)
            if self._is_notable(pair.size, limit, pair.p_value):
                found.append(pair)
        return found

    def is_notable_spread(self, name: str, size: float) -> bool:
        """Whether the differences between a feature's curves changed notably, by `size`."""
        own = _OVER_OWN_SPREAD * self._smaller_spread(name)
        # A spread's noise has a long tail, which a few retrains seldom show.
        limit = max(self._limit(own, lambda one: one.spreads.get(name, 0)), _own_limit(own), _LARGE)
        return size - self.moves.allowances.get(name, 0) > limit

    def is_notable_group(self, group: AffectedGroup) -> bool:
        """Whether a small group moved far more than the other rows did."""
        limit = np.clip(_OVER_OTHER_MOVES * group.rest, *_GROUP_MOVES)
        return group.share <= _SMALL_GROUP and bool(group.size > limit)

    def notable_overall(self, measured: Differences) -> tuple[Overall, ...]:
        """The measures of the whole model that moved notably."""
        outcomes = measured.outcomes
        is_one_model = measured.rows_change is not None and measured.rows_change.same_model
        moves = self.moves
        rows = moves.rows
        if outcomes is None or outcomes.typical_move is None:  # then it is told from the curves
            rows = float(np.linalg.norm([*moves.effects.values(), *moves.spreads.values()]))
        allowance = 0.0 if self.curves.same_rows else mean_allowance(self.curves.audits)
        mean_limit = self._limit(_OVER_ROW_MOVES * rows, lambda one: one.mean)
        unscaled = np.sqrt(max(rows**2 - moves.sd**2, 0)) if moves.rows else rows
        sd_limit = max(self._limit(unscaled, lambda one: one.sd), _LARGE)
        is_notable: dict[Overall, bool] = {
            "mean": self._is_notable(moves.mean - allowance, mean_limit, moves.mean_p_value),
            "decisions": outcomes is not None and self._has_net_flips(outcomes, allowance),
            "loss": outcomes is not None and self._has_other_loss(outcomes, is_one_model),
            "sd": moves.sd - 2 * allowance > sd_limit,
            # How far rows move in a retrain depends wholly on the learner.
            "rows": bool(self._retrains) and moves.rows > self._limit(0, lambda one: one.rows),
        }
        return tuple(measure for measure, found in is_notable.items() if found)

    def _has_net_flips(self, outcomes: OutcomeChange, allowance: float) -> bool:
        decisions = outcomes.decisions
        if decisions is None:
            return False
        least, limit = _NET_FLIPS
        if self._retrains:
            limit = max(self._from_retrains(lambda one: one.decisions), least)
        elif decisions.flipped_up is not None and decisions.flipped_down is not None:
            flipped = decisions.flipped_up + decisions.flipped_down
            limit = float(np.clip(_OVER_ROW_MOVES * flipped, least, limit))
        return self.moves.decisions - allowance / 2 > limit  # a share's SD is at most a half

    def _has_other_loss(self, outcomes: OutcomeChange, is_one_model: bool) -> bool:
        loss = outcomes.loss
        if loss is None or loss.interval is None or loss.interval[0] <= 0 <= loss.interval[1]:
            return False
        # On training rows the loss also moves with which of them each model happened to see.
        limit = _LARGE_LOSS if loss.held_out else _BEYOND_ANY_RETRAIN
        if is_one_model and loss.held_out:  # nothing was retrained
            limit = LEAST_MOVE
        elif self._retrains:
            limit = max(self._from_retrains(lambda one: one.loss), LEAST_MOVE)
        return self.moves.loss > limit

    def _is_notable(self, size: float, limit: float, p_value: float | None) -> bool:
        is_real = p_value is not None and p_value <= _LEVEL / self._test_count
        return size > limit or (is_real and size > max(_IF_REAL * limit, _LARGE))

    def _limit(self, own_noise: float, of_retrain: Callable[[Moves], float]) -> float:
        if self._retrains:
            return max(self._from_retrains(of_retrain), LEAST_MOVE)
        return _own_limit(own_noise)

    def _from_retrains(self, of_retrain: Callable[[Moves], float]) -> float:
        # The largest of a few retrains' moves falls short of what the next one may do.
        margin = 1.5 + 2 / len(self._retrains)
        return margin * max(map(of_retrain, self._retrains))

    def _smaller_spread(self, name: str) -> float:
        ends = (self.curves.results[0], self.curves.results[-1])
        return min(spread_of(result.by_name[name]) for result in ends) / self.curves.unit

    @cached_property
    def _retrains(self) -> list[Moves]:
        label = self.curves.results[0].output.label
        by_retrain = self.curves.audits[0].retrains
        return [moves for outputs in by_retrain for moves in outputs if moves.label == label]

    @cached_property
    def _test_count(self) -> int:
        """The mean, each feature and each tested pair, for Bonferroni's correction."""
        pairs = sum(pair.p_value is not None for pair in self.moves.pairs)
        return 1 + len(self.moves.effect_p_values) + pairs


def _own_limit(noise: float) -> float:
    return min(LEAST_MOVE + noise, _BEYOND_ANY_RETRAIN)


def _typical(sizes: Sequence[float]) -> float:
    """The largest. Among enough of them it is the next, as the largest may be a change too."""
    largest_first = [*sorted(sizes, reverse=True), 0.0]
    return largest_first[len(sizes) >= _FEWEST_TO_PASS_OVER]


def _at_least_typical(sizes: dict[str, float], name: str) -> float:
    """A retrain may by chance have left this one feature alone."""
    return max(sizes.get(name, 0), _typical(list(sizes.values())))
