"""The general path: write each grid value into copies of the rows, and predict in large batches."""

import numpy as np
import polars as pl

from icereport.engine.parallel import backend_hidden, stop_if_abandoned
from icereport.inputs.predictor import Predictor

BATCH_CELLS = 4_000_000  # rows x columns in one call of predict: about 32 MB of floats
BATCH_ROWS = 100_000  # a kernel model's working memory grows with the rows alone


def changed_rows(rows: pl.DataFrame, grid_values: pl.DataFrame) -> pl.DataFrame:
    """All the rows with the first plug written in, then all with the second, and so on."""
    repeated = grid_values[np.repeat(np.arange(grid_values.height), rows.height)]
    # Building the model's table copies each column anyway, so only very short pieces are joined first.
    return pl.concat([rows] * grid_values.height, rechunk=rows.height < 200).with_columns(repeated)


def predict_rows(predictor: Predictor, rows: pl.DataFrame) -> np.ndarray:
    """(n, raw columns)"""
    return np.concatenate(
        [_predict(predictor, part) for part in rows.iter_slices(_batch_rows(rows))]
    )


def predict_on_grid(
    predictor: Predictor, rows: pl.DataFrame, grid_values: pl.DataFrame
) -> np.ndarray:
    """(n, grid_values, raw columns)"""
    batch = _batch_rows(rows)
    return np.concatenate(
        [_block(predictor, part, grid_values, batch) for part in rows.iter_slices(batch)]
    )


def _block(
    predictor: Predictor, rows: pl.DataFrame, grid_values: pl.DataFrame, batch: int
) -> np.ndarray:
    answers = [
        _predict(predictor, changed_rows(rows, some))
        for some in grid_values.iter_slices(batch // rows.height)
    ]
    return np.concatenate(answers).reshape(grid_values.height, rows.height, -1).transpose(1, 0, 2)


def _predict(predictor: Predictor, rows: pl.DataFrame) -> np.ndarray:
    stop_if_abandoned()
    with backend_hidden():
        return predictor.raw(rows)


def _batch_rows(rows: pl.DataFrame) -> int:
    return max(1, min(BATCH_ROWS, BATCH_CELLS // rows.width))
