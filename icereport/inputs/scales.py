"""From a model's raw predictions to the scale that curves are drawn on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_softmax, ndtri, softmax

from icereport.errors import ModelError, SettingsError
from icereport.inputs.models.base import Link, Model
from icereport.maths.moments import rms

_ON_PROBABILITIES = ("logodds", "centered_logodds", "probit")
_HIGHEST_FLOOR = 1e-3
_ROUNDING_STEPS = {True: 4, False: 1024}  # of the model's epsilon; single precision can spare few


@dataclass(frozen=True)
class Scale:
    """Raw arrays are (..., raw columns). Results are (..., outputs): a column for every class."""

    name: str
    link: Link
    epsilon: float
    floor: float = _HIGHEST_FLOOR  # stands in for a probability of exactly zero
    multi_label: bool = False  # each raw column is the probability of its own yes-or-no question
    shift: float = 0.0  # added to a response before its logarithm is taken

    @property
    def clips(self) -> bool:
        return self.link == "probability" and self.name != "response"

    def apply(self, raw: np.ndarray) -> np.ndarray:
        if self.link in ("value", "log"):
            return self._of_response(raw)
        if self.multi_label:
            return replace(self, multi_label=False).apply(raw[..., np.newaxis])[..., 1]
        if raw.shape[-1] == 1:
            raw = np.concatenate([1 - raw if self.link == "probability" else -raw, raw], axis=-1)
            if self.link == "margin":
                raw = raw / 2
        if self.link in ("score", "label"):
            return raw
        return self._of_margin(raw) if self.link == "margin" else self._of_probability(raw)

    def fitted_to(self, raws: Iterable[np.ndarray]) -> "Scale":
        """Put the floor just below the model's own resolution, so that a clipped 0 does not swamp the rest."""
        if not self.clips:
            return self
        tails = (
            np.minimum(raw, 1 - raw) if raw.shape[-1] == 1 or self.multi_label else raw
            for raw in raws
        )
        smallest = min((float(tail[tail > 0].min(initial=1)) for tail in tails), default=1)
        return replace(
            self, floor=min(_HIGHEST_FLOOR, 10 ** np.floor(np.log10(max(smallest, 1e-300) / 2)))
        )

    def clipped_share(self, raw: np.ndarray) -> float:
        return float(((raw <= 0) | (raw >= 1)).any(axis=-1).mean()) if self.clips else 0.0

    def noise(self, values: np.ndarray) -> float:
        """The size of rounding error in one output's values on this scale."""
        size = rms(values)
        if self.name not in ("response", "margin"):
            size += 1  # a logarithm turns relative error into absolute error
        noise = _ROUNDING_STEPS[self.epsilon > 1e-10] * self.epsilon * size
        if self.clips and self.name != "log":
            # A probability near 1 keeps few digits of its distance from 1.
            logodds = {"probit": values**2 / 2, "centered_logodds": 2 * values}.get(
                self.name, values
            )
            unclipped = np.abs(logodds[np.abs(logodds) < -np.log(self.floor) - 0.5])
            noise += min(self.epsilon * rms(np.exp(np.minimum(np.append(unclipped, 0), 36))), 1e-3)
        return noise

    def _of_response(self, raw: np.ndarray) -> np.ndarray:
        if (self.link == "log") == (self.name == "log"):
            return raw
        with np.errstate(all="ignore"):
            return np.exp(raw) if self.link == "log" else np.log(raw + self.shift)

    def _of_margin(self, scores: np.ndarray) -> np.ndarray:
        if self.name == "logodds":
            return scores - scores[..., ::-1]
        if self.name == "centered_logodds":
            return scores - scores.mean(axis=-1, keepdims=True)
        if self.name == "log":
            return log_softmax(scores, axis=-1)
        binary = scores.shape[-1] == 2
        probabilities = expit(scores - scores[..., ::-1]) if binary else softmax(scores, axis=-1)
        return (
            probabilities if self.name == "response" else _probit(np.maximum(probabilities, 1e-300))
        )

    def _of_probability(self, probabilities: np.ndarray) -> np.ndarray:
        if self.name == "response":
            return probabilities
        with np.errstate(invalid="ignore"):
            # A value outside [0, 1] is no probability: it becomes NaN, which the engine reports.
            valid = np.where(np.abs(probabilities - 0.5) <= 0.5 + 1e-6, probabilities, np.nan)
            clipped = np.where(valid >= 1, 1 - self.floor, np.maximum(valid, self.floor))
        if self.name == "probit":
            return _probit(clipped)
        return np.log(clipped) if self.name == "log" else self._of_margin(np.log(clipped))


def choose_scale(wanted: str, model: Model, raw: np.ndarray, has_float32: bool = False) -> Scale:
    """`has_float32` says that the table holds single-precision columns."""
    scale = _chosen_scale(wanted, model, raw)
    if scale.link == "probability" and has_float32:
        # A calibrator widens a score that was computed in single precision, which hides that it was.
        return replace(scale, epsilon=float(np.finfo(np.float32).eps))
    return scale


def _chosen_scale(wanted: str, model: Model, raw: np.ndarray) -> Scale:
    """`raw` holds the model's predictions for real rows."""
    link = model.link
    if link in ("score", "label"):
        if wanted not in ("auto", "response"):
            raise SettingsError(
                f"The {model.name} gives no probabilities, so leave `scale` as 'auto'."
            )
        return Scale("margin" if link == "score" else "response", link, model.epsilon)
    if wanted in ("auto", "log") and model.log_shift:
        return Scale("log", link, model.epsilon, shift=model.log_shift)
    if wanted == "auto":
        wanted = "logodds" if model.is_classifier else "log" if link == "log" else "response"
    if not model.is_classifier and wanted in _ON_PROBABILITIES:
        _require_probabilities(wanted, link, raw)
        link = "probability"
    if link == "value" and wanted == "log" and (raw <= 0).any():
        raise ModelError(
            "The log scale needs positive predictions, and some are not; use scale 'response' throughout."
        )
    if wanted == "logodds" and raw.shape[-1] > 2 and not model.multi_label:
        wanted = "centered_logodds"
    return Scale(wanted, link, model.epsilon, multi_label=model.multi_label)


def other_scale(scale: Scale, classes: int) -> Scale | None:
    """The scale that the page offers as the alternative, if there is one."""
    if scale.link in ("value", "score", "label") and not scale.shift:
        return None
    is_binary = classes <= 2 or scale.multi_label
    natural = (
        "log" if scale.link in ("log", "value") else "logodds" if is_binary else "centered_logodds"
    )
    return replace(scale, name=natural if scale.name == "response" else "response")


def _require_probabilities(wanted: str, link: Link, raw: np.ndarray) -> None:
    sums_to_one = raw.shape[-1] == 1 or np.allclose(raw.sum(axis=-1), 1, atol=1e-4)
    if link == "log" or raw.min() < 0 or raw.max() > 1 or not sums_to_one:
        raise ModelError(
            f"The {wanted} scale needs probabilities, and this model predicts something else; use scale 'response'."
        )


def _probit(probabilities: np.ndarray) -> np.ndarray:
    if probabilities.shape[-1] == 2:
        # The smaller of the two probabilities keeps its digits.
        smaller = ndtri(probabilities.min(axis=-1, keepdims=True))
        return np.where(probabilities > 0.5, -smaller, smaller)
    return ndtri(np.minimum(probabilities, 1 - 1e-16))
