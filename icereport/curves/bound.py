"""Binds a model to a table, so that any mistake in the input shows before the long work starts."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from icereport.curves.batched import predict_rows
from icereport.curves.catalogue import Catalogue, catalogue
from icereport.curves.features import Feature, admit_given_levels
from icereport.curves.sweeper import Sweeper
from icereport.data.names import resolve_name
from icereport.data.table import Table
from icereport.errors import LimitError, ModelError, SettingsError
from icereport.maths import moments
from icereport.models.base import Model
from icereport.models.binding import bind
from icereport.models.predictor import Predictor
from icereport.models.scales import Scale, choose_scale
from icereport.results.output import Output, index_of_label
from icereport.settings import Settings
from icereport.settings.limits import MOST_CURVE_POINTS


@dataclass(frozen=True, eq=False)
class BoundModel:
    """A model that is ready to be swept over a table. It has no curves yet."""

    model: Model
    table: Table
    settings: Settings
    catalogue: Catalogue
    sweeper: Sweeper
    sample: np.ndarray  # (n) the rows of the table that get curves
    scale: Scale
    outputs: dict[Output, int]  # each one's column in what `scale.apply` returns
    raw_predictions: np.ndarray  # (n, raw columns) for the sampled rows as they are
    # What trials have shown of the model on this table. Copies share it, so none is made twice.
    trials: dict[str, Any] = field(default_factory=dict)

    @property
    def rows(self) -> pl.DataFrame:
        """The sampled rows."""
        return self.table.frame[self.sample]

    @property
    def weights(self) -> np.ndarray | None:
        """(n) the sampled rows' weights."""
        if self.table.weights is None:
            return None
        return self.table.weights[self.sample]

    @property
    def all_raw_predictions(self) -> np.ndarray:
        """(table rows, raw columns). Outside the sample, some may be NaN or infinite."""
        if "all rows" not in self.trials:
            self.trials["all rows"] = self._predict_all()
        return self.trials["all rows"]

    def _predict_all(self) -> np.ndarray:
        if len(self.sample) == self.table.frame.height:
            return self.raw_predictions
        try:
            return predict_rows(self.sweeper.predictor, self.table.frame)
        except ModelError:  # a row that gets no curves must not stop the audit
            raw = np.full((self.table.frame.height, self.raw_predictions.shape[1]), np.nan)
            raw[self.sample] = self.raw_predictions
            return raw

    @cached_property
    def all_responses(self) -> np.ndarray:
        """(table rows, outputs) `all_raw_predictions` on the response scale."""
        with np.errstate(all="ignore"):
            return replace(self.scale, name="response").apply(self.all_raw_predictions)

    def shares_of(self, rows: np.ndarray) -> np.ndarray:
        """The weights of some rows of the table, scaled to sum to one."""
        if self.table.weights is None:
            return moments.normalised(None, len(rows))
        return moments.normalised(self.table.weights[rows], len(rows))

    def row_names(self, rows: np.ndarray) -> list[str]:
        """What to call some rows of the table: their ids, or else "row 17"."""
        if self.table.ids is not None:
            return list(self.table.ids[rows])
        return [f"row {position}" for position in self.table.positions[rows]]

    def varying_feature(self, wanted: object) -> Feature:
        """The feature that a setting names. It must have a grid, but need not be swept."""
        name = resolve_name(wanted, self.catalogue.names, "feature")
        if name not in self.catalogue.features:
            raise SettingsError(
                f"{name!r} is constant, empty or free text, so it cannot be paired or give colours."
            )
        return self.catalogue.features[name]


def bind_model(
    model: Any, X: Any, y: Any, settings: Settings, chosen_only: bool = False
) -> BoundModel:
    """
    Match the table to the model, and choose the grids, the rows, the scale and the outputs.

    With `chosen_only`, features that will not be swept get no grid.
    """
    adapter, table = bind(model, X, y, settings)
    return bind_adapted(adapter, table, settings, chosen_only)


def bind_adapted(
    adapter: Model, table: Table, settings: Settings, chosen_only: bool = False
) -> BoundModel:
    """`bind_model`, for a model that is already adapted, with the table shaped to it."""
    table = admit_given_levels(table, settings)
    found = catalogue(adapter, table, settings, chosen_only)
    sample = table.sample(settings.rows, settings.seed)
    _require_within_limit(len(sample), [found.features[name] for name in found.chosen], adapter)
    predictor = Predictor(adapter, table.layout)
    raw = predict_rows(predictor, table.frame[sample])
    _require_finite(raw, table.positions[sample])
    scale = choose_scale(settings.scale, adapter, raw, pl.Float32 in table.frame.dtypes)
    outputs = choose_outputs(adapter, table, scale, raw.shape[1], settings.output)
    if settings.threshold is None:
        settings = replace(settings, threshold=own_threshold(adapter, outputs))
    return BoundModel(
        model=adapter,
        table=table,
        settings=settings,
        catalogue=found,
        sweeper=Sweeper(predictor, settings),
        sample=sample,
        scale=scale,
        outputs=outputs,
        raw_predictions=raw,
    )


def choose_outputs(
    model: Model, table: Table, scale: Scale, raw_columns: int, wanted: Any
) -> dict[Output, int]:
    """
    The outputs to explain, each with its column in what `scale.apply` returns.

    That is the one labelled `wanted`, or else the second of two classes, or else all of them.
    """
    kind = scale.kind
    labels = kind.labels(model, table.target_names, raw_columns)
    if wanted is None:
        columns = kind.default_columns(len(labels))
    else:
        columns = [index_of_label(labels, wanted)]
    target_name = ""
    if len(table.target_names) == 1:
        target_name = table.target_names[0]
    if model.objective.target_transform is not None:
        target_name = model.objective.target_transform
    outputs = {}
    for column in columns:
        label = labels[column]
        subject = kind.subject(label, target_name, raw_columns)
        caption = kind.caption(label)
        outputs[Output(label, scale.name, kind.is_class, subject, scale.shift, caption)] = column
    return outputs


def own_threshold(model: Model, outputs: dict[Output, int]) -> float | None:
    """The model's own cut-off, for the one of its two classes that is explained."""
    cut_off = model.output.cut_off
    if cut_off is None or 1 in outputs.values():
        return cut_off
    return -cut_off if model.link == "score" else 1 - cut_off


def _require_finite(raw: np.ndarray, positions: np.ndarray) -> None:
    bad = np.flatnonzero(~np.isfinite(raw).all(axis=1))
    if len(bad):
        raise ModelError(
            f"The model's prediction is not finite (NaN or infinite) for {len(bad):,} of "
            f"{len(raw):,} rows, first at row position {positions[bad[0]]}; "
            "make it handle those rows, or leave them out."
        )


def _require_within_limit(rows: int, features: list[Feature], model: Model) -> None:
    outputs = len(model.labels)
    if model.output.is_classifier and outputs == 2:
        outputs = 1  # only the positive class is explained
    points = rows * outputs * sum(feature.grid_values.height for feature in features)
    if points > MOST_CURVE_POINTS:
        raise LimitError(
            f"Rows x grid points x outputs comes to {points:,}, past the limit of "
            f"{MOST_CURVE_POINTS:,}; lower `rows` or `grid`, or choose `features`."
        )
