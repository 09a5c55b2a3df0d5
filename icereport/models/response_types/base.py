"""The questions that every response type answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from icereport.errors import ModelError
from icereport.models.base import Model
from icereport.models.response_types.losses import Loss
from icereport.models.response_types.target import GivenTarget, Target
from icereport.results.output import Label


@dataclass(frozen=True)
class ResponseType(ABC):
    """
    What a model's raw predictions mean: their scales, names, target and measures of fit.

    Raw predictions have the shape (..., raw columns), as `Model.raw` gives them. On a scale they
    have the shape (..., outputs), with a column for every class.
    """

    shift: float = 0.0  # added to the response before its logarithm is taken
    cut_off: float | None = field(default=None, compare=False)  # as in `RawOutput`

    is_class: ClassVar[bool] = False
    has_one_scale: ClassVar[bool] = False  # its predictions cannot be converted to another
    refuses_negatives: ClassVar[bool] = False  # its learner cannot fit a negative target
    # Why a target cannot test its interactions, as a sentence. None if it can.
    no_test_reason: ClassVar[str | None] = "There is no test for this kind of prediction."
    no_lineup_reason: ClassVar[str | None] = None  # why no response can be simulated on its scale

    # Scales

    @property
    def raw_is_probability(self) -> bool:
        """Whether raw predictions are probabilities, which can be exactly 0 or 1."""
        return False

    @abstractmethod
    def choose_scale(
        self, wanted: str, raw: np.ndarray, model_name: str
    ) -> tuple["ResponseType", str]:
        """
        The type to read `raw` as, and the scale's name, for the `scale` setting `wanted`.

        The setting can change the type: asking for log-odds says that a function gives
        probabilities. Raises if the model has no such scale.
        """

    @abstractmethod
    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        """Raw predictions on a scale. `floor` stands in for a probability of zero."""

    def other_scale(self, scale: str, outputs: int) -> str | None:
        """The scale that the page offers beside `scale`, if any."""
        return None

    def tail_probabilities(self, raw: np.ndarray) -> np.ndarray:
        """If `raw_is_probability`, the probabilities whose logarithms a scale takes."""
        if raw.shape[-1] == 1:
            return np.minimum(raw, 1 - raw)
        return raw

    # Names

    def labels(
        self, model: Model, target_names: tuple[str, ...], raw_columns: int
    ) -> tuple[Label, ...]:
        """A label for each output: the model's own, or else the names of the target's columns."""
        is_unnamed = model.labels in (("prediction",), tuple(range(raw_columns)))
        if is_unnamed and len(target_names) == raw_columns:
            return target_names
        return model.labels

    def default_columns(self, outputs: int) -> list[int]:
        """The outputs to explain when the user names none."""
        return list(range(outputs))

    def caption(self, label: Label) -> str:
        """What to show in place of an output's label, if that says too little. Otherwise ""."""
        return ""

    @abstractmethod
    def subject(self, label: Label, target_name: str, raw_columns: int) -> str:
        """What one output predicts, in words. `target_name` is empty if there is not just one."""

    # The target

    @abstractmethod
    def check_target(self, target: np.ndarray, labels: tuple[Label, ...]) -> str | None:
        """
        Raise `DataError` if the model cannot have been fitted to this target.

        Returns a note for the reader if the target is to be left out instead, and otherwise None.
        """

    def target_of(self, target: np.ndarray, column: int, raw_columns: int) -> np.ndarray | None:
        """(rows) the part of the target that goes with one output, if any does."""
        if target.ndim == 1 and raw_columns == 1:
            return target
        if target.ndim == 2 and target.shape[1] == raw_columns:
            return target[:, column]
        return None

    def numeric_target(self, target: np.ndarray) -> np.ndarray | None:
        """(rows) one output's target on the response scale, or None if it is not a number."""
        return None

    def observed(self, target: np.ndarray, model: Model, outputs: int) -> np.ndarray | None:
        """
        (rows, outputs) what each output predicts on the response scale, with NaN where unknown.

        A class is 1 or 0. None if the target does not give a value for each output.
        """
        return None

    def loss(self, model: Model) -> Loss | None:
        """The loss that the model was fitted by, or the usual one for its type, if there is one."""
        return None

    def margin_scale(self, scale: str) -> str:
        """The scale on which an offset is added, for curves on `scale`."""
        return "response"

    @abstractmethod
    def fit_measures(
        self,
        target: np.ndarray,
        predicted: np.ndarray,
        column: int,
        weights: np.ndarray,
        labels: tuple[Label, ...],
    ) -> dict[str, float]:
        """
        How well output `column` fits, by the measure's name.

        `target` is (n) with nothing missing, `predicted` is (n, outputs) on the response scale,
        and `weights` is (n) with a sum of 1. `labels` are the model's.
        """

    # Refits

    @abstractmethod
    def read_target(self, given: GivenTarget) -> Target:
        """
        The target as numbers, with the family that gives its loss and draws responses like it.

        Raises `DataError`, with the reason, if a model of this type cannot be refitted to it.
        """

    def fitted_to_classes(self) -> "ResponseType":
        """The type to read these predictions as, given that the model was fitted to classes."""
        return self

    def with_shift(self, shift: float) -> "ResponseType":
        """The type whose log scale is log(response + shift), if this one can have a shift."""
        return self

    def scale_for_refit(
        self, scale: str, refit: "ResponseType", raw_columns: int
    ) -> tuple["ResponseType", str]:
        """
        The type and scale that make a refit's predictions comparable with this type's on `scale`.

        A refit can be of another type: a stand-in gives margins where a forest gave probabilities.
        Raises `ModelError` if they cannot be compared.
        """
        if refit.has_one_scale and refit != self:
            raise ModelError("The refitted model gives no probabilities, and the audited one does.")
        if self.is_class:
            return refit.fitted_to_classes(), scale
        return refit.with_shift(self.shift), scale
