"""
Takes the slopes of curves that share a grid, after smoothing them only as much as they need.

A smooth model's curves need no smoothing. A tree model's are staircases, whose raw slope is mostly
zero, so they do. But a smoother that is too wide erases real peaks. `choose_smoothing` decides.

Friedman's super smoother fits running lines with a narrow, a middle and a wide window, and at each
point prefers the one that best predicts a held-out value. A running line is linear in the curve, so
it is one (G, G) matrix that serves all the curves.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from icereport.maths.grids import spread_out
from icereport.maths.moments import rms

SPANS = np.array([0.05, 0.2, 0.5])  # the windows, as shares of the grid
FEWEST_POINTS_TO_SMOOTH = 5
_RELATIVE_TIE = 1e-9


# Smooth curves change slope from step to step by less than this share of the slope itself.
# Staircases measure 0.75 or more, and a sine wave with twelve points a period measures 0.5.
_MOST_ROUGHNESS = 0.6
# How far the super smoother moves the curves, as a share of their SD.
_SMALL_MOVE = 0.18
_LARGE_MOVE = 0.35
# Between neighbouring points. A staircase's steps leave under 0.25, and a lost peak about 0.5.
_MOST_CORRELATION = 0.4
# On a longer grid even the super smoother's narrowest window is a small part of the range.
_MOST_POINTS_TO_PENALISE = 400
_PENALTIES = 10 ** np.arange(-3, 3.1, 0.25)
_LEAST_STEP = 0.1  # of the median step; narrower ones would make the penalty's matrix singular
_MOST_CURVES = 1000  # to choose from
_DESCRIPTIONS = {
    "none": "Slopes of the curves as drawn, without smoothing",
    "supersmoother": "Slopes after smoothing each curve with the super smoother",
    "penalised": "Slopes after light smoothing, which keeps the curves' peaks",
}


@dataclass(frozen=True)
class Smoothing:
    """
    What is done to curves before their slopes are taken.

    - `none`: nothing.
    - `supersmoother`: Friedman's super smoother, exactly as in R's ICEbox.
    - `penalised`: a light smoother, whose third differences are held down by `penalty`.
    """

    method: Literal["none", "supersmoother", "penalised"]
    penalty: float = 0.0

    @property
    def description(self) -> str:
        """A caption for a chart of the slopes."""
        return _DESCRIPTIONS[self.method]


NO_SMOOTHING = Smoothing("none")
SUPER_SMOOTHER = Smoothing("supersmoother")


def choose_smoothing(x: np.ndarray, curves: np.ndarray, noise: float = 0.0) -> Smoothing:
    """One smoothing for all the (n, G) curves over (G) `x`. Changes within `noise` are rounding."""
    curves = curves[spread_out(len(curves), _MOST_CURVES)]
    shapes = curves - curves.mean(axis=1, keepdims=True)
    size = np.abs(shapes).max()
    if len(x) < FEWEST_POINTS_TO_SMOOTH or size <= noise:
        return NO_SMOOTHING
    shapes = shapes / size
    step_slopes = np.diff(shapes, axis=1) / np.diff(x / np.ptp(x))
    if rms(np.diff(step_slopes, axis=1)) <= _MOST_ROUGHNESS * rms(step_slopes):
        return NO_SMOOTHING
    if len(x) > _MOST_POINTS_TO_PENALISE:
        return SUPER_SMOOTHER
    removed = shapes - super_smooth(x, shapes, noise / size)
    if not _is_signal(removed, shapes):
        return SUPER_SMOOTHER

    # The error is a sum of squares, so these G curves give the same best penalty as all n do.
    summary = np.asarray(np.linalg.qr(shapes, mode="r"))
    errors = [_cross_validation_error(x, summary, penalty) for penalty in _PENALTIES]
    best = int(np.argmin(errors))
    if best == 0:
        return NO_SMOOTHING
    return Smoothing("penalised", float(_PENALTIES[best]))


def slopes(
    x: np.ndarray, curves: np.ndarray, smoothing: Smoothing, noise: float = 0.0
) -> np.ndarray:
    """The (n, G) slopes of (n, G) curves over (G) `x`."""
    if smoothing.method == "supersmoother" or len(x) < FEWEST_POINTS_TO_SMOOTH:
        return derivative(x, curves, True, noise)
    shapes = curves - curves[:, :1]
    if smoothing.method == "penalised":
        shapes = shapes @ _penalised_smoother(x, smoothing.penalty).T
    return _parabola_slopes(x, shapes)


def _is_signal(removed: np.ndarray, shapes: np.ndarray) -> bool:
    """Whether what a smoother removed is large, or is fairly large and has a shape of its own."""
    move = rms(removed) / rms(shapes)
    if move <= _SMALL_MOVE:
        return False
    correlation = np.sum(removed[:, 1:] * removed[:, :-1]) / np.sum(removed**2)
    return bool(move > _LARGE_MOVE or correlation > _MOST_CORRELATION)


def _parabola_slopes(x: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """The slope of the parabola through each point and its neighbours. It suits uneven grids."""
    width = np.ptp(x)
    found = np.gradient(curves, x / width, axis=1, edge_order=2) / width
    # At an end the parabola may turn back where the drawn curve does not. It is level there.
    rises = np.diff(curves, axis=1)
    for end in (0, -1):
        found[np.sign(found[:, end]) != np.sign(rises[:, end]), end] = 0
    return found


def _penalised_smoother(x: np.ndarray, penalty: float) -> np.ndarray:
    """The (G, G) matrix of Whittaker's smoother, on divided differences of the third order."""
    steps = np.diff(x) / np.median(np.diff(x))
    points = np.concatenate([[0], np.cumsum(np.maximum(steps, _LEAST_STEP))])
    identity = np.eye(len(x))
    differences = identity
    for order in (1, 2, 3):
        spans = (points[order:] - points[:-order]) / order
        differences = np.diff(differences, axis=0) / spans[:, None]
    return np.linalg.inv(identity + penalty * differences.T @ (differences * spans[:, None]))


