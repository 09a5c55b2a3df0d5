"""Helpers for trying a model on a few rows, to learn how it wants its table."""

import numpy as np
import polars as pl

from icereport.data.layout import Layout
from icereport.models.base import Model
from icereport.process import silence_warnings

_MOST_LEVELS = 1_000  # a column with more is an id or free text
_MOST_CODES = 100  # a numeric column with more is a quantity
_ROWS_AT_ONCE = 20_000
_ROUNDING = 1e-5  # of the largest prediction; single precision varies with the batch by less


def tried(model: Model, layout: Layout, rows: pl.DataFrame) -> np.ndarray | None:
    """(rows, raw columns) predictions, or None if the model fails on these rows."""
    try:
        with silence_warnings:
            batches = rows.iter_slices(_ROWS_AT_ONCE)
            return np.concatenate([model.raw(layout.build(batch)) for batch in batches])
    except Exception:
        return None


def is_finite(predictions: np.ndarray | None) -> bool:
    """Whether the model gave a number for every row."""
    return predictions is not None and bool(np.isfinite(predictions).all())


def agree(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    """Whether two trials gave the same predictions but for rounding, or both failed."""
    if first is None or second is None:
        return first is second
    if first.shape != second.shape:
        return False
    size = np.abs(first[np.isfinite(first)]).max(initial=0)
    return np.allclose(first, second, rtol=0, atol=_ROUNDING * size, equal_nan=True)


def example_rows(frame: pl.DataFrame) -> np.ndarray:
    """Rising indices of rows that hold every level, a gap and both ends of each column.

    Each is the first row to hold its value, so levels first appear in the table's own order.
    """
    rows = [0]
    for column in frame:
        most = _MOST_LEVELS if column.dtype == pl.Enum else _MOST_CODES
        firsts = column.arg_unique()
        if len(firsts) <= most:
            rows.extend(firsts)
            continue
        rows.extend(column.is_null().arg_true().head(1))
        if column.dtype != pl.Enum:
            ends = [column.to_physical().arg_min(), column.to_physical().arg_max()]
            rows.extend(end for end in ends if end is not None)
    return np.unique(rows)
