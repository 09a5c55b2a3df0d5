"""Makes one refit and sweeps it, with its predictions put on the audited model's scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from icereport.curves.sweeper import Sweeper
from icereport.errors import ModelError
from icereport.models.response_types import response_type_of
from icereport.models.scales import Scale
from icereport.settings import Settings
from icereport.stats.evidence.drawing import Drawing, Grids, draw
from icereport.stats.evidence.variation import Averages, CommonRows
from icereport.stats.refitting import Learner
from icereport.stats.refitting.folds import predict_held_out, with_seen_values


@dataclass(frozen=True, eq=False)
class Fold:
    """All that a worker needs for one refit."""

    learner: Learner
    seen: pl.DataFrame
    y: np.ndarray  # (seen rows, columns)
    weights: np.ndarray | None  # (seen rows)
    tested: pl.DataFrame
    grids: Grids
    common: CommonRows | None  # None if the refits' variation is not wanted
    scale: Scale  # the report's
    outputs: int
    settings: Settings


def refit_and_draw(fold: Fold) -> tuple[Drawing, Averages | None]:
    """What a refit draws for the fold's tested rows, and its averages over the common rows."""
    refit = _Refit(fold)
    drawing = draw(refit.sweep, fold.tested, fold.grids, refit.scale.noise)
    if fold.common is None:
        return drawing, None
    return drawing, Averages.of(refit.sweep, refit.responses(fold.common.rows), fold.common)


class _Refit:
    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        self._predictor = fold.learner.fit(fold.seen, fold.y, fold.weights)
        self._sweeper = Sweeper(self._predictor, fold.settings)
        model = self._predictor.model
        audited = fold.scale
        raw_columns = self._predictor.raw(fold.seen.head(1)).shape[1]
        kind, name = audited.kind.scale_for_refit(
            audited.name, response_type_of(model), raw_columns
        )
        self.scale = Scale(name, kind, max(model.epsilon, audited.epsilon), audited.floor)

    def sweep(self, rows: pl.DataFrame, grids: Sequence[pl.DataFrame]) -> list[np.ndarray | None]:
        seen = self._fold.seen
        curves: list[np.ndarray | None] = []
        for grid, raw in zip(grids, self._sweeper.sweep(rows, grids), strict=True):
            if isinstance(raw, ModelError):
                # A strict encoder refuses a rare level whose rows are all in this fold.
                seen_grid = with_seen_values(grid, seen.select(grid.columns))
                (raw,) = self._sweeper.sweep(with_seen_values(rows, seen), [seen_grid])
            if isinstance(raw, ModelError):
                curves.append(None)
            else:
                curves.append(self._on_scale(raw, self.scale))
        return curves

    def responses(self, rows: pl.DataFrame) -> np.ndarray:
        raw = predict_held_out(self._predictor, rows, self._fold.seen)
        return self._on_scale(raw, replace(self.scale, name="response"))

    def _on_scale(self, raw: np.ndarray, scale: Scale) -> np.ndarray:
        """(..., outputs) in the audited model's columns."""
        labels = self._predictor.model.labels
        classes = self._fold.learner.classes
        if raw.shape[-1] > 1 and classes and set(labels) == set(classes):
            raw = raw[..., [labels.index(label) for label in classes]]
        scaled = scale.apply(raw)
        outputs = self._fold.outputs
        if outputs == 1 and scaled.shape[-1] == 2 and scale.kind.is_class:
            return scaled[..., 1:]  # the audited function gives only the second class's probability
        if scaled.shape[-1] != outputs:
            raise ModelError(f"it has {scaled.shape[-1]} outputs in place of {outputs}")
        return scaled
