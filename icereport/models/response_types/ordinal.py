"""Ordered classes, which a model shifts together: each output is one class or any beyond it."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from icereport.models.base import Model
from icereport.models.response_types.base import ResponseType
from icereport.models.response_types.classes import Classes, Probabilities, class_of_rows
from icereport.models.response_types.losses import LogLoss, Loss
from icereport.results.output import Label


@dataclass(frozen=True)
class Ordinal(Classes):
    """
    The chance of each class or a higher one, which the model's link makes additive.

    That is certain for the lowest class, so its output is the chance of that class alone.
    """

    middle: tuple[Label, ...] = ()  # the classes between the lowest and the highest
    own_scale: str = "logodds"
    of_classes: ResponseType = field(default_factory=Probabilities)  # what raw predictions are

    no_lineup_reason: ClassVar[str | None] = (
        "There is no lineup on the cumulative scale of ordered classes; "
        "scale 'centered_logodds' gives one for each class."
    )

    @property
    def raw_is_probability(self) -> bool:
        return self.of_classes.raw_is_probability

    def choose_scale(
        self, wanted: str, raw: np.ndarray, model_name: str
    ) -> tuple[ResponseType, str]:
        if wanted == "auto":
            return self, self.own_scale
        if wanted == self.own_scale:
            return self, wanted
        return self.of_classes.choose_scale(wanted, raw, model_name)

    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        no_and_yes = np.stack(tails_of(self.of_classes.to_scale(raw, "response", floor)), axis=-1)
        no_and_yes /= np.maximum(no_and_yes.sum(axis=-1, keepdims=True), 1)  # rounding may pass 1
        return Probabilities().to_scale(no_and_yes, scale, floor)[..., 1]

    def _logodds_scale(self, columns: int) -> str:
        return self.own_scale

    def tail_probabilities(self, raw: np.ndarray) -> np.ndarray:
        return np.minimum(*tails_of(raw))

    def default_columns(self, outputs: int) -> list[int]:
        return list(range(1, outputs))  # the lowest class's curves mirror the second's

    def caption(self, label: Label) -> str:
        return f"{label} or higher" if label in self.middle else ""

    def subject(self, label: Label, target_name: str, raw_columns: int) -> str:
        subject = super().subject(label, target_name, raw_columns)
        return f"{subject} or higher" if label in self.middle else subject

    def observed(self, target: np.ndarray, model: Model, outputs: int) -> np.ndarray | None:
        indicators = super().observed(target, model, outputs)
        return None if indicators is None else tails_of(indicators)[1]

    def loss(self, model: Model) -> Loss | None:
        return LogLoss(are_rivals=False)

    def fit_measures(
        self,
        target: np.ndarray,
        predicted: np.ndarray,
        column: int,
        weights: np.ndarray,
        labels: tuple[Label, ...],
    ) -> dict[str, float]:
        actual = class_of_rows(target, labels)
        is_member = actual >= column if column else actual == 0
        accuracy = weights @ ((predicted[:, column] > 0.5) == is_member)
        return {
            "accuracy": accuracy,
            **self._class_measures(is_member, predicted[:, column], weights),
        }

    def scale_for_refit(
        self, scale: str, refit: ResponseType, raw_columns: int
    ) -> tuple[ResponseType, str]:
        if isinstance(refit, Ordinal):
            refit = refit.of_classes
        of_classes, scale = super().scale_for_refit(scale, refit, raw_columns)
        return replace(self, of_classes=of_classes), scale


def tails_of(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """
    From (..., classes) probabilities, those of no and of yes for each output.

    Each is summed from its own end, so that a small one keeps its digits.
    """
    below = np.cumsum(probabilities, axis=-1)[..., :-1]
    from_here = np.cumsum(probabilities[..., ::-1], axis=-1)[..., -2::-1]
    no = np.concatenate([from_here[..., :1], below], axis=-1)
    yes = np.concatenate([below[..., :1], from_here], axis=-1)
    return no, yes
