"""Holding points of the swept curves against the model's own predictions."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from icereport.engine.general import predict_rows
from icereport.errors import ModelError
from icereport.inputs.predictor import Predictor
from icereport.inputs.tree_form import Ensemble, Unreadable

_POINTS_IN_ALL = 256
_FEWEST_POINTS_A_FEATURE = 4
_CELLS_AT_ONCE = 4_000_000


class Check:
    """Some points of every feature's curves, and what the model itself predicts there."""

    def __init__(
        self,
        predictor: Predictor,
        rows: pl.DataFrame,
        grid_values: Sequence[pl.DataFrame],
        encoded: np.ndarray,
    ) -> None:
        count = max(_FEWEST_POINTS_A_FEATURE, _POINTS_IN_ALL // len(grid_values))
        random = np.random.default_rng(0)
        self.rows = random.integers(rows.height, size=(len(grid_values), count))
        self.grid_values = random.integers(
            [[frame.height] for frame in grid_values], size=self.rows.shape
        )
        # Libraries differ most over missing and extreme values, and some refuse them.
        self.rows[:, 0] = (~np.isfinite(encoded)).sum(axis=0).argmax()
        self.grid_values[:, 1], self.grid_values[:, 2] = (
            0,
            [frame.height - 1 for frame in grid_values],
        )
        step = max(1, _CELLS_AT_ONCE // (count * rows.width))
        spans = [slice(start, start + step) for start in range(0, len(grid_values), step)]
        try:
            tables = (
                _written(rows, grid_values[span], self.rows[span], self.grid_values[span])
                for span in spans
            )
            self.expected = np.concatenate([predict_rows(predictor, table) for table in tables])
        except ModelError as error:
            raise Unreadable("the model refuses some of the changed rows") from error

    def require_agreement(self, curves: Sequence[np.ndarray], ensemble: Ensemble) -> None:
        points = zip(curves, self.rows, self.grid_values, strict=True)
        found = np.concatenate([raw[rows, grid_values] for raw, rows, grid_values in points])
        if found.shape != self.expected.shape or not _agree(found, self.expected, ensemble):
            raise Unreadable("the tree sweep did not match the model's own predictions")


def _agree(found: np.ndarray, expected: np.ndarray, ensemble: Ensemble) -> bool:
    if not np.isfinite(expected).all():
        return False
    size = np.abs(expected)
    if ensemble.single_precision:
        # The model rounds after each tree, at the size of its running sum.
        rounding = 2 * np.finfo(np.float32).eps * (4 + np.sqrt(ensemble.tree_count))
        tolerance = rounding * (size.max(axis=0) + np.abs(ensemble.base).max())
    else:
        tolerance = 1e-9 * (size + np.median(size, axis=0))
    return bool((np.abs(found - expected) <= tolerance).all())


def _written(
    rows: pl.DataFrame, grid_values: Sequence[pl.DataFrame], row_at: np.ndarray, plug_at: np.ndarray
) -> pl.DataFrame:
    """The rows `row_at` (features, points), each with its feature's plug `plug_at` written in."""
    columns = rows.to_dict()
    picks = {name: row_at.astype(np.uint32) for name in columns}
    for feature, frame in enumerate(grid_values):
        for column in frame:
            picks[column.name][feature] = len(columns[column.name]) + plug_at[feature]
            columns[column.name] = columns[column.name].clone().append(column)
    return pl.DataFrame(
        [column.gather(pl.Series(picks[name].ravel())) for name, column in columns.items()]
    )
