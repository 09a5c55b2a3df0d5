"""Looks for rows that break a rule, and has the model's own `predict` confirm them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from icereport.curves.batched import predict_rows
from icereport.curves.bound import BoundModel
from icereport.curves.sweeper import Sweeper
from icereport.errors import ModelError

# A breach adds up two or four predictions, each of which may have been rounded after every tree.
_ROUNDING_STEPS = 16
_POINTS_AT_ONCE = 500_000

# From curves (rows, values) to the rows and the values of their worst breach, and the sign with
# which each of those predictions counts towards its size.
Worst = Callable[[np.ndarray], tuple[list[int], list[int], list[int]]]


@dataclass(frozen=True, eq=False)
class Counterexample:
    """
    Rows that break a rule, in the table's own columns. The model takes `layout.build(rows)`.

    For a direction, a blank or `unused` there are two: before and after a change of the feature.
    For `additive` and a pair there are four: one change of the first feature, made twice with
    different effects. The second two rows differ from the first two in other features, which for
    a pair means only in the partner.
    """

    rows: pl.DataFrame
    predictions: np.ndarray  # (rows) the model's own, on the scale that was judged
    size: float  # of the change, or of the difference between the two changes
    # For each row, the table's row that it is but for the rule's features. None if made up.
    table_rows: tuple[int, ...] | None

    @property
    def is_made_up(self) -> bool:
        """Whether no row at hand was found to show the breach."""
        return self.table_rows is None


def worst_fall(curves: np.ndarray) -> tuple[list[int], list[int], list[int]]:
    """The largest fall from a curve's highest point so far."""
    falls = np.maximum.accumulate(curves, axis=1) - curves
    row, end = divmod(int(falls.argmax()), falls.shape[1])
    start = end - int(curves[row, end::-1].argmax())  # the last of equal peaks
    return [row, row], [start, end], [1, -1]


def worst_fall_to_last(curves: np.ndarray) -> tuple[list[int], list[int], list[int]]:
    """The largest fall from any value to the last."""
    falls = curves - curves[:, -1:]
    row, start = divmod(int(falls.argmax()), falls.shape[1])
    return [row, row], [start, falls.shape[1] - 1], [1, -1]


def widest_move(curves: np.ndarray) -> tuple[list[int], list[int], list[int]]:
    """The lowest and the highest point of the curve that moves most."""
    row = int(np.ptp(curves, axis=1).argmax())
    return [row, row], [int(curves[row].argmin()), int(curves[row].argmax())], [-1, 1]


def least_alike(curves: np.ndarray) -> tuple[list[int], list[int], list[int]]:
    """Two rows on which one change of value has very different effects."""
    _, (start, end), _ = widest_move(curves - curves.mean(axis=0))
    effects = curves[:, end] - curves[:, start]
    least, most = int(effects.argmin()), int(effects.argmax())
    return [least, least, most, most], [start, end, start, end], [1, -1, -1, 1]


def pair_breach(curves: np.ndarray, first_values: int) -> tuple[list[int], list[int], list[int]]:
    """As `least_alike`, within one row. The values are all pairs, the first feature's fastest."""
    surfaces = curves.reshape(len(curves), -1, first_values)  # (rows, second's, first's)
    joint = surfaces - surfaces[:, :1] - surfaces[:, :, :1] + surfaces[:, :1, :1]
    row = int(np.abs(joint).max(axis=(1, 2)).argmax())
    seconds, firsts, signs = least_alike(surfaces[row])
    values = [second * first_values + first for second, first in zip(seconds, firsts, strict=True)]
    return [row] * 4, values, signs


@dataclass(frozen=True, eq=False)
class WitnessSearch:
    """A search for one kind of breach of one prediction."""

    bound: BoundModel
    sweeper: Sweeper
    column: int  # of what `bound.scale.apply` returns, or of the raw predictions
    is_raw: bool
    tolerance: float
    worst: Worst
    sign: int = 1  # -1 turns the curves upside down, so that a rise is found as a fall

    def in_table(self, values: pl.DataFrame, most_rows: int | None = None) -> Counterexample | None:
        """Try these values in the table's rows, or in the first `most_rows` of them."""
        frame = self.bound.table.frame
        # The sampled rows come first, since they have curves on which a witness can be drawn.
        rest = np.setdiff1d(np.arange(frame.height), self.bound.sample)
        order = np.concatenate([self.bound.sample, rest])[:most_rows]
        height = max(2, _POINTS_AT_ONCE // max(1, values.height))
        for start in range(0, len(order), height):
            # Blocks overlap by a row, so that rows which differ are compared in some block.
            block = order[max(0, start - 1) : start + height]
            witness = self.in_rows(frame[block], values, block)
            if witness is not None:
                return witness
        return None

    def in_rows(
        self, rows: pl.DataFrame, values: pl.DataFrame, table_rows: np.ndarray | None = None
    ) -> Counterexample | None:
        """Try these values in some rows. They are made up, unless `table_rows` numbers them."""
        if values.height < 2:
            return None
        [raw] = self.sweeper.sweep(rows, [values])
        if isinstance(raw, ModelError):
            return None
        curves = self.sign * self._on_scale(raw)
        finite = np.flatnonzero(np.isfinite(curves).all(axis=1))
        if not len(finite):
            return None
        found, picked, signs = self.worst(curves[finite])
        chosen = finite[found]
        changed = rows[chosen].with_columns(values[picked])

        try:
            predictions = self._on_scale(predict_rows(self.sweeper.predictor, changed))
        except ModelError:
            return None
        size = float(self.sign * predictions @ signs)
        noise = self.bound.scale.noise(np.append(curves[chosen], curves[finite, 0]))
        noise = max(noise, self.bound.scale.noise(predictions))
        if not np.isfinite(size) or size <= max(self.tolerance, _ROUNDING_STEPS * noise):
            return None
        if table_rows is None:
            return Counterexample(changed, predictions, size, None)
        return Counterexample(changed, predictions, size, tuple(table_rows[chosen].tolist()))

    def _on_scale(self, raw: np.ndarray) -> np.ndarray:
        if self.is_raw:
            return raw[..., self.column]
        scale = self.bound.scale.fitted_to([self.bound.raw_predictions, raw])
        return scale.apply(raw)[..., self.column]
