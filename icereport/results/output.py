"""One thing a model predicts, and the scale its curves are on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from icereport.errors import unknown_name

Label = str | bool | int | float


@dataclass(frozen=True)
class Output:
    label: Label  # a class label, or an output's name
    scale: (
        str  # one of the settings' scales, or "margin" for a classifier that has no probabilities
    )
    is_class: bool = False
    subject: str = ""  # what is predicted, in words: "price", "churn", "species = Gentoo"
    shift: float = 0.0  # added to the prediction before its logarithm is taken

    def quantity(self, scale: str | None = None, unnamed: bool = False) -> str:
        """What an axis on `scale` shows, such as "log-odds of churn"."""
        scale = scale or self.scale
        if unnamed:
            return replace(self, subject="").quantity(scale)
        if scale == "response" and not self.is_class:
            return f"predicted {self.subject}" if self.subject else "prediction"
        if scale == "log" and not self.is_class:
            predicted = f"predicted {self.subject}" if self.subject else "the prediction"
            return f"log of ({self.shift:g} + {predicted})" if self.shift else f"log of {predicted}"
        return f"{SCALE_WORDS[scale]} of {self.subject}" if self.subject else SCALE_WORDS[scale]


SCALE_WORDS = {
    "response": "probability",
    "logodds": "log-odds",
    "centered_logodds": "centred log-odds",
    "probit": "probit",
    "log": "log probability",
    "margin": "decision score",
}


def index_of_label(labels: Sequence[Label], wanted: Any) -> int:
    """Find an output by its label, or by the label's text, which is all that a flag can give."""
    for matches in (lambda label: label == wanted, lambda label: _spelt_alike(label, wanted)):
        for index, label in enumerate(labels):
            if matches(label):
                return index
    raise unknown_name("class or output", wanted, labels)


def _spelt_alike(label: Label, wanted: Any) -> bool:
    if isinstance(label, bool):
        return str(label).lower() == str(wanted).lower()
    return str(wanted) in (str(label), f"{label:g}" if isinstance(label, float) else None)
