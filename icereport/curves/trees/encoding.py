"""Encodes rows and grid values as the trees see them, after the steps of the model's pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from icereport.curves.trees.grid_masks import EncodedGrid
from icereport.data.layout import Layout
from icereport.errors import one_line
from icereport.models.trees import Ensemble, Unreadable
from icereport.process import silence_warnings

_PROBE_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Encoder:
    """Everything that happens to a table on its way to the trees."""

    layout: Layout
    steps: Sequence[Any]  # each output column of a step depends on one of its input columns
    ensemble: Ensemble

    def encode(self, frame: pl.DataFrame) -> np.ndarray:
        """(encoded columns, rows) the model's input for these rows."""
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

    def encode_with_grids(
        self, rows: pl.DataFrame, grids: Sequence[pl.DataFrame]
    ) -> tuple[np.ndarray, list[EncodedGrid]]:
        """Encode the rows and each feature's grid values, which must have the rows' dtypes."""
        stacked, starts = _stack(rows, grids)
        encoded = self.encode(stacked)
        if self.steps or not self.ensemble.keeps_columns:
            sources = self._find_sources(stacked, encoded)
        elif len(encoded) == stacked.width:
            sources = np.arange(stacked.width)
        else:
            raise Unreadable("its input does not have the table's columns")

        position_of = {name: position for position, name in enumerate(rows.columns)}
        encoded_grids = []
        for grid, start in zip(grids, starts, strict=True):
            by_name = [np.flatnonzero(sources == position_of[name]) for name in grid.columns]
            columns = np.concatenate(by_name)
            values = encoded[columns, start : start + grid.height]
            encoded_grids.append(EncodedGrid(columns, values))
        return encoded[:, : rows.height], encoded_grids

    def _find_sources(self, table: pl.DataFrame, encoded: np.ndarray) -> np.ndarray:
        """
        For each encoded column, the position of the table's column that it comes from, or -1 if
        it never varies.

        Number the table's columns from 1. For an encoded column, take a "witness": a row where it
        differs from the first row. Probe b is the first row, but with the witness's values in the
        columns whose number has bit b set. The encoded column changes in probe b only if its
        source is among those, so the probes spell out the source's number in binary.
        """
        in_first_row = encoded[:, :1]
        varies = _differs(encoded, in_first_row)
        witness_rows = varies.argmax(axis=1)
        witnesses, witness_index = np.unique(witness_rows, return_inverse=True)
        every_column = np.arange(len(encoded))
        in_witness = encoded[every_column, witness_rows][:, None]

        all_bits = np.arange(table.width.bit_length())
        cells_per_bit = len(witnesses) * max(len(encoded), table.width)
        bits_at_once = max(1, _PROBE_CELLS // cells_per_bit)
        source_numbers = np.zeros(len(encoded), dtype=np.intp)
        for start in range(0, len(all_bits), bits_at_once):
            bits = all_bits[start : start + bits_at_once]
            probes = self.encode(_probes(table, bits, witnesses))
            probes = probes.reshape(len(encoded), len(bits), len(witnesses))
            in_probe = probes[every_column, :, witness_index]  # (encoded columns, bits)
            changed = _differs(in_probe, in_first_row)
            # With a single source, a value is either the first row's or the witness's.
            if (changed & _differs(in_probe, in_witness)).any():
                raise Unreadable("its pipeline mixes columns")
            source_numbers += changed @ (1 << bits)

        has_source = source_numbers > 0
        if (has_source != varies.any(axis=1)).any() or source_numbers.max() > table.width:
            raise Unreadable("its pipeline mixes columns")
        return source_numbers - 1


def _probes(table: pl.DataFrame, bits: np.ndarray, witnesses: np.ndarray) -> pl.DataFrame:
    """The probes of `Encoder._find_sources`: a row for each bit and witness, in that order."""
    columns = []
    for number, column in enumerate(table, 1):
        has_bit = (number >> bits) & 1
        source_rows = np.outer(has_bit, witnesses)  # the witness, or else row 0
        columns.append(column.gather(source_rows.ravel()))
    return pl.DataFrame(columns)


def _stack(rows: pl.DataFrame, grids: Sequence[pl.DataFrame]) -> tuple[pl.DataFrame, list[int]]:
    """
    A table of the rows with the grids below them, and the row at which each grid starts.

    Columns are encoded independently, so the grids of different columns can stand side by side.
    Gaps are filled with the first row's value.
    """
    pieces = {column.name: [column] for column in rows}
    heights = dict.fromkeys(pieces, rows.height)

    def pad(name: str, height: int) -> None:
        gap = height - heights[name]
        if gap > 0:
            pieces[name].append(pieces[name][0].new_from_index(0, gap))

    starts = []
    for grid in grids:
        start = max(heights[name] for name in grid.columns)
        starts.append(start)
        for column in grid:
            pad(column.name, start)
            pieces[column.name].append(column)
            heights[column.name] = start + grid.height
    tallest = max(heights.values())
    for name in pieces:
        pad(name, tallest)
    columns = [pl.concat(column_pieces, rechunk=True) for column_pieces in pieces.values()]
    return pl.DataFrame(columns), starts


def _differs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Like `!=`, but one NaN equals another."""
    return (first != second) & ~(np.isnan(first) & np.isnan(second))
