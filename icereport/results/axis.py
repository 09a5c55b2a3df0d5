"""A feature's grid and where the data lies along it, and how its values are written as text."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

Kind = Literal["number", "integer", "date", "datetime", "duration", "nominal"]
OTHER_LEVEL = -1  # position of a level that the grid leaves out
FEWEST_ROWS_SHOWN = 5  # that must share a value, a curve or a mean, if it is to be shared

_ROUGH_DIGITS = 3
_USUAL_DIGITS = 4
_MOST_DIGITS = 17  # enough to tell any two floats apart
_SECONDS_A_DAY = 86_400
_LONG_PERIOD = 60  # days; over a longer one, a rough label leaves out the time of day


@dataclass(frozen=True, eq=False)
class Axis:
    """
    The values that one feature is set to.

    `grid` (G) holds them as the user knows them. `positions` (G) holds them as rising floats: the
    number itself, a level's index, or days for dates and durations. Days are counted on the wall
    clock of `zone`, if there is one.
    """

    name: str
    kind: Kind
    grid: np.ndarray
    positions: np.ndarray
    shares: np.ndarray  # (G) share of the rows with a value that are nearest to each point
    levels: tuple[str, ...] = ()  # a nominal feature's labels
    # Shares of the rows in equal bins across the grid. None if `shares` says it all.
    histogram: np.ndarray | None = None
    missing_share: float = 0.0
    left_out_share: float = 0.0  # rows whose level is not on the grid
    zone: str | None = None
    given: bool = False  # the user chose the grid
    ordered: bool = False  # a nominal feature's levels are in an order that someone declared
    private: bool = False  # its rare values have been rounded, and its rare levels renamed

    def __post_init__(self) -> None:
        count = len(self.levels) if self.nominal else len(self.grid)
        shapes = {self.grid.shape, self.positions.shape, self.shares.shape}
        if count == 0 or shapes != {(count,)}:
            raise ValueError(f"the grid of {self.name!r} has parts of different lengths")

    @property
    def nominal(self) -> bool:
        """Whether the values are levels rather than amounts."""
        return self.kind == "nominal"

    @property
    def labels(self) -> list[str]:
        """Each grid point as text, with enough digits to tell it from its neighbours."""
        for digits in range(_USUAL_DIGITS, _MOST_DIGITS + 1):
            labels = [self.label(position, digits) for position in self.positions]
            if len(set(labels)) == len(labels):
                break
        return labels

    def label(self, position: float, digits: int | None = None) -> str:
        """One position as text. Three `digits` or fewer ask for a rough label."""
        if np.isnan(position):
            return "missing"
        if self.nominal:
            if position == OTHER_LEVEL:
                return "other"
            return self.levels[int(position)]
        if self.kind in ("date", "datetime"):
            return self._date_label(position, rough=digits is not None and digits <= _ROUGH_DIGITS)
        digits = (digits or _USUAL_DIGITS) + self._shared_digits
        text = number_text(position, min(digits, _MOST_DIGITS))
        if self.kind == "duration":
            return f"{text} days"
        return text

    def spoken(self, position: float) -> str:
        """A rough label for a sentence. A level is quoted unless it is a single word."""
        label = self.label(position, _ROUGH_DIGITS)
        if self.nominal and not label.replace("_", "").isalnum():
            return f"“{label}”"
        return label

    def _date_label(self, position: float, rough: bool) -> str:
        moment = np.datetime64(round(position * _SECONDS_A_DAY), "s")
        day, _, time = str(moment).partition("T")
        if self.kind == "date" or time == "00:00:00":
            return day
        if rough and np.ptp(self.positions) > _LONG_PERIOD:
            return day
        return f"{day} {time.removesuffix(':00')}"

    @property
    def label_digits(self) -> int:
        """The significant digits that `label` gives a number."""
        return min(_USUAL_DIGITS + self._shared_digits, _MOST_DIGITS)

    @cached_property
    def _shared_digits(self) -> int:
        """Leading digits that the whole grid shares, as in latitudes from 47.5 to 47.7."""
        width = np.ptp(self.positions)
        if width > 0:
            size = np.abs(self.positions).max()
            return max(0, int(np.log10(size / width)))
        return 2


@dataclass(frozen=True, eq=False)
class Column:
    """A feature's value in each computed row."""

    axis: Axis
    values: np.ndarray  # (n) positions on the axis; NaN where the value is missing
    left_out: dict[int, str] = field(default_factory=dict)  # by row, a level that the grid lacks

    @property
    def name(self) -> str:
        """The feature's name."""
        return self.axis.name

    @property
    def on_axis(self) -> np.ndarray:
        """(n) whether each row's value has a place along the curve."""
        if self.axis.nominal:
            return self.values >= 0
        return ~np.isnan(self.values)


def number_text(value: float, digits: int = 3) -> str:
    """A number to `digits` significant digits, in plain notation unless it is huge or tiny."""
    size = abs(value)
    # Thousands are separated only from 10,000, so that a year stays "2024".
    separator = "," if 1e4 <= size < 1e15 else ""
    if 10**digits <= size < 1e15:
        text = f"{value:{separator}.0f}"
    else:
        text = f"{value + 0.0:{separator}.{digits}g}"  # adding zero turns -0.0 into 0.0
    if value < 0:
        return text.replace("-", "−", 1)
    return text


def rough_text(value: float, digits: int = 2) -> str:
    """A number rounded for a sentence: 22,000 and not 21,613."""
    return number_text(float(f"{value:.{digits}g}"), digits)