def _cross_validation_error(x: np.ndarray, curves: np.ndarray, penalty: float) -> float:
    """Generalised cross-validation. Plain leave-one-out is swamped by a grid's sparse tails."""
    matrix = _penalised_smoother(x, penalty)
    return rms(curves - curves @ matrix.T) / (1 - float(np.trace(matrix)) / len(x))


def derivative(
    x: np.ndarray, curves: np.ndarray, smooth: bool = True, noise: float = 0.0
) -> np.ndarray:
    """(n, G) slopes of `curves` (n, G) over `x` (G). Differences within `noise` are rounding."""
    if len(x) < 2:
        return np.zeros_like(curves)
    shapes = curves - curves[:, :1]
    if smooth and len(x) >= FEWEST_POINTS_TO_SMOOTH:
        shapes = super_smooth(x, shapes, noise)
    # Central differences, and one-sided ones at the ends.
    index = np.arange(len(x))
    before = np.maximum(index - 1, 0)
    after = np.minimum(index + 1, len(x) - 1)
    return (shapes[:, after] - shapes[:, before]) / (x[after] - x[before])


def super_smooth(x: np.ndarray, curves: np.ndarray, noise: float = 0.0) -> np.ndarray:
    """Smooth each of the (n, G) curves, with a span chosen at each point by cross-validation."""
    unit_x = (x - x[0]) / (x[-1] - x[0])
    smoothers = [_running_line(unit_x, span) for span in SPANS]
    narrow_smoother, middle_smoother, _ = smoothers

    fits = []
    smoothed_errors = []
    for smoother in smoothers:
        fit = curves @ smoother.T
        fits.append(fit)
        smoothed_errors.append(_held_out_errors(curves, fit, smoother) @ middle_smoother.T)
    errors = np.array(smoothed_errors)  # (3, n, G)

    # Flat stretches tie. Without slack, rounding would give parallel curves different spans.
    slack = noise + _RELATIVE_TIE * np.ptp(curves, axis=1, keepdims=True)
    is_best = errors <= errors.min(axis=0) + slack
    best_spans = SPANS[np.argmax(is_best, axis=0)]

    # Smooth the chosen spans, and interpolate between the two fits whose spans lie either side.
    narrow, middle, wide = SPANS
    narrow_fit, middle_fit, wide_fit = fits
    spans = np.clip(best_spans @ middle_smoother.T, narrow, wide)
    towards_narrow = np.maximum(middle - spans, 0) / (middle - narrow)
    towards_wide = np.maximum(spans - middle, 0) / (wide - middle)
    blend = middle_fit + towards_narrow * (narrow_fit - middle_fit)
    blend += towards_wide * (wide_fit - middle_fit)
    return blend @ narrow_smoother.T


def _running_line(x: np.ndarray, span: float) -> np.ndarray:
    """The (G, G) matrix that fits a least-squares line to the window around each point."""
    count = len(x)
    half_width = max(2, int(span * count / 2 + 0.5))
    width = min(2 * half_width + 1, count)
    starts = np.clip(np.arange(count) - half_width, 0, count - width)
    windows = starts[:, None] + np.arange(width)  # (G, width) indices

    centres = x[windows].mean(axis=1, keepdims=True)
    deviations = x[windows] - centres
    squares = (deviations**2).sum(axis=1, keepdims=True)
    # A window whose points almost coincide is fitted by its mean, as its slope would be wild.
    quarter = count // 4
    interquartile_range = x[3 * quarter - 1] - x[quarter - 1]
    has_slope = squares > (0.001 * interquartile_range) ** 2
    slopes = np.divide(deviations, squares, out=np.zeros_like(deviations), where=has_slope)

    matrix = np.zeros((count, count))
    np.put_along_axis(matrix, windows, 1 / width + (x[:, None] - centres) * slopes, axis=1)
    return matrix


def _held_out_errors(curves: np.ndarray, fit: np.ndarray, smoother: np.ndarray) -> np.ndarray:
    """(n, G) absolute leave-one-out residuals: each residual over one minus its leverage."""
    remaining = 1 - np.diag(smoother)
    # A point far from all its neighbours decides its own fit, and has no held-out error to give.
    usable = remaining > 1e-12
    inflation = np.divide(1, remaining, out=np.zeros_like(remaining), where=usable)
    return np.abs(curves - fit) * inflation
