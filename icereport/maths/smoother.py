"""Friedman's super smoother and the derivative, for many curves that share a grid."""

import numpy as np

SPANS = np.array([0.05, 0.2, 0.5])
FEWEST_POINTS_TO_SMOOTH = 5
_RELATIVE_TIE = 1e-9


def derivative(
    x: np.ndarray, curves: np.ndarray, smooth: bool = True, noise: float = 0.0
) -> np.ndarray:
    """Slopes (n, G) of curves (n, G) over x (G,). Differences within `noise` are rounding."""
    if len(x) < 2:
        return np.zeros_like(curves)
    shapes = curves - curves[:, :1]
    if smooth and len(x) >= FEWEST_POINTS_TO_SMOOTH:
        shapes = super_smooth(x, shapes, noise)
    index = np.arange(len(x))
    before, after = np.maximum(index - 1, 0), np.minimum(index + 1, len(x) - 1)
    return (shapes[:, after] - shapes[:, before]) / (x[after] - x[before])


def super_smooth(x: np.ndarray, curves: np.ndarray, noise: float = 0.0) -> np.ndarray:
    """Smooth each of the (n, G) curves, with a span chosen at each point by cross-validation."""
    unit_x = (x - x[0]) / (x[-1] - x[0])
    smoothers = [_running_line(unit_x, span) for span in SPANS]
    narrow, middle, _ = smoothers
    fits = [curves @ smoother.T for smoother in smoothers]
    errors = np.array(
        [
            _held_out_errors(curves, fit, smoother) @ middle.T
            for fit, smoother in zip(fits, smoothers, strict=True)
        ]
    )
    # Flat stretches tie. Without slack, rounding would give parallel curves different spans.
    slack = noise + _RELATIVE_TIE * np.ptp(curves, axis=1, keepdims=True)
    chosen = SPANS[np.argmax(errors <= errors.min(axis=0) + slack, axis=0)]
    spans = np.clip(chosen @ middle.T, SPANS[0], SPANS[2])
    towards_narrow = np.maximum(SPANS[1] - spans, 0) / (SPANS[1] - SPANS[0])
    towards_wide = np.maximum(spans - SPANS[1], 0) / (SPANS[2] - SPANS[1])
    blend = fits[1] + towards_narrow * (fits[0] - fits[1]) + towards_wide * (fits[2] - fits[1])
    return blend @ narrow.T


def _running_line(x: np.ndarray, span: float) -> np.ndarray:
    """The (G, G) matrix that fits a line to the window around each point."""
    count = len(x)
    reach = max(2, int(span * count / 2 + 0.5))
    width = min(2 * reach + 1, count)
    window = np.clip(np.arange(count) - reach, 0, count - width)[:, None] + np.arange(width)
    centre = x[window].mean(axis=1, keepdims=True)
    deviations = x[window] - centre
    squares = (deviations**2).sum(axis=1, keepdims=True)
    quarter = count // 4
    has_slope = squares > (0.001 * (x[3 * quarter - 1] - x[quarter - 1])) ** 2
    slopes = np.divide(deviations, squares, out=np.zeros_like(deviations), where=has_slope)
    matrix = np.zeros((count, count))
    np.put_along_axis(matrix, window, 1 / width + (x[:, None] - centre) * slopes, axis=1)
    return matrix


def _held_out_errors(curves: np.ndarray, fit: np.ndarray, smoother: np.ndarray) -> np.ndarray:
    remaining = 1 - np.diag(smoother)
    # A point far from all its neighbours decides its own fit, and has no held-out error to give.
    usable = remaining > 1e-12
    return np.abs(curves - fit) * np.divide(
        1, remaining, out=np.zeros_like(remaining), where=usable
    )
