"""Turns a model's raw predictions into values on the scale that curves are drawn on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from icereport.maths.moments import rms
from icereport.models.base import Model
from icereport.models.response_types import ResponseType, response_type_of

_HIGHEST_FLOOR = 1e-3
# Rounding error, in multiples of the model's epsilon. Single precision has few digits to spare.
_SINGLE_PRECISION_STEPS = 4
_DOUBLE_PRECISION_STEPS = 1024


@dataclass(frozen=True)
class Scale:
    """A named scale, for one kind of output and one model's precision."""

    name: str
    kind: ResponseType
    epsilon: float  # relative precision of the model's arithmetic
    floor: float = _HIGHEST_FLOOR  # stands in for a probability of exactly zero

    @property
    def shift(self) -> float:
        """What is added to the response before its logarithm is taken."""
        return self.kind.shift

    @property
    def clips(self) -> bool:
        """Whether probabilities of 0 and 1 must be clipped to be finite on this scale."""
        return self.kind.raw_is_probability and self.name != "response"

    def apply(self, raw: np.ndarray) -> np.ndarray:
        """From (..., raw columns) to (..., outputs), with a column for every class."""
        return self.kind.to_scale(raw, self.name, self.floor)

    def fitted_to(self, raws: Iterable[np.ndarray]) -> "Scale":
        """
        This scale, with a floor just below the smallest probability above zero in `raws`.

        A much lower floor would make the clipped values dwarf all the others.
        """
        if not self.clips:
            return self
        smallest = 1.0
        for raw in raws:
            tails = self.kind.tail_probabilities(raw)
            smallest = min(smallest, float(tails[tails > 0].min(initial=1)))
        power_of_ten = 10 ** np.floor(np.log10(max(smallest, 1e-300) / 2))
        return replace(self, floor=min(_HIGHEST_FLOOR, power_of_ten))

    def clipped_share(self, raw: np.ndarray, column: int) -> float:
        """The share of predictions in which the probability of the output `column` is clipped."""
        if not self.clips:
            return 0.0
        chances = self.kind.to_scale(raw, "response", self.floor)[..., column]
        return float(((chances <= 0) | (chances >= 1)).mean())

    def noise(self, values: np.ndarray) -> float:
        """The size of rounding error in one output's values on this scale."""
        size = rms(values)
        if self.name not in ("response", "margin"):
            size += 1  # a logarithm turns relative error into absolute error
        steps = _DOUBLE_PRECISION_STEPS
        if self.epsilon > 1e-10:
            steps = _SINGLE_PRECISION_STEPS
        noise = steps * self.epsilon * size
        if self.clips and self.name != "log":
            noise += self._noise_near_certainty(values)
        return noise

    def _noise_near_certainty(self, values: np.ndarray) -> float:
        """A probability near 1 keeps few digits of its distance from 1: error grows as the odds."""
        if self.name == "probit":
            logodds = values**2 / 2
        elif self.name == "centered_logodds":
            logodds = 2 * values
        else:
            logodds = values
        sizes = np.abs(logodds)
        unclipped = sizes[sizes < -np.log(self.floor) - 0.5]
        # The added 0 keeps the array from being empty. Past 36, a double rounds to exactly 1.
        odds = np.exp(np.minimum(np.append(unclipped, 0), 36))
        return min(self.epsilon * rms(odds), 1e-3)


def choose_scale(wanted: str, model: Model, raw: np.ndarray, has_float32: bool = False) -> Scale:
    """
    The scale for the `scale` setting `wanted`. Raises if the model has no such scale.

    `raw` holds the model's predictions for real rows. `has_float32` says that the table has
    single-precision columns.
    """
    if wanted == "auto":
        wanted = model.output.default_scale
    kind, name = response_type_of(model).choose_scale(wanted, raw, model.name)
    epsilon = model.epsilon
    if kind.raw_is_probability and has_float32:
        # A calibrator turns a single-precision score into a double, which hides its precision.
        epsilon = float(np.finfo(np.float32).eps)
    return Scale(name, kind, epsilon)


def other_scale(scale: Scale, classes: int) -> Scale | None:
    """The scale that the page offers as the alternative, if there is one."""
    name = scale.kind.other_scale(scale.name, classes)
    if name is None:
        return None
    return replace(scale, name=name)
