"""
Smooths and differentiates many curves that share one grid.

The smoother is Friedman's super smoother. It fits running lines with a narrow, a middle and a wide
window, and at each point prefers the one that best predicts a held-out value. A running line is
linear in the curve, so it is one (G, G) matrix that serves all the curves.
"""

import numpy as np

SPANS = np.array([0.05, 0.2, 0.5])  # the windows, as shares of the grid
FEWEST_POINTS_TO_SMOOTH = 5
_RELATIVE_TIE = 1e-9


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
