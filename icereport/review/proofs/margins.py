"""
Says which weighted sums of a model's margins decide one prediction on one scale.

Trees and coefficients give margins, but a rule is about the report's scale. A link that rises keeps
a direction and spoils additivity. Among rival classes even the direction is lost: a class's
probability falls while its margin rises, if another margin rises more.
"""

from dataclasses import dataclass

import numpy as np

from icereport.models.base import Model
from icereport.models.response_types.ordinal import Ordinal
from icereport.models.scales import Scale
from icereport.models.trees import Response, Unreadable

# Each of these rises with the response. Nothing is proved on any other.
_KNOWN_SCALES = ("response", "log", "logodds", "centered_logodds", "probit", "margin")
# The scales that give the margin back, if the raw predictions are margins or if they are responses.
_LINEAR_BY_LINK = {
    "margin": ("logodds", "centered_logodds"),
    "score": ("margin",),
    "log_risk": ("log",),
}
_LINEAR_BY_RESPONSE = {"identity": "response", "exp": "log", "logistic": "logodds"}
_RESPONSE_LINKS = ("value", "probability", "log")


@dataclass(frozen=True, eq=False)
class MarginSums:
    """The prediction cannot fall unless one of the sums `weights @ margins` does."""

    weights: np.ndarray  # (sums, margins)
    is_linear: bool  # there is one sum, and the prediction is a multiple of it plus a constant

    @property
    def margins(self) -> tuple[int, ...]:
        """The margins on which the prediction depends."""
        return tuple(np.flatnonzero(self.weights.any(axis=0)).tolist())


def on_scale(
    model: Model, response: Response, margins: int, scale: Scale, column: int
) -> MarginSums:
    """For a column of what `scale.apply` returns."""
    is_linear = _gives_margin_back(model, response, scale)
    if margins == 1:
        is_first_of_two = scale.kind.is_class and column == 0 and not model.output.multi_label
        return MarginSums(np.array([[-1.0 if is_first_of_two else 1.0]]), is_linear)

    every = np.eye(margins)
    own = every[[column]]
    others = np.delete(every, column, axis=0)
    if response == "softmax" and model.link in _RESPONSE_LINKS:
        return MarginSums(own - others, is_linear=False)
    has_rivals = scale.kind.is_class and not model.output.multi_label and model.link != "score"
    if not has_rivals:
        return MarginSums(own, is_linear)
    if model.link == "margin":
        if is_linear:  # centred log-odds, times the number of classes so that sums stay exact
            return MarginSums(margins * own - 1, is_linear)
        return MarginSums(own - others, is_linear)
    if margins == 2:  # they are separate outputs, which need not add up to one as scales assume
        raise Unreadable("its two outputs are not known to be rival classes")
    if scale.name in ("response", "log"):
        return MarginSums(own, is_linear)
    return MarginSums(np.vstack([own, -others]), is_linear=False)


def raw_is_margin(model: Model, response: Response) -> bool:
    """Whether the model's raw predictions are its margins, so that they can confirm a witness."""
    if model.link in _LINEAR_BY_LINK:
        return True
    return response == ("exp" if model.link == "log" else "identity")


def _gives_margin_back(model: Model, response: Response, scale: Scale) -> bool:
    is_known = scale.name in _KNOWN_SCALES and model.link in (*_LINEAR_BY_LINK, *_RESPONSE_LINKS)
    if not is_known or isinstance(scale.kind, Ordinal):  # which adds up the chances of classes
        raise Unreadable("its link is not known")
    if model.link in _LINEAR_BY_LINK:
        return scale.name in _LINEAR_BY_LINK[model.link]
    is_shifted = scale.name == "log" and scale.shift != 0
    return scale.name == _LINEAR_BY_RESPONSE.get(response) and not is_shifted
