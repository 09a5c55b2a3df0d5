"""One model swept over one table: the curves, and all that later stages need to ask for more."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from icereport.engine.catalogue import Catalogue, catalogue
from icereport.engine.features import Feature, admit_given_levels
from icereport.engine.general import predict_rows
from icereport.engine.outputs import choose_outputs
from icereport.engine.sweeper import Sweeper
from icereport.errors import LimitError, ModelError
from icereport.inputs.models.base import Model
from icereport.inputs.predictor import Predictor, bind
from icereport.inputs.scales import Scale, choose_scale
from icereport.inputs.table import Table
from icereport.results.curves import Curves
from icereport.results.output import Output
from icereport.settings import Settings
from icereport.settings.limits import MOST_CURVE_POINTS


@dataclass(frozen=True, eq=False)
class Study:
    model: Model
    table: Table
    settings: Settings
    catalogue: Catalogue
    sweeper: Sweeper
    sample: np.ndarray  # (n) indices into the pool
    scale: Scale
    outputs: dict[Output, int]  # each one's column in what `scale.apply` returns
    own: np.ndarray  # (n, raw columns) predictions for the rows as they are
    raw: dict[str, np.ndarray]  # (n, plugs, raw columns) for each feature that was swept
    skipped: dict[str, str]

    @property
    def rows(self) -> pl.DataFrame:
        return self.table.frame[self.sample]

    @property
    def weights(self) -> np.ndarray | None:
        return None if self.table.weights is None else self.table.weights[self.sample]

    def curves(self, name: str, scale: Scale | None = None) -> dict[Output, Curves]:
        scale = scale or self.scale
        axis, scaled = self.catalogue.features[name].axis, scale.apply(self.raw[name])
        points, rows = len(axis.grid), self.table.positions[self.sample]
        return {
            output: Curves(
                axis=axis,
                rows=rows,
                ice=np.ascontiguousarray(scaled[:, :points, column]),
                scale=scale.name,
                noise=scale.noise(scaled[:, :, column]),
                missing=scaled[:, points, column].copy() if scaled.shape[1] > points else None,
                weights=self.weights,
                smooth=self.settings.smooth,
            )
            for output, column in self.outputs.items()
        }


def run_study(model: Any, X: Any, y: Any, settings: Settings, chosen_only: bool = False) -> Study:
    return swept(prepared(model, X, y, settings, chosen_only))


def prepared(model: Any, X: Any, y: Any, settings: Settings, chosen_only: bool = False) -> Study:
    """A study with no curves yet: all that can be wrong with the input shows here, before the long work."""
    adapter, table = bind(model, X, y, settings)
    table = admit_given_levels(table, settings)
    found = catalogue(adapter, table, settings, chosen_only)
    sample = table.sample(settings.rows, settings.seed)
    _require_within_limit(len(sample), [found.features[name] for name in found.chosen], adapter)
    predictor = Predictor(adapter, table.layout)
    own = predict_rows(predictor, table.frame[sample])
    _require_finite(own, table.positions[sample])
    scale = choose_scale(settings.scale, adapter, own)
    if scale.link == "probability" and pl.Float32 in table.frame.dtypes:
        # A calibrator widens a score that was computed in single precision, which hides that it was.
        scale = replace(scale, epsilon=float(np.finfo(np.float32).eps))
    outputs = choose_outputs(adapter, table, scale, own.shape[1], settings.output)
    sweeper = Sweeper(predictor, settings)
    return Study(adapter, table, settings, found, sweeper, sample, scale, outputs, own, {}, found.skipped)


def swept(study: Study) -> Study:
    names = study.catalogue.chosen
    answers = study.sweeper.sweep(study.rows, [study.catalogue.features[name].plugs for name in names], "Curves")
    raw, skipped = {}, dict(study.skipped)
    for name, answer in zip(names, answers, strict=True):
        if isinstance(answer, ModelError):
            skipped[name] = f"changing it broke the model: {answer}"
        elif not _is_finite_on(study.scale, answer):
            skipped[name] = f"some of its values give predictions that are not finite on the {study.scale.name} scale"
        else:
            raw[name] = answer
    if names and all(isinstance(answer, ModelError) for answer in answers):
        raise answers[0]  # type: ignore[misc]
    return replace(study, raw=raw, skipped=skipped, scale=study.scale.fitted_to([study.own, *raw.values()]))


def _is_finite_on(scale: Scale, raw: np.ndarray) -> bool:
    """Every scale is monotone, so the extremes decide."""
    extremes = np.repeat([[raw.min()], [raw.max()]], raw.shape[-1], axis=1)
    return bool(np.isfinite(extremes).all() and np.isfinite(scale.apply(extremes)).all())


def _require_finite(own: np.ndarray, positions: np.ndarray) -> None:
    if len(bad := np.flatnonzero(~np.isfinite(own).all(axis=1))):
        raise ModelError(
            f"The model's prediction is not finite (NaN or infinite) for {len(bad):,} of {len(own):,} rows, first "
            f"at row position {positions[bad[0]]}; make it handle those rows, or leave them out."
        )


def _require_within_limit(rows: int, features: list[Feature], model: Model) -> None:
    outputs = 1 if model.is_classifier and len(model.labels) == 2 else len(model.labels)
    points = rows * outputs * sum(feature.plugs.height for feature in features)
    if points > MOST_CURVE_POINTS:
        raise LimitError(
            f"Rows x grid points x outputs comes to {points:,}, past the limit of {MOST_CURVE_POINTS:,}; "
            "lower `rows` or `grid`, or choose `features`."
        )
