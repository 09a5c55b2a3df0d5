"""The base of the adapters for networks, which do not say what their outputs are."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from icereport.models.answers import (
    Trial,
    are_class_probabilities,
    are_log_probabilities,
    are_logits_of,
    are_logits_of_questions,
    are_logs_of,
    are_within_0_and_1,
    is_one_hot,
)
from icereport.models.base import Model

Activation = Literal["sigmoid", "exp"]
ROWS_AT_ONCE = 8192  # a wide hidden layer takes far more memory than the rows do
_LOGODDS_SCALES = ("logodds", "centered_logodds")


@dataclass(eq=False)
class Network(Model):
    """A model whose numbers may be responses, their logarithms, probabilities or logits."""

    def last_activation(self, native: Any) -> Activation | None:
        """The function that it applies last, if that is known. It may try these rows."""
        return None

    def detect_output(self, native: Any) -> None:
        self.link = "value"
        self.labels = ()
        self.multi_label = False
        self.default_scale = "auto"
        super().detect_output(native)
        values = self.raw(native)
        activation = self.last_activation(native)
        if are_class_probabilities(values):
            self.link = "probability"
        elif are_log_probabilities(values):
            self.link = "margin"
        elif activation == "sigmoid" and are_within_0_and_1(values):
            self._take_for_probabilities(values)
        elif activation == "exp" and (values > 0).all():
            self.default_scale = "log"

    def _take_for_probabilities(self, values: np.ndarray) -> None:
        if values.shape[1] == 1:
            self.default_scale = "logodds"
        else:
            self.link = "probability"
            self.multi_label = True

    def needs_trial(self, has_target: bool, has_offset: bool) -> bool:
        is_unsettled = self.link == "value" and self.default_scale == "auto"
        return is_unsettled and (has_target or self.wanted_scale in _LOGODDS_SCALES)

    def confirm_output(self, trial: Trial) -> None:
        values = self.raw(trial.rows())
        if are_logits_of(values, trial):
            self._take_for_logits(values, "The target holds classes")
        elif are_logits_of_questions(values, trial):
            self._take_for_logits(values, "The target holds classes")
            # Rival classes may be given as a column each too, with one 1 in every row.
            self.multi_label = not is_one_hot(trial.target)
        elif self.wanted_scale in _LOGODDS_SCALES and not are_within_0_and_1(values):
            self._take_for_logits(values, "The scale is the log-odds")
        elif are_logs_of(values, trial):
            self.link = "log"
            self.add_note(
                "The network's output fits the target only as its logarithm, so it is read as that."
            )

    def _take_for_logits(self, values: np.ndarray, reason: str) -> None:
        self.link = "margin"
        self.labels = tuple(range(max(2, values.shape[1])))
        self.add_note(f"{reason}, so the network's outputs are read as logits.")
