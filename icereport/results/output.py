"""One thing that a model predicts, the scale that its curves are on, and the words for both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from icereport.errors import unknown_name

Label = str | bool | int | float

# What each scale is called. A number has other words for "response" and "log".
SCALE_WORDS = {
    "response": "probability",
    "logodds": "log-odds",
    "centered_logodds": "centred log-odds",
    "probit": "probit",
    "log": "log probability",
    "margin": "decision score",
    "cloglog": "complementary log-log",
}


@dataclass(frozen=True)
class Output:
    """A class or a number that a model predicts. Its methods give the words to use for it."""

    label: Label  # a class label, or an output's name
    scale: str  # one of the settings' scales, or "margin" for a classifier without probabilities
    is_class: bool = False
    subject: str = ""  # what is predicted, in words: "price", "churn", "species = Gentoo"
    shift: float = 0.0  # added to the prediction before its logarithm is taken
    caption: str = ""  # shown in place of a label that says too little: "90% quantile" for 2

    @property
    def title(self) -> str:
        """What a reader sees where a model's several outputs are listed. `label` selects it."""
        return self.caption or str(self.label)

    @property
    def noun(self) -> str:
        """What to call this among a model's several outputs: "class" or "output"."""
        if self.is_class:
            return "class"
        return "output"

    @property
    def plural_noun(self) -> str:
        """The plural of `noun`."""
        if self.is_class:
            return "classes"
        return "outputs"

    @property
    def label_matters(self) -> bool:
        """
        Whether the label is needed to identify this output even when it is a report's only one.

        A class is always one of several. A lone number is the same output under any name.
        """
        return self.is_class

    def scale_word(self, scale: str | None = None) -> str:
        """The short name of `scale`, by default the output's own: "log-odds", "log", "response"."""
        scale = scale or self.scale
        if self._is_number_on(scale):
            return scale
        return SCALE_WORDS[scale]

    def subject_phrase(self) -> str:
        """What the curves show, as the subject of a sentence: "the log-odds of churn"."""
        if not self._is_number_on(self.scale):
            return f"the {self.quantity()}"
        if self.scale == "log":
            return "the log of the prediction"
        return "the prediction"

    def quantity(self, scale: str | None = None, unnamed: bool = False) -> str:
        """What an axis on `scale` shows: "log-odds of churn", or with `unnamed` just "log-odds"."""
        scale = scale or self.scale
        if unnamed:
            return replace(self, subject="").quantity(scale)
        if self._is_number_on(scale):
            return self._number_quantity(scale)
        if self.subject:
            return f"{SCALE_WORDS[scale]} of {self.subject}"
        return SCALE_WORDS[scale]

    def _is_number_on(self, scale: str) -> bool:
        return not self.is_class and scale in ("response", "log")

    def _number_quantity(self, scale: str) -> str:
        if scale == "response" and not self.subject:
            return "prediction"
        predicted = "the prediction"
        if self.subject:
            predicted = f"predicted {self.subject}"
        if scale == "response":
            return predicted
        if self.shift:
            return f"log of ({self.shift:g} + {predicted})"
        return f"log of {predicted}"


@dataclass(frozen=True)
class AdditiveScale:
    """A scale, other than the report's, on which the curves of every swept feature are parallel."""

    words: str  # to follow "on the": "log scale", "probit scale", "reciprocal scale"
    setting: str | None = None  # the value of the `scale` setting that shows it, if there is one


def index_of_label(labels: Sequence[Label], wanted: Any) -> int:
    """Find an output by its label, or else by the label's text, which is all that a flag gives."""
    for index, label in enumerate(labels):
        if label == wanted:
            return index
    for index, label in enumerate(labels):
        if _is_spelt_as(label, str(wanted)):
            return index
    raise unknown_name("class or output", wanted, labels)


def _is_spelt_as(label: Label, text: str) -> bool:
    if isinstance(label, bool):
        return text.lower() == str(label).lower()
    if isinstance(label, float) and text == f"{label:g}":
        return True
    return text == str(label)
