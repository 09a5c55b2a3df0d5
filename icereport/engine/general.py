"""The general path: write each grid value into copies of the rows, and predict in large batches."""

import numpy as np
import polars as pl

from icereport.engine.parallel import backend_hidden, stop_if_abandoned
from icereport.inputs.predictor import Predictor

BATCH_CELLS = 4_000_000  # rows x columns in one call of predict: about 32 MB of floats
BATCH_ROWS = 100_000  # a kernel model's working memory grows with the rows alone


def changed_rows(rows: pl.DataFrame, plugs: pl.DataFrame) -> pl.DataFrame:
    """All the rows with the first plug written in, then all with the second, and so on."""
    repeated = plugs[np.repeat(np.arange(plugs.height), rows.height)]
    # Building the model's table copies each column anyway, so only very short pieces are joined first.
    return pl.concat([rows] * plugs.height, rechunk=rows.height < 200).with_columns(repeated)


def predict_rows(predictor: Predictor, rows: pl.DataFrame) -> np.ndarray:
    """(n, raw columns)"""
    return np.concatenate([_predict(predictor, part) for part in rows.iter_slices(_batch_rows(rows))])


def predict_plugged(predictor: Predictor, rows: pl.DataFrame, plugs: pl.DataFrame) -> np.ndarray:
    """(n, plugs, raw columns)"""
    batch = _batch_rows(rows)
    return np.concatenate([_block(predictor, part, plugs, batch) for part in rows.iter_slices(batch)])


def _block(predictor: Predictor, rows: pl.DataFrame, plugs: pl.DataFrame, batch: int) -> np.ndarray:
    answers = [_predict(predictor, changed_rows(rows, some)) for some in plugs.iter_slices(batch // rows.height)]
    return np.concatenate(answers).reshape(plugs.height, rows.height, -1).transpose(1, 0, 2)


def _predict(predictor: Predictor, rows: pl.DataFrame) -> np.ndarray:
    stop_if_abandoned()
    with backend_hidden():
        return predictor.raw(rows)


def _batch_rows(rows: pl.DataFrame) -> int:
    return max(1, min(BATCH_ROWS, BATCH_CELLS // rows.width))
