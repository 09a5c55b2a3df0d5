"""Response types that are numbers: plain ones, and amounts from a model with a log link."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from icereport.errors import DataError, ModelError
from icereport.maths import moments
from icereport.models.base import Model
from icereport.models.response_types.base import ResponseType
from icereport.models.response_types.classes import (
    PROBABILITY_SCALES,
    FunctionProbabilities,
    Probabilities,
)
from icereport.models.response_types.families import Binomial, Normal, Poisson
from icereport.models.response_types.losses import (
    AbsoluteError,
    Deviance,
    LogLoss,
    Loss,
    Pinball,
    SquaredLogError,
)
from icereport.models.response_types.target import GivenTarget, Target
from icereport.results.output import Label

_TWEEDIE_POWERS = {"squared": 0.0, "poisson": 1.0, "gamma": 2.0}


@dataclass(frozen=True)
class Numbers(ResponseType):
    """The response itself. With a `shift`, the model was fitted to log(response + shift)."""

    quantiles: tuple[float, ...] = ()  # of the target, one for each output, if it predicts them
    of_shares: bool = False  # the target has other numbers than 0 and 1

    no_test_reason: ClassVar[str | None] = None

    def choose_scale(
        self, wanted: str, raw: np.ndarray, model_name: str
    ) -> tuple[ResponseType, str]:
        if self.shift and wanted in ("auto", "log"):
            return self, "log"
        if wanted in PROBABILITY_SCALES:
            if not _could_be_probabilities(raw):
                raise _needs_probabilities(wanted)
            if self.of_shares and raw.shape[-1] == 1:
                return Shares(), "probit" if wanted == "probit" else "logodds"
            return FunctionProbabilities().choose_scale(wanted, raw, model_name)
        if wanted == "log" and (raw <= 0).any():
            raise ModelError(
                "The log scale needs positive predictions, and some are not; "
                "use scale 'response' throughout."
            )
        if wanted == "auto":
            wanted = "response"
        return self.with_shift(0.0), wanted

    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        if scale != "log":
            return raw
        with np.errstate(all="ignore"):
            return np.log(raw + self.shift)

    def other_scale(self, scale: str, outputs: int) -> str | None:
        if not self.shift:
            return None
        return _log_or_response(other_than=scale)

    def caption(self, label: Label) -> str:
        if len(self.quantiles) > 1 and isinstance(label, int):
            return _quantile_words(self.quantiles[label])
        return ""

    def subject(self, label: Label, target_name: str, raw_columns: int) -> str:
        if self.caption(label) and target_name:
            return f"{self.caption(label)} of {target_name}"
        if self.caption(label):
            return self.caption(label)
        if raw_columns == 1:
            return target_name
        if isinstance(label, str):
            return label
        return f"output {label}"

    def check_target(self, target: np.ndarray, labels: tuple[Label, ...]) -> str | None:
        distinct = pd.Series(pd.unique(target[~pd.isna(target)]))
        if pd.to_numeric(distinct, errors="coerce").isna().any():
            raise DataError(
                "The model predicts numbers but the target holds text; "
                "give its own target, or none."
            )
        return None

    def numeric_target(self, target: np.ndarray) -> np.ndarray:
        values = pd.to_numeric(pd.Series(target), errors="coerce").to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan)

    def observed(self, target: np.ndarray, model: Model, outputs: int) -> np.ndarray | None:
        columns = target.reshape(len(target), -1).T
        if len(columns) == 1 and model.objective.quantiles:
            columns = columns.repeat(outputs, axis=0)
        if len(columns) != outputs:
            return None
        return np.column_stack([self.numeric_target(column) for column in columns])

    def loss(self, model: Model) -> Loss | None:
        if model.objective.quantiles:
            is_squared = model.objective.loss == "expectile"
            return Pinball(model.objective.quantiles, is_squared)
        if model.objective.loss == "logistic":
            return LogLoss(are_rivals=False)
        if model.output.log_shift or model.objective.loss == "squared_log":
            return SquaredLogError(model.output.log_shift)
        if model.objective.loss == "absolute":
            return AbsoluteError()
        if model.objective.loss == "tweedie":
            return Deviance(model.objective.tweedie_power)
        if model.objective.loss in _TWEEDIE_POWERS:
            return Deviance(_TWEEDIE_POWERS[model.objective.loss])
        if model.link == "log":
            return Deviance(_TWEEDIE_POWERS["poisson"])
        return Deviance(_TWEEDIE_POWERS["squared"])

    def margin_scale(self, scale: str) -> str:
        return scale

    def fit_measures(
        self,
        target: np.ndarray,
        predicted: np.ndarray,
        column: int,
        weights: np.ndarray,
        labels: tuple[Label, ...],
    ) -> dict[str, float]:
        actual = self.numeric_target(target)
        squared_error = weights @ (actual - predicted[:, column]) ** 2
        variance = float(moments.variance(actual, weights))
        measures = {}
        if variance:
            measures["R²"] = 1 - squared_error / variance
        measures["RMSE"] = np.sqrt(squared_error)
        return measures

    def read_target(self, given: GivenTarget) -> Target:
        if _seems_to_be_a_classifier(given):
            return FunctionProbabilities().read_target(given)
        values = _as_floats(given.y, outputs=given.raw.shape[1])
        if given.scale != "log":
            return Target.of(Normal(), values)
        if (values < 0).any():
            raise DataError(
                "The curves are on the log scale and the target has negative values; "
                "use scale 'response'."
            )
        return Target.of(Poisson(), values)

    def fitted_to_classes(self) -> ResponseType:
        return FunctionProbabilities()

    def with_shift(self, shift: float) -> ResponseType:
        return replace(self, shift=shift)


class Amounts(Numbers):
    """The logarithm of the response, as a Poisson, gamma or Tweedie model gives it."""

    refuses_negatives = True

    def choose_scale(
        self, wanted: str, raw: np.ndarray, model_name: str
    ) -> tuple[ResponseType, str]:
        if wanted in PROBABILITY_SCALES:
            raise _needs_probabilities(wanted)
        if wanted == "auto":
            wanted = "log"
        return self, wanted

    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        if scale == "log":
            return raw
        with np.errstate(all="ignore"):
            return np.exp(raw)

    def other_scale(self, scale: str, outputs: int) -> str | None:
        return _log_or_response(other_than=scale)

    def margin_scale(self, scale: str) -> str:
        return "log"

    def fitted_to_classes(self) -> ResponseType:
        return self

    def with_shift(self, shift: float) -> ResponseType:
        return self


class Shares(Numbers):
    """Proportions, such as the part of a loan that is lost, from a model with a logistic link."""

    no_lineup_reason = (
        "There is no lineup of proportions on this scale; scale 'response' gives one."
    )

    @property
    def raw_is_probability(self) -> bool:
        return True

    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        return Probabilities().to_scale(raw, scale, floor)[..., 1:]

    def other_scale(self, scale: str, outputs: int) -> str | None:
        return "logodds" if scale == "response" else "response"

    def check_target(self, target: np.ndarray, labels: tuple[Label, ...]) -> str | None:
        super().check_target(target, labels)
        if (np.abs(self.numeric_target(target) - 0.5) > 0.5).any():
            return (
                "The model predicts proportions and the target has values beyond 0 and 1, so it "
                "is left out; use scale 'response' to keep it."
            )
        return None

    def read_target(self, given: GivenTarget) -> Target:
        return Target.of(Binomial(), _as_floats(given.y, outputs=1))

    def scale_for_refit(
        self, scale: str, refit: ResponseType, raw_columns: int
    ) -> tuple[ResponseType, str]:
        return self, scale


def _quantile_words(quantile: float) -> str:
    return f"{100 * quantile:.4g}% quantile"


def _log_or_response(other_than: str) -> str:
    if other_than == "response":
        return "log"
    return "response"


def _could_be_probabilities(raw: np.ndarray) -> bool:
    if raw.min() < 0 or raw.max() > 1:
        return False
    return raw.shape[-1] == 1 or np.allclose(raw.sum(axis=-1), 1, atol=1e-4)


def _needs_probabilities(scale: str) -> ModelError:
    return ModelError(
        f"The {scale} scale needs probabilities, and this model predicts something else; "
        "use scale 'response'."
    )


def _seems_to_be_a_classifier(given: GivenTarget) -> bool:
    """A plain function does not say that it is a classifier, but may still give probabilities."""
    if given.y.ndim > 1 or given.scale != "response":
        return False
    if given.raw.min() < 0 or given.raw.max() > 1:
        return False
    if given.raw.shape[1] > 1:
        return True
    return given.has_fit_function and set(given.y[~pd.isna(given.y)]) <= {0, 1}


def _as_floats(y: np.ndarray, outputs: int) -> np.ndarray:
    """(rows, outputs), with NaN where `y` is missing or infinite."""
    try:
        values = np.where(pd.isna(y), np.nan, y).astype(float).reshape(len(y), -1)
    except (TypeError, ValueError):
        raise DataError(
            "The model predicts numbers and the target holds something else; give it as numbers."
        ) from None
    if values.shape[1] != outputs:
        raise DataError(
            f"The model has {outputs} output(s) and the target {values.shape[1]}; "
            "give a column for each."
        )
    return np.where(np.isfinite(values), values, np.nan)
