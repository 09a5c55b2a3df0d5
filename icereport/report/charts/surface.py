"""Sorts the values of a two-way plot into classes of colour, and finds the contours between."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from contourpy import contour_generator

from icereport.report.axes import round_step_above, round_steps, step_labels
from icereport.report.charts.geometry import extent_of
from icereport.report.colours import HEAT_STEPS, LegendEntry
from icereport.results.axis import number_text

_MIDDLE = HEAT_STEPS // 2


@dataclass(frozen=True, eq=False)
class ColourScale:
    """Classes of value, each with a colour."""

    levels: np.ndarray  # the values between one class and the next
    colours: list[str]
    bounds: list[str]  # the lowest value, the levels and the highest; one entry if all are equal

    def colour_of(self, value: float) -> str:
        """The colour of the class that holds `value`."""
        if not np.isfinite(value):
            return "paper"
        return self.colours[np.searchsorted(self.levels, value)]

    @property
    def legend(self) -> list[LegendEntry]:
        """Each class as a range and its colour."""
        ranges = [f"{low} to {high}" for low, high in pairwise(self.bounds)]
        return list(zip(ranges or self.bounds, self.colours, strict=True))


def colour_scale(values: np.ndarray, around_zero: bool) -> ColourScale:
    """Classes that cover just the range of `values`. With `around_zero`, zero has no colour."""
    palette = "diverge" if around_zero else "heat"
    low, high = extent_of(values)
    size = max(abs(low), abs(high))
    if high - low <= 1e-12 * size:
        return ColourScale(np.array([]), [f"{palette}-{_MIDDLE}"], [number_text(low)])

    if around_zero:
        # Zero is in the middle of the neutral class, and the two sides have steps of one size.
        step = round_step_above(size / (_MIDDLE + 0.5))
        candidates = (np.arange(-_MIDDLE, _MIDDLE) + 0.5) * step
        levels = candidates[(low < candidates) & (candidates < high)]
        steps = np.count_nonzero(candidates <= low) + np.arange(len(levels) + 1)
    else:
        candidates = round_steps(low, high, HEAT_STEPS - 1)
        levels = candidates[(low < candidates) & (candidates < high)]
        steps = np.linspace(0, HEAT_STEPS - 1, len(levels) + 1).round().astype(int)

    digits = 3 + max(0, int(np.log10(size / (high - low))))
    bounds = [number_text(low, digits), *step_labels(levels), number_text(high, digits)]
    return ColourScale(levels, [f"{palette}-{step}" for step in steps], bounds)


def contours(values: np.ndarray, levels: np.ndarray) -> list[np.ndarray]:
    """Lines of equal value, each (points, 2) in fractional indices of `values` (A, B)."""
    if min(values.shape) < 3:
        return []
    generator = contour_generator(z=np.ma.masked_invalid(values.T), line_type="Separate")
    return [np.asarray(line) for level in levels for line in generator.lines(level)]
