"""Response types that no target can be matched to: a detector's score, and undeclared labels."""

from typing import ClassVar

import numpy as np

from icereport.errors import DataError
from icereport.models.base import Model
from icereport.models.response_types.classes import LabelsOnly
from icereport.models.response_types.numbers import Numbers
from icereport.models.response_types.target import GivenTarget, Target
from icereport.results.output import Label


class BareScores(Numbers):
    """A number that predicts no target, such as an anomaly detector's score or a density."""

    no_test_reason: ClassVar[str | None] = "The model's score predicts no target."

    def labels(
        self, model: Model, target_names: tuple[str, ...], raw_columns: int
    ) -> tuple[Label, ...]:
        return model.labels

    def subject(self, label: Label, target_name: str, raw_columns: int) -> str:
        if raw_columns == 1:
            return "score"
        return super().subject(label, "", raw_columns)

    def check_target(self, target: np.ndarray, labels: tuple[Label, ...]) -> str | None:
        return (
            "The model's score is not a prediction of the target, so the target is left out: "
            "there is no fit quality, no verdict and no quiz."
        )


class FoundLabels(LabelsOnly):
    """Labels that a model was seen to give. It may have others, and they may be clusters."""

    def check_target(self, target: np.ndarray, labels: tuple[Label, ...]) -> str | None:
        try:
            return super().check_target(target, labels)
        except DataError:
            return "The target does not hold the labels that the model gives, so it is left out."

    def read_target(self, given: GivenTarget) -> Target:
        raise DataError("The model gives only labels, and does not say which classes it has.")
