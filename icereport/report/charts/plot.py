"""A plot: everything that one chart shows, ready to be handed to its Vega-Lite definition."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal

import numpy as np

from icereport.report.charts.axes import AxisLayout, text_width
from icereport.report.charts.colours import LegendEntry

Record = dict[str, Any]
Stretch = tuple[float, float]  # the first place and the last

_SOLID, _DASHED, _GAP = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Lines:
    """Curves over one grid, each with the details of how it is drawn."""

    curves: np.ndarray  # (n, G), or (n, G + 1) with the "missing" position; NaN leaves a gap
    # `colour`, `solid` and `dashed`; perhaps `dot`, `hollow`, `prediction`, `far` and `hidden`.
    details: list[Record]
    noise: float = 0.0  # differences up to this size are the model's rounding

    @property
    def is_far(self) -> np.ndarray:
        """(n) which curves lie so far from the rest that they are not drawn with them."""
        return np.array([details.get("far", False) for details in self.details], dtype=bool)

    @property
    def drawn_curves(self) -> np.ndarray:
        """The curves that the axis has to cover."""
        is_hidden = np.array([details.get("hidden", False) for details in self.details], dtype=bool)
        return self.curves[~(self.is_far | is_hidden)]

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


Kind = Literal["curves", "lines", "claim", "panel", "spark", "strip", "diagram", "heat"]

# The definitions read these as `plot.<name>`. A plot gives only those that differ.
DEFAULT_VALUES: dict[str, Any] = {
    "extent": [0, 1],  # the lowest and highest value drawn
    "alsoCover": None,  # another extent for the vertical axis to cover, such as other charts'
    "anchor": None,  # the place at which every curve is moved to zero
    "zero": False,  # whether to draw a rule at zero
    "percent": False,  # whether heights are shares, to be labelled in percent
    "secondAxis": None,  # how an axis on the right gives the heights: see layers.py
    "range": 0,  # what that axis gives heights as shares of
    "labelCutOff": True,  # False where a legend names it, or there is no room
    "hasCursor": False,  # whether `plot_lit` is a grid point to mark
    "lineOpacity": 0.35,  # of the thin lines
    "hideExtrapolated": False,
    "showAle": False,
    "levelsAsDots": False,  # whether heavy lines over a nominal feature become dots
    "lit": -1,  # the index of the line or the cell to highlight
    "yTicks": None,  # for the kinds whose vertical axis is given, not fitted
    "yLabels": None,
    "grid": True,  # whether those ticks have lines across the chart
    "baseline": True,  # whether the horizontal axis has a line
    "left": 48,  # pixels beside the plotting area, where the page has to fix them in advance
    "right": 14,
}


@dataclass(frozen=True, eq=False)
class Plot:
    """The data, values and words of one chart."""

    kind: Kind
    layout: AxisLayout
    lines: dict[str, Lines] = field(default_factory=dict)  # by the name of the data set
    data: dict[str, list[Record]] = field(default_factory=dict)  # the other data sets
    values: dict[str, Any] = field(default_factory=dict)  # see DEFAULT_VALUES
    title: str = ""
    caption: str = ""  # what the heights or colours show
    y_title: str = ""  # only where the vertical axis is a feature
    legend: list[LegendEntry] = field(default_factory=list)
    legend_title: str = ""
    strip: "Plot | None" = None  # a low chart beneath this one, which then carries the axis
    notes: list[str] = field(default_factory=list)  # small print, such as a key to signs
    height: int = 0  # of the plotting area in pixels, if the marks were placed for one
    shows: tuple[str, ...] = ()  # the features whose quiz is no longer blind after a look at it

    @property
    def description(self) -> str:
        """What a screen reader says for the chart."""
        subject = f"{self.title}: {self.caption or 'curves'}".removeprefix(": ")
        along = self.layout.title or ", ".join(self.shows)
        return f"{subject}, along {along}" if along else subject

    def with_values(self, **values: Any) -> "Plot":
        """The same plot with some of its values changed."""
        return replace(self, values=self.values | values)


def given_axis(
    extent: Sequence[float], ticks: Iterable[float], labels: Sequence[str]
) -> dict[str, Any]:
    """The values of a plot whose vertical axis spans `extent` exactly, with the ticks within it."""
    low, high = map(float, extent)
    within = {
        float(tick): label for tick, label in zip(ticks, labels, strict=True) if low <= tick <= high
    }
    shown = list(within.values())
    room = round(12 + text_width(shown))
    return {"extent": [low, high], "yTicks": list(within), "yLabels": shown, "left": room}


def text_at(
    x: float, y: float, lines: list[str], colour: str, align: str, dx: int = 0, dy: int = 0
) -> Record:
    """The record of some lines of text, whose middle is `dx` and `dy` pixels from a point."""
    return {"x": x, "y": y, "text": lines, "colour": colour, "align": align, "dx": dx, "dy": dy}
