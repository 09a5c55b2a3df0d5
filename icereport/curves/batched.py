"""Computes any model's curves by writing grid values into copies of the rows and predicting."""

import numpy as np
import polars as pl

from icereport.curves.workers import backend_hidden, stop_if_abandoned
from icereport.models.predictor import Predictor
from icereport.models.probes import batch_rows


def changed_rows(rows: pl.DataFrame, grid_values: pl.DataFrame) -> pl.DataFrame:
    """
    The first row with each grid value written in, then the second row, and so on.

    Trees predict up to twice as fast when a row takes nearly the same paths as the one before it.
    """
    copies = rows[np.repeat(np.arange(rows.height), grid_values.height)]
    return copies.with_columns(grid_values[np.tile(np.arange(grid_values.height), rows.height)])


def predict_rows(predictor: Predictor, rows: pl.DataFrame) -> np.ndarray:
    """(rows, raw columns) predictions for the rows as they are."""
    batches = rows.iter_slices(batch_rows(rows))
    return np.concatenate([_predict(predictor, batch) for batch in batches])


def predict_on_grid(
    predictor: Predictor, rows: pl.DataFrame, grid_values: pl.DataFrame
) -> np.ndarray:
    """(rows, grid values, raw columns) predictions for each row at each grid value."""
    blocks = rows.iter_slices(batch_rows(rows))
    return np.concatenate([_predict_block(predictor, block, grid_values) for block in blocks])


def _predict_block(
    predictor: Predictor, rows: pl.DataFrame, grid_values: pl.DataFrame
) -> np.ndarray:
    """`predict_on_grid` for no more rows than one batch holds."""
    values_per_batch = batch_rows(rows) // rows.height
    predictions = []
    for values in grid_values.iter_slices(values_per_batch):
        raw = _predict(predictor, changed_rows(rows, values))
        predictions.append(raw.reshape(rows.height, values.height, -1))
    return np.concatenate(predictions, axis=1)


def _predict(predictor: Predictor, rows: pl.DataFrame) -> np.ndarray:
    stop_if_abandoned()
    with backend_hidden():
        return predictor.raw(rows)
