"""Counts the rows in breach, finds a short condition for them, and puts the worst into words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from icereport.results.axis import Axis, Column, number_text
from icereport.results.checks import Breach
from icereport.results.output import Output
from icereport.stats.observed import ratios
from icereport.stats.subgroups import Condition, best_split, standout_regions

FEWEST_ROWS = 5  # fewer may share a condition by chance
_LEAST_COVERED = 1 / 3  # the share of the rows in breach that a condition must hold for
_MOST_SEARCHED_ROWS = 10_000  # of those in breach, and of the others
_LEAST_PARTNER_SHARE = 0.1  # of the variance of the breaches' sizes
_CHANCE_ROWS = 20  # the best of many splits explains about this many rows' variance by chance


@dataclass(frozen=True, eq=False)
class Population:
    """The n rows that were judged."""

    weights: np.ndarray  # (n)
    columns: Sequence[Column]  # that a condition may use
    # Each one's codes and number of levels. A long table's unusual rows come last, and have none.
    segments: Mapping[str, tuple[np.ndarray, int]]

    def breach(self, sizes: np.ndarray, allowed: float) -> Breach | None:
        """The rows whose (n) `sizes` are above `allowed`. None if there are none."""
        in_breach = sizes > allowed
        if not in_breach.any():
            return None
        weights = self.weights
        found = Breach(
            size=float(sizes.max()),
            count=int(in_breach.sum()),
            share=float(weights @ in_breach / weights.sum()),
            by_segment={
                name: ratios(
                    codes, count, (weights * in_breach)[: len(codes)], weights[: len(codes)]
                )
                for name, (codes, count) in self.segments.items()
            },
        )
        return self._with_condition(found, in_breach)

    def partner(self, sizes: np.ndarray) -> str | None:
        """The column that says most about the (n) sizes of an interaction, if one says much."""
        ranks = np.unique(sizes.astype(np.float32), return_inverse=True)[1].astype(float)
        weights = _thinned(sizes > 0)
        best_gain = (weights @ (ranks - np.average(ranks, weights=weights)) ** 2) * max(
            _LEAST_PARTNER_SHARE, _CHANCE_ROWS / len(sizes)
        )
        best = None
        for column in self.columns:
            split = best_split(Condition(column), weights > 0, ranks[:, None], weights, 1)
            if split is not None and split.gain > best_gain:
                best, best_gain = column.name, split.gain
        return best

    def _with_condition(self, found: Breach, in_breach: np.ndarray) -> Breach:
        count = int(in_breach.sum())
        if not self.columns or min(count, len(in_breach) - count) < FEWEST_ROWS:
            return found
        rate = in_breach.mean()
        values = in_breach[:, None].astype(float)
        for region in standout_regions(self.columns, values, _thinned(in_breach), FEWEST_ROWS):
            there = in_breach[region.rows]
            is_telling = there.mean() >= min(3 * rate, (1 + rate) / 2)
            if is_telling and there.sum() >= max(FEWEST_ROWS, _LEAST_COVERED * count):
                return replace(
                    found, where=str(region), rows_there=len(there), count_there=int(there.sum())
                )
        return found


def _thinned(is_marked: np.ndarray) -> np.ndarray:
    """(n) weights that keep a search quick in a long table, and keep a small group whole."""
    weights = np.zeros(len(is_marked))
    for rows in (np.flatnonzero(is_marked), np.flatnonzero(~is_marked)):
        kept = np.random.default_rng(0).permutation(rows)[:_MOST_SEARCHED_ROWS]
        weights[kept] = len(rows) / max(1, len(kept))
    return weights


def worst_sentence(
    axis: Axis,
    ends: np.ndarray,
    predictions: np.ndarray,
    names: Sequence[str],
    output: Output | None,
    row: str | None = None,
) -> str:
    """
    One change of a feature between two `ends`, and its effect on one or two curves.

    `predictions` is (curves, 2). Each curve is named for its row or, if they are all of one `row`,
    for its partner's value. An `output` of None stands for the model's raw score.
    """
    start, end = end_labels(axis, ends)
    change = f"as {axis.name} goes from {start} to {end}"
    first, *second = [_effect(after - before) for before, after in predictions]
    if output is None:
        first += " in raw score"
    elif output.scale != "response":
        first += f" on the {output.scale_word()} scale"
    if not second:
        return f"Worst: {names[0]} {first} {change}."
    if row is None:
        return f"Worst: {change}, {names[0]} {first}, but {names[1]} {second[0]}."
    return f"Worst: {change}, {row} {first} if {names[0]}, but {second[0]} if {names[1]}."


def end_labels(axis: Axis, ends: np.ndarray) -> list[str]:
    """Two positions as text, with enough digits to tell them apart."""
    for digits in range(4, 18):
        labels = [axis.label(position, digits) for position in ends]
        if labels[0] != labels[1]:
            break
    return labels


def _effect(change: float) -> str:
    if not change:
        return "does not move"
    return f"{'rises' if change > 0 else 'falls'} by {number_text(abs(change))}"
