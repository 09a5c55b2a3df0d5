"""The base of the adapters for networks, which do not say what their outputs are."""

from dataclasses import dataclass
from typing import Any

from icereport.inputs.models.answers import (
    Trial,
    are_class_probabilities,
    are_log_probabilities,
    are_logits_of,
    are_within_0_and_1,
)
from icereport.inputs.models.base import Model


@dataclass(eq=False)
class Network(Model):
    """A model whose numbers may be responses, probabilities or logits."""

    @property
    def ends_in_sigmoid(self) -> bool:
        """Whether its last layer makes each output a probability."""
        return False

    def detect_output(self, native: Any) -> None:
        self.link = "value"
        self.labels = ()
        super().detect_output(native)
        values = self.raw(native)
        if are_class_probabilities(values):
            self.link = "probability"
        elif are_log_probabilities(values):
            self.link = "margin"
        elif self.ends_in_sigmoid and values.shape[1] == 1 and are_within_0_and_1(values):
            self.default_scale = "logodds"

    def needs_trial(self, has_target: bool, has_offset: bool) -> bool:
        return has_target and self.link == "value"

    def confirm_output(self, trial: Trial) -> None:
        values = self.raw(trial.rows())
        if are_logits_of(values, trial):
            self.link = "margin"
            self.labels = tuple(range(max(2, values.shape[1])))
            self.add_note("The target holds classes, so the network's outputs are read as logits.")
