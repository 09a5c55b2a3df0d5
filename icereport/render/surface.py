"""
A two-way plot as classes of colour and contour lines. Cells are one unit wide, centred on whole
numbers.
"""

from dataclasses import dataclass

import numpy as np
from contourpy import contour_generator

from icereport.render.axes import round_steps, step_labels
from icereport.render.colours import HEAT_STEPS
from icereport.results.axis import number_text
from icereport.results.pairs import Pair

_MOST_NUMERIC_LABELS = 8


@dataclass(frozen=True, eq=False)
class Surface:
    classes: np.ndarray  # (A, B) indices into `colours`
    colours: list[str]
    bounds: list[str]  # between one colour and the next; a lone value if the surface is flat
    contours: list[np.ndarray]  # each (points, 2)


def surface(pair: Pair, interaction_only: bool) -> Surface:
    values = pair.interaction if interaction_only else pair.dependence
    palette, middle = ("diverge" if interaction_only else "heat"), HEAT_STEPS // 2
    low, high = float(values.min()), float(values.max())
    if high - low <= 1e-12 * max(abs(low), abs(high)):
        return Surface(
            np.zeros(values.shape, dtype=int), [f"{palette}-{middle}"], [number_text(low)], []
        )
    if interaction_only:
        # Zero sits in the middle of the neutral class, so that "no interaction" has no colour.
        step = np.diff(round_steps(0, 4 * max(-low, high), 4 * middle))[0]
        levels, steps = (np.arange(-middle, middle) + 0.5) * step, np.arange(HEAT_STEPS)
    else:
        levels = round_steps(low, high, HEAT_STEPS - 1)
        steps = np.linspace(0, HEAT_STEPS - 1, len(levels) + 1).round().astype(int)
    colours = [f"{palette}-{step}" for step in steps]
    return Surface(
        np.searchsorted(levels, values),
        colours,
        step_labels(levels),
        _contours(pair, values, levels),
    )


def cell_axis(pair: Pair, side: int) -> tuple[list[str], list[int]]:
    """A label for each cell along one side, and the cells whose label is shown."""
    axis, cells = pair.axes[side], pair.counts.shape[side]
    count, rough = len(axis.grid), [axis.label(position, 2) for position in axis.positions]
    labels = (
        rough
        if len(set(rough)) == count and axis.kind == "number" and count > _MOST_NUMERIC_LABELS
        else axis.labels
    )
    step = 1 if axis.nominal else -(-count // _MOST_NUMERIC_LABELS)
    return [*labels, "missing"][:cells], [*range(0, count, step), *range(count, cells)]


def _contours(pair: Pair, values: np.ndarray, levels: np.ndarray) -> list[np.ndarray]:
    """Only where there is something between the cells to cross."""
    values = values[: len(pair.feature.grid), : len(pair.partner.grid)]
    if pair.feature.nominal or pair.partner.nominal or min(values.shape) < 3:
        return []
    generator = contour_generator(z=values.T, line_type="Separate")
    return [np.asarray(line) for level in levels for line in generator.lines(level)]
