"""Checks some points of the tree sweep's curves against the model's own predictions."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from icereport.curves.batched import predict_rows
from icereport.errors import ModelError
from icereport.models.predictor import Predictor
from icereport.models.trees import Ensemble, Unreadable

_POINTS_IN_ALL = 256
_FEWEST_POINTS_A_FEATURE = 4
_CELLS_AT_ONCE = 4_000_000


class Check:
    """Some points of every feature's curves, and what the model itself predicts there."""

    def __init__(
        self,
        predictor: Predictor,
        rows: pl.DataFrame,
        grids: Sequence[pl.DataFrame],
        encoded: np.ndarray,
    ) -> None:
        """`encoded` (columns, rows) is `rows` as the trees see them."""
        points = max(_FEWEST_POINTS_A_FEATURE, _POINTS_IN_ALL // len(grids))
        shape = (len(grids), points)
        grid_sizes = np.array([grid.height for grid in grids])
        random = np.random.default_rng(0)
        self.row_index = random.integers(rows.height, size=shape)
        self.grid_index = random.integers(grid_sizes[:, None], size=shape)

        # Libraries differ most over missing and extreme values, and some refuse them. So the
        # points include the row with most such values, and both ends of every grid.
        self.row_index[:, 0] = (~np.isfinite(encoded)).sum(axis=0).argmax()
        self.grid_index[:, 1] = 0
        self.grid_index[:, 2] = grid_sizes - 1

        features_at_once = max(1, _CELLS_AT_ONCE // (points * rows.width))
        predictions = []
        for start in range(0, len(grids), features_at_once):
            span = slice(start, start + features_at_once)
            table = _rows_at_points(rows, grids[span], self.row_index[span], self.grid_index[span])
            try:
                predictions.append(predict_rows(predictor, table))
            except ModelError as error:
                raise Unreadable("the model refuses some of the changed rows") from error
        self.expected = np.concatenate(predictions)  # (features x points, raw columns)

    def require_agreement(self, curves: Sequence[np.ndarray], ensemble: Ensemble) -> None:
        """Raise `Unreadable` unless the curves (rows, grid values, raw columns) match the model."""
        points = zip(curves, self.row_index, self.grid_index, strict=True)
        found = np.concatenate([raw[row, grid_value] for raw, row, grid_value in points])
        if not _agree(found, self.expected, ensemble):
            raise Unreadable("the tree sweep did not match the model's own predictions")


def _agree(found: np.ndarray, expected: np.ndarray, ensemble: Ensemble) -> bool:
    if found.shape != expected.shape or not np.isfinite(expected).all():
        return False
    size = np.abs(expected)
    if ensemble.single_precision:
        # The model rounds after each tree, at the size of its running sum.
        rounding = 2 * np.finfo(np.float32).eps * (4 + np.sqrt(ensemble.tree_count))
        tolerance = rounding * (size.max(axis=0) + np.abs(ensemble.base).max())
    else:
        tolerance = 1e-9 * (size + np.median(size, axis=0))
    return bool((np.abs(found - expected) <= tolerance).all())


def _rows_at_points(
    rows: pl.DataFrame, grids: Sequence[pl.DataFrame], row_index: np.ndarray, grid_index: np.ndarray
) -> pl.DataFrame:
    """One row for each point, with its grid value written in. Indices are (features, points)."""
    # Grid values are appended to their column, so that one gather builds each new column.
    columns = {name: rows[name] for grid in grids for name in grid.columns}
    picks = {name: row_index.astype(np.uint32) for name in columns}
    for feature, grid in enumerate(grids):
        for values in grid:
            name = values.name
            picks[name][feature] = len(columns[name]) + grid_index[feature]
            columns[name] = columns[name].clone().append(values)
    gathered = [column[picks[name].ravel()] for name, column in columns.items()]
    return rows[row_index.ravel()].with_columns(gathered)
