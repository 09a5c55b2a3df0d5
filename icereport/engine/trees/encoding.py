"""What the trees see: rows and grid_values after the pipeline's steps and the library's own conversion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from icereport.engine.trees.lanes import EncodedGrid
from icereport.errors import one_line
from icereport.inputs.layout import Layout
from icereport.inputs.silence import silence_warnings
from icereport.inputs.tree_form import Ensemble, Unreadable

_PROBE_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Encoder:
    layout: Layout
    steps: Sequence[Any]  # each of whose output columns depends on one input column
    ensemble: Ensemble

    def encode(self, frame: pl.DataFrame) -> np.ndarray:
        """(columns of the model's input, rows)"""
        table = self.layout.build(frame)
        try:
            with silence_warnings:
                for step in self.steps:
                    table = step.transform(table)
                return np.ascontiguousarray(self.ensemble.as_input(table).T, dtype=np.float64)
        except Unreadable:
            raise
        except Exception as error:
            raise Unreadable(f"its input could not be prepared: {one_line(error, 80)}") from error

    def encode_with_grid_values(
        self, rows: pl.DataFrame, grid_values: Sequence[pl.DataFrame]
    ) -> tuple[np.ndarray, list[EncodedGrid]]:
        """The rows as `encode` gives them, and each frame of grid_values. Their dtypes must be the rows'."""
        pool, starts = _pooled(rows, grid_values)
        encoded = self.encode(pool)
        if self.steps or not self.ensemble.keeps_columns:
            sources = self._sources(pool, encoded)
        elif len(encoded) == pool.width:
            sources = np.arange(pool.width)
        else:
            raise Unreadable("its input does not have the table's columns")
        place_of = {name: place for place, name in enumerate(rows.columns)}
        found = []
        for frame, start in zip(grid_values, starts, strict=True):
            columns = np.concatenate(
                [np.flatnonzero(sources == place_of[name]) for name in frame.columns]
            )
            found.append(EncodedGrid(columns, encoded[columns, start : start + frame.height]))
        return encoded[:, : rows.height], found

    def _sources(self, pool: pl.DataFrame, encoded: np.ndarray) -> np.ndarray:
        """
        For each encoded column, the table's column that it comes from, or -1 if it never varies.

        An encoded column has a witness: a row where it differs from the first row. Probe b takes from the
        witness the table's columns whose position has bit b set, and the rest from the first row. The
        probes in which the encoded column changes spell its source's position.
        """
        varies = _differs(encoded, encoded[:, :1])
        witnesses, witness_of = np.unique(varies.argmax(axis=1), return_inverse=True)
        bits = np.arange(pool.width.bit_length())
        at_once = max(1, _PROBE_CELLS // (len(witnesses) * max(len(encoded), pool.width)))
        numbers, each = np.zeros(len(encoded), dtype=np.intp), np.arange(len(encoded))
        for some in np.split(bits, bits[at_once::at_once]):
            picks = (
                np.outer(number >> some & 1, witnesses).ravel()
                for number in range(1, pool.width + 1)
            )
            probes = pl.DataFrame(
                [column.gather(pick) for column, pick in zip(pool, picks, strict=True)]
            )
            answers = self.encode(probes).reshape(len(encoded), len(some), -1)[each, :, witness_of]
            changed = _differs(answers, encoded[:, :1])
            if (changed & _differs(answers, encoded[each, witnesses[witness_of]][:, None])).any():
                raise Unreadable("its pipeline mixes columns")
            numbers += changed @ (1 << some)
        if ((numbers > 0) != varies.any(axis=1)).any() or numbers.max() > pool.width:
            raise Unreadable("its pipeline mixes columns")
        return numbers - 1


def _pooled(
    rows: pl.DataFrame, grid_values: Sequence[pl.DataFrame]
) -> tuple[pl.DataFrame, list[int]]:
    """
    The rows with every feature's grid_values below them, side by side, and the row at which each frame starts.
    Columns are encoded independently, so one small table serves for all features.
    """
    pieces = {column.name: [column] for column in rows}
    heights, starts = dict.fromkeys(pieces, rows.height), []

    def pad(name: str, height: int) -> None:
        if height > heights[name]:
            pieces[name].append(pieces[name][0].new_from_index(0, height - heights[name]))

    for frame in grid_values:
        starts.append(max(heights[name] for name in frame.columns))
        for column in frame:
            pad(column.name, starts[-1])
            pieces[column.name].append(column)
            heights[column.name] = starts[-1] + frame.height
    tallest = max(heights.values())
    for name in pieces:
        pad(name, tallest)
    return pl.DataFrame([pl.concat(parts, rechunk=True) for parts in pieces.values()]), starts


def _differs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first != second) & ~(np.isnan(first) & np.isnan(second))
