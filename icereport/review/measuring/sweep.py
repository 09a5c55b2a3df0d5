"""
Tries a rule on every row at hand, over a feature's whole range.

Rows go in blocks, and only each row's worst move is kept, so memory does not grow with the curves.
Shapes: m rows in a block, P points on a curve, k outputs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from icereport.curves.progress import finish_step, stage_part
from icereport.curves.sweeper import Sweeper
from icereport.errors import ModelError
from icereport.maths import moments
from icereport.maths.grids import spread_out
from icereport.models.scales import Scale
from icereport.review.measuring.moves import DIRECTIONS, typical_curve, worst_moves
from icereport.review.measuring.ranges import FullRange
from icereport.stats.outliers import far_rows

_BLOCK_POINTS = 1_000_000
_TASK_POINTS = 50_000
_ROUNDING_STEPS = 4  # on each of the two or four predictions that make up a move
_LARGEST_SIZE = 1e100
_CANDIDATE_ROWS = 101  # among which the row with the typical curve is chosen
_PAIR_POINTS = 4_000_000  # up to this many, every pair of values is tried in every row
_FEWEST_ROUNDS = 2  # of a partner's values between its two ends
_MOST_ROUNDS = 16
_SCORE_SQUARES = 10_000  # at least this many are averaged in the estimate of a score

# From some rows of the table and their (m, P) values' indices, to whether each is near the data.
NearData = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Gauge:
    """Reads some outputs off raw predictions, on the scale that is judged."""

    scale: Scale
    columns: list[int]  # of what `scale.apply` returns, or of the raw predictions
    is_raw: bool
    own_raw: np.ndarray  # (rows, raw columns) for the rows at hand, as they are
    weights: np.ndarray  # (rows)

    @cached_property
    def is_ordinary(self) -> np.ndarray:
        """(rows) false for an outlier, which would swell the SD and with it every tolerance."""
        is_counted = np.isfinite(self._own).all(axis=1) & (self.weights > 0)
        if self.scale.kind.is_class:
            return is_counted
        return is_counted & ~far_rows(np.where(is_counted[:, None], self._own, np.nan))

    @cached_property
    def sd(self) -> np.ndarray:
        """(k) the SD of the predictions."""
        weights = self.weights[self.is_ordinary]
        return moments.sd(self._own[self.is_ordinary], weights / weights.sum())

    def values(self, *raws: np.ndarray) -> list[np.ndarray]:
        """(..., k) for each array of (..., raw columns). What is not finite becomes NaN."""
        scale = self.scale.fitted_to([self.own_raw, *raws])
        found = []
        for raw in raws:
            with np.errstate(all="ignore"):
                values = (raw if self.is_raw else scale.apply(raw))[..., self.columns].astype(float)
            found.append(np.where(np.abs(values) <= _LARGEST_SIZE, values, np.nan))
        return found

    def slack(self, raw: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(..., k) how far rounding may have moved each of `values`."""
        typical, relative = self._noise
        slack = _ROUNDING_STEPS * (typical + relative * np.abs(values))
        if self.scale.clips and not self.is_raw:
            # A probability near 0 or 1 keeps few digits of its distance from there.
            floor = self.scale.fitted_to([self.own_raw, raw]).floor
            doubt = np.maximum(np.minimum(raw, 1 - raw).max(axis=-1, keepdims=True), floor)
            slack += np.log1p(_ROUNDING_STEPS * self.scale.epsilon / doubt)
        return slack

    def difference(self, raw: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One array of predictions less another, and the slack in that."""
        first, second = self.values(raw, other)
        slack = self.slack(raw, first) + self.slack(other, second)
        if self.scale.clips:  # log-odds that have run out of digits could be of any size
            slack[slack > 1] = np.inf
        return first - second, slack

    @cached_property
    def _own(self) -> np.ndarray:
        return self.values(self.own_raw)[0]

    @cached_property
    def _noise(self) -> tuple[np.ndarray, float]:
        """(k) rounding error at the predictions' typical size, and the error per unit of size."""
        relative = replace(self.scale, name="response").noise(np.ones(1))
        sizes = np.array([moments.rms(column) for column in self._own[self.is_ordinary].T])
        if self.scale.name not in ("response", "margin"):
            sizes += 1  # a logarithm turns relative error into absolute error
        return relative * sizes, relative


@dataclass(eq=False)
class Tally:
    """The running extremes of one output."""

    sizes: np.ndarray  # (rows) each one's worst move
    has_gap: np.ndarray  # (rows) whether some prediction was not finite
    # The worst of all: two changed rows, or four for an interaction, and the rows they come from.
    witness: pl.DataFrame | None = None
    table_rows: tuple[int, ...] = ()
    largest: float = 0.0


@dataclass(frozen=True, eq=False)
class _Curves:
    """What a rule forbids to move, for one block of rows."""

    block: np.ndarray  # (m) rows of the table
    along: FullRange
    tried: np.ndarray  # (m, P) indices of its values
    values: np.ndarray  # (m, P, k)
    slack: np.ndarray
    # For an interaction, the curves are these rows' less those of others.
    others: pl.DataFrame | None = None  # (m), or one row for all
    other_row: int | None = None  # that one row of the table
    is_along_partner: bool = False


@dataclass(eq=False)
class RowSweep:
    """One sweep for one rule. `run` fills in the tallies, and raises what the model raises."""

    sweeper: Sweeper
    frame: pl.DataFrame
    gauge: Gauge
    rule: str
    near_data: NearData | None = None  # for a direction
    everywhere: list[Tally] = field(init=False)  # by output
    near: list[Tally] = field(init=False)

    def __post_init__(self) -> None:
        height = self.frame.height
        self.everywhere, self.near = (
            [Tally(np.zeros(height), np.zeros(height, dtype=bool)) for _ in self.gauge.columns]
            for _ in range(2)
        )

    def run(self, ranges: Sequence[FullRange]) -> None:
        """Sweep one feature, or the two of a forbidden pair."""
        along = ranges[0]
        if self.rule in DIRECTIONS:
            along = along.without_missing()
        reference = self._typical_row(along) if self.rule == "additive" else None
        for block in self._blocks(max(len(one.swept) for one in ranges)):
            if self.rule == "forbidden_pairs":
                for curves in self._pair_curves(block, *ranges):
                    self._add(curves)
            else:
                self._add(self._curves(block, along, reference))

    def run_blank(self, blank: pl.DataFrame) -> None:
        """Set each row's own prediction beside the one with the feature's columns left `blank`."""
        for block in self._blocks(2):
            rows = self.frame[block]
            blanked = rows.with_columns(blank[np.zeros(len(block), dtype=int)])
            raw = np.stack([self.gauge.own_raw[block], *self._predict([blanked])], axis=1)
            [values] = self.gauge.values(raw)
            slack = self.gauge.slack(raw, values)
            for output, tally in enumerate(self.everywhere):
                tally.has_gap[block] = np.isnan(values[..., output]).any(axis=1)
                sizes = worst_moves(self.rule, values[..., output], slack[..., output]).size
                tally.sizes[block] = sizes
                worst = int(sizes.argmax())
                if sizes[worst] > tally.largest:
                    tally.largest = float(sizes[worst])
                    tally.witness = pl.concat([rows[worst], blanked[worst]])
                    tally.table_rows = (int(block[worst]),) * 2

    def spread(self, along: FullRange) -> np.ndarray:
        """
        (k) an estimate of the SD between centred curves, in which every row and value takes part.

        Two rows and two values make a square, whose double difference has four times that variance.
        """
        is_far = far_rows(along.positions[along.own, None])
        rows = np.flatnonzero(self.gauge.is_ordinary & ~is_far)
        rng = np.random.default_rng(0)
        rounds = -(-2 * _SCORE_SQUARES // len(rows)) + len(rows) % 2
        # The corners of each square: two rows, and two more that only lend their values.
        draws = [np.concatenate([rng.permutation(rows) for _ in range(rounds)]) for _ in range(2)]
        corners = np.concatenate([one[: len(one) // 2 * 2].reshape(2, -1) for one in draws])

        squares = []
        for part in np.array_split(corners, -(-corners.shape[1] // _SCORE_SQUARES), axis=1):
            values = [along.values[along.own[lender]] for lender in part[2:]]
            tables = [self.frame[own].with_columns(one) for own in part[:2] for one in values]
            raw = np.stack(self._predict(tables), axis=1)
            gaps, slack = self.gauge.difference(raw[:, :2], raw[:, 2:])
            size = np.abs(gaps[:, 1] - gaps[:, 0])
            squares.append(np.where(size > slack.sum(axis=1), size, 0) ** 2)
        weights = self.gauge.weights[corners].prod(axis=0)
        return np.sqrt(np.average(np.concatenate(squares), axis=0, weights=weights) / 4)

    # Curves

    def _blocks(self, points: int) -> Iterator[np.ndarray]:
        """Yield the rows of each block, and move the progress bar."""
        cells = max(points * self.gauge.own_raw.shape[1], self.frame.width)
        count = -(-self.frame.height // max(1, _BLOCK_POINTS // cells))
        for number, block in enumerate(np.array_split(np.arange(self.frame.height), count)):
            # The workers would otherwise fill the whole bar at each of a block's many sweeps.
            with stage_part(number / count, number / count):
                yield block
            finish_step(number + 1, count)

    def _typical_row(self, along: FullRange) -> int:
        """The row that all are set beside, so that those which differ are the unusual ones."""
        ordinary = np.flatnonzero(self.gauge.is_ordinary)
        candidates = ordinary[spread_out(len(ordinary), _CANDIDATE_ROWS)]
        with stage_part(0, 0):
            [curves] = self.gauge.values(self._sweep(self.frame[candidates], along))
        return int(candidates[typical_curve(curves.reshape(len(candidates), -1))])

    def _curves(self, block: np.ndarray, along: FullRange, reference: int | None) -> _Curves:
        around = along.around_own(block)
        raw = self._raw_curves(self.frame[block], along, around)
        tried = _tried(along, around)
        if reference is None:
            [values] = self.gauge.values(raw)
            return _Curves(block, along, tried, values, self.gauge.slack(raw, values))
        row = self.frame[reference]
        gaps, slack = self.gauge.difference(raw, self._raw_curves(row, along, around))
        return _Curves(block, along, tried, gaps, slack, row, reference)

    def _pair_curves(
        self, block: np.ndarray, first: FullRange, second: FullRange
    ) -> Iterator[_Curves]:
        """Each row's curve along one feature, less its curve at other values of the other."""
        rows = self.frame[block]
        longer, shorter = sorted((first, second), key=lambda one: -len(one.swept))
        for along, partner in ((longer, shorter), (shorter, longer)):
            around = along.around_own(block)
            tried = _tried(along, around)
            raw = self._raw_curves(rows, along, around)
            chosen = _partner_values(block, along, partner)
            for indices in chosen:
                others = rows.with_columns(partner.values[indices])
                gaps, slack = self.gauge.difference(raw, self._raw_curves(others, along, around))
                yield _Curves(block, along, tried, gaps, slack, others, None, along is second)
            if len(chosen) >= len(partner.positions):
                return  # every value of the partner was tried, so the other way adds nothing

    def _raw_curves(self, rows: pl.DataFrame, along: FullRange, around: np.ndarray) -> np.ndarray:
        """(m, P, raw columns) at the values of `_tried`. One row may stand for all m."""
        swept = self._sweep(rows, along)
        if rows.height < len(around):
            swept = np.repeat(swept, len(around), axis=0)
            rows = rows[np.zeros(len(around), dtype=int)]
        if not around.size:
            return swept
        tables = [rows.with_columns(along.values[indices]) for indices in around.T]
        return _merged(along, around, swept, np.stack(self._predict(tables), axis=1))

    def _sweep(self, rows: pl.DataFrame, along: FullRange) -> np.ndarray:
        values = along.values[along.swept]
        parts = [values]  # the tree sweep divides its own work
        if not self.sweeper.reads_trees:
            parts = list(values.iter_slices(max(1, _TASK_POINTS // rows.height)))
        return np.concatenate(_answers(self.sweeper.sweep(rows, parts)), axis=1)

    def _predict(self, tables: Sequence[pl.DataFrame]) -> list[np.ndarray]:
        return _answers(self.sweeper.predict(tables))

    # Running extremes

    def _add(self, curves: _Curves) -> None:
        is_near = None
        for output, tally in enumerate(self.everywhere):
            values = curves.values[..., output]
            is_moved = self._update(tally, curves, values, curves.slack[..., output])
            if self.near_data is None or not is_moved:
                continue
            if is_near is None:
                is_near = self.near_data(curves.block, curves.tried)
            near_values = np.where(is_near, values, np.nan)
            self._update(self.near[output], curves, near_values, curves.slack[..., output])

    def _update(self, tally: Tally, curves: _Curves, values: np.ndarray, slack: np.ndarray) -> bool:
        """Take in one output's curves. Returns whether any of them moves against the rule."""
        block = curves.block
        moves = worst_moves(self.rule, values, slack)
        tally.has_gap[block] |= np.isnan(values).any(axis=1)
        tally.sizes[block] = np.maximum(tally.sizes[block], moves.size)
        worst = int(moves.size.argmax())
        if moves.size[worst] > tally.largest:
            tally.largest = float(moves.size[worst])
            ends = curves.tried[worst, [moves.start[worst], moves.end[worst]]]
            tally.witness, tally.table_rows = self._witness(curves, worst, ends)
        return bool(moves.size.any())

    def _witness(
        self, curves: _Curves, index: int, ends: np.ndarray
    ) -> tuple[pl.DataFrame, tuple[int, ...]]:
        row = int(curves.block[index])
        values = curves.along.values[ends]
        changed = self.frame[[row, row]].with_columns(values)
        if curves.others is None:
            return changed, (row, row)
        if curves.other_row is not None:
            index = 0
        other = curves.others[[index, index]].with_columns(values)
        square = pl.concat([changed, other], how="vertical_relaxed")
        if curves.is_along_partner:
            square = square[[0, 2, 1, 3]]
        other_row = row if curves.other_row is None else curves.other_row
        return square, (row, row, other_row, other_row)


def _partner_values(block: np.ndarray, along: FullRange, partner: FullRange) -> list[np.ndarray]:
    """
    For each round, (m) the value of the partner that each row is given.

    If there are too many to give every row all of them, each gets both ends and "missing", and the
    rest are dealt out in turn, so that every value meets many rows.
    """
    swept = partner.swept
    ends = np.unique([0, partner.present_count - 1, swept[-1]])
    rounds = max(_FEWEST_ROUNDS, _PAIR_POINTS // (len(along.own) * len(along.swept)))
    if len(swept) <= rounds + len(ends):
        return [np.full(len(block), value) for value in swept]
    rounds = min(rounds, _MOST_ROUNDS)
    dealt = [swept[(block + turn * len(swept) // rounds) % len(swept)] for turn in range(rounds)]
    return [*(np.full(len(block), end) for end in ends), *dealt]


def _tried(along: FullRange, around: np.ndarray) -> np.ndarray:
    """(m, P) the indices of the values that each row is tried at, rising."""
    swept = np.broadcast_to(along.swept, (len(around), len(along.swept)))
    return _merged(along, around, swept, around)


def _merged(along: FullRange, around: np.ndarray, swept: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Each row of `swept` (m, G, ...), with its `own` (m, 3, ...) put in at the values `around`."""
    rows, points, *rest = swept.shape
    places = np.searchsorted(along.swept, around) + points * np.arange(rows)[:, None]
    merged = np.insert(swept.reshape(-1, *rest), places.ravel(), own.reshape(-1, *rest), axis=0)
    return merged.reshape(rows, -1, *rest)


def _answers(answers: Sequence[np.ndarray | ModelError]) -> list[np.ndarray]:
    arrays = []
    for answer in answers:
        if isinstance(answer, ModelError):
            raise answer
        arrays.append(answer)
    return arrays
