"""
Works out how each curve is drawn: its solid and dashed stretches, and the dot at its own value.

Everything is given in places, which are fractional grid indices (see `axes.places`). So the same
geometry serves whatever the axis' spacing, and wherever the curves are centred.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np

Record = dict[str, Any]
Stretch = tuple[float, float]  # the first place and the last

_SOLID, _DASHED, _GAP = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Lines:
    """Curves over one grid, each with the details of how it is drawn."""

    curves: np.ndarray  # (n, G), or (n, G + 1) with the "missing" position; NaN leaves a gap
    # `colour`, `solid` and `dashed`; perhaps `dot`, `hollow`, `prediction` and `far`.
    details: list[Record]
    noise: float = 0.0  # differences up to this size are the model's rounding

    @property
    def is_far(self) -> np.ndarray:
        """(n) which curves lie so far from the rest that they are not drawn with them."""
        return np.array([details.get("far", False) for details in self.details], dtype=bool)

    @property
    def drawn_curves(self) -> np.ndarray:
        """The curves that the axis has to cover."""
        return self.curves[~self.is_far]

    def records(self) -> list[Record]:
        """A record for each curve, as the definitions read them."""
        curves = with_nulls(self.curves)
        return [
            {"row": row, "curve": curves[row], **details}
            for row, details in enumerate(self.details)
        ]


def lines_of(
    curves: np.ndarray | Sequence[np.ndarray],
    grid_size: int,
    colours: str | Sequence[str] = "curve",
    *,
    extrapolated: np.ndarray | Sequence[np.ndarray] | None = None,
    own: np.ndarray | None = None,
    predictions: Sequence[float] | None = None,
    noise: float = 0.0,
) -> Lines:
    """
    Prepare n curves for drawing.

    `extrapolated` (n, G) marks the points to dash. `own` (n) holds the place of each row's own
    value, which gets a dot. The dot is on the line, or at the row's prediction if that is given.
    """
    heights = stacked(curves, grid_size)
    states = np.full(heights.shape, _SOLID, dtype=np.uint8)
    if extrapolated is not None and len(heights):
        states[:, :grid_size][np.asarray(extrapolated)] = _DASHED
    states[~np.isfinite(heights)] = _GAP
    if isinstance(colours, str):
        colours = [colours] * len(heights)

    details = []
    for row, colour in enumerate(colours):
        solid, dashed = _stretches(states[row].tobytes(), grid_size)
        record: Record = {"colour": colour, "solid": solid, "dashed": dashed}
        if own is not None:
            record |= _dot(float(own[row]), grid_size, heights.shape[1])
        if predictions is not None and np.isfinite(predictions[row]):
            record["prediction"] = float(predictions[row])
        details.append(record)
    return Lines(heights, details, noise)


def band(low: np.ndarray, high: np.ndarray, colour: str) -> Record:
    """The record of an area between two curves. It has a gap wherever either has."""
    low = np.where(np.isfinite(high), low, np.nan)
    return {"low": with_nulls(low), "high": with_nulls(high), "colour": colour}


def with_nulls(values: np.ndarray) -> list[Any]:
    """An array as lists, with None for what is not finite, which JSON cannot hold."""
    objects = values.astype(object)
    objects[~np.isfinite(values)] = None
    return objects.tolist()


def centred(curves: np.ndarray, anchor: float) -> np.ndarray:
    """(n, P) each curve less its height at the place `anchor`."""
    before = curves[:, int(np.floor(anchor))]
    after = curves[:, int(np.ceil(anchor))]
    heights = before + (anchor % 1) * (after - before)
    return curves - heights[:, None]


def centred_extents(curves: np.ndarray, noise: float = 0.0) -> list[list[float]]:
    """For each point of the (n, P) curves, their extent when they are centred there."""
    lowest = np.fmin.reduce(curves, axis=1, keepdims=True) - curves
    highest = np.fmax.reduce(curves, axis=1, keepdims=True) - curves
    lows = np.fmin.reduce(lowest, axis=0)
    highs = np.fmax.reduce(highest, axis=0)
    return [_extent(low, high, noise) for low, high in zip(lows, highs, strict=True)]


def extent_of(*arrays: np.ndarray | Sequence[float], noise: float = 0.0) -> list[float]:
    """The lowest and highest finite value. They are equal if only rounding parts them."""
    values = np.concatenate([np.ravel(array) for array in arrays])
    finite = values[np.isfinite(values)]
    if not finite.size:
        return [0.0, 0.0]
    return _extent(finite.min(), finite.max(), noise)


def _extent(low: float, high: float, noise: float) -> list[float]:
    if high - low > noise:
        return [float(low), float(high)]
    if abs(low) > noise:
        return [float(low), float(low)]
    return [0.0, 0.0]


def stacked(curves: np.ndarray | Sequence[np.ndarray], grid_size: int) -> np.ndarray:
    """The curves as one array. If only some have a "missing" position, the rest get a gap there."""
    if isinstance(curves, np.ndarray):
        return curves.astype(float)
    width = max(map(len, curves), default=grid_size)
    heights = np.full((len(curves), width), np.nan)
    for row, curve in enumerate(curves):
        heights[row, : len(curve)] = curve
    return heights


@lru_cache(maxsize=4096)  # rows share a few patterns
def _stretches(states: bytes, grid_size: int) -> tuple[list[Stretch], list[Stretch]]:
    """A curve's solid stretches and its dashed ones. They meet half-way between two points."""
    found: dict[int, list[Stretch]] = {_SOLID: [], _DASHED: [], _GAP: []}
    for state, run in groupby(range(grid_size), key=lambda point: states[point]):
        points = list(run)
        first: float = points[0]
        last: float = points[-1]
        if points[0] > 0 and states[points[0] - 1] != _GAP:
            first -= 0.5
        if points[-1] < grid_size - 1 and states[points[-1] + 1] != _GAP:
            last += 0.5
        found[state].append((first, last))
    if len(states) > grid_size:
        # No line leads to "missing": it is a stretch of its own.
        found[states[grid_size]].append((grid_size, grid_size))
    return found[_SOLID], found[_DASHED]


def _dot(place: float, grid_size: int, curve_size: int) -> Record:
    """Where a row's dot goes. For a value outside the grid it is hollow, at the nearer end."""
    if np.isnan(place) or place >= curve_size == grid_size:
        return {}
    if place == grid_size:
        return {"dot": grid_size}
    if 0 <= place <= grid_size - 1:
        return {"dot": round(100 * place) / 100}  # `round` to digits is many times slower
    return {"dot": 0 if place < 0 else grid_size - 1, "hollow": True}
