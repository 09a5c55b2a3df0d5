"""Puts class probabilities, or the margins behind them, on a named scale."""

import numpy as np
from scipy.special import expit, log_softmax, ndtri, softmax


def from_margins(margins: np.ndarray, scale: str) -> np.ndarray:
    """(..., classes) values on `scale`, from scores whose softmax is the probabilities."""
    if scale == "logodds":
        return margins - margins[..., ::-1]
    if scale == "centered_logodds":
        return margins - margins.mean(axis=-1, keepdims=True)
    if scale == "log":
        return log_softmax(margins, axis=-1)
    if margins.shape[-1] == 2:
        probabilities = expit(margins - margins[..., ::-1])
    else:
        probabilities = softmax(margins, axis=-1)
    if scale == "response":
        return probabilities
    return _probit(np.maximum(probabilities, 1e-300))


def from_probabilities(probabilities: np.ndarray, scale: str, floor: float) -> np.ndarray:
    """
    (..., classes) values on `scale`.

    The log-odds of 0 and 1 are infinite, so those are clipped to `floor` and 1 - `floor`. A value
    outside [0, 1] is no probability, and becomes NaN.
    """
    if scale == "response":
        return probabilities
    with np.errstate(invalid="ignore"):
        valid = np.where(np.abs(probabilities - 0.5) <= 0.5 + 1e-6, probabilities, np.nan)
        clipped = np.where(valid >= 1, 1 - floor, np.maximum(valid, floor))
    if scale == "probit":
        return _probit(clipped)
    if scale == "log":
        return np.log(clipped)
    return from_margins(np.log(clipped), scale)


def _probit(probabilities: np.ndarray) -> np.ndarray:
    if probabilities.shape[-1] == 2:
        # The smaller of the two probabilities has more significant digits.
        smaller = ndtri(probabilities.min(axis=-1, keepdims=True))
        return np.where(probabilities > 0.5, -smaller, smaller)
    return ndtri(np.minimum(probabilities, 1 - 1e-16))
