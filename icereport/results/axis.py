"""A feature's grid, and where the data lies along it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["number", "integer", "date", "datetime", "duration", "nominal"]
OTHER_LEVEL = -1  # position of a level that the grid leaves out


@dataclass(frozen=True, eq=False)
class Axis:
    """
    `grid` (G) holds the values as the user knows them. `positions` (G) holds them as rising floats:
    a level's index, or days for dates and durations (on the wall clock of `zone`, if there is one).
    """

    name: str
    kind: Kind
    grid: np.ndarray
    positions: np.ndarray
    shares: np.ndarray  # (G) share of the rows with a value that are nearest to each point
    levels: tuple[str, ...] = ()  # a nominal feature's labels
    histogram: np.ndarray | None = (
        None  # shares in equal bins across the grid; None if `shares` says it all
    )
    missing_share: float = 0.0
    left_out_share: float = 0.0  # rows whose level is not on the grid
    zone: str | None = None
    given: bool = False  # the user chose the grid
    ordered: bool = False  # a nominal feature's levels are in an order that someone declared

    def __post_init__(self) -> None:
        sizes = {self.grid.shape, self.positions.shape, self.shares.shape}
        if sizes != {(len(self.levels) if self.nominal else len(self.grid),)} or not len(self.grid):
            raise ValueError(f"the grid of {self.name!r} has parts of different lengths")

    @property
    def nominal(self) -> bool:
        return self.kind == "nominal"

    @property
    def labels(self) -> list[str]:
        """Each grid point as text, with enough digits to tell it from its neighbours."""
        for digits in range(4, 18):
            labels = [self.label(position, digits) for position in self.positions]
            if len(set(labels)) == len(labels):
                break
        return labels

    def label(self, position: float, digits: int | None = None) -> str:
        """One position as text. Three `digits` or fewer ask for a rough one, such as a day without its time."""
        if np.isnan(position):
            return "missing"
        if self.nominal:
            return "other" if position == OTHER_LEVEL else self.levels[int(position)]
        if self.kind in ("date", "datetime"):
            moment = np.datetime64(round(position * 86_400), "s")
            day, _, time = str(moment).partition("T")
            is_roughly = digits is not None and digits <= 3 and np.ptp(self.positions) > 60
            return (
                day
                if self.kind == "date" or is_roughly or time == "00:00:00"
                else f"{day} {time.removesuffix(':00')}"
            )
        text = number_text(position, min((digits or 4) + self._extra_digits, 17))
        return f"{text} days" if self.kind == "duration" else text

    def spoken(self, position: float) -> str:
        """A rough label for a sentence, quoted if it is a level that would run into the words around it."""
        label = self.label(position, 3)
        return f"“{label}”" if self.nominal and not label.replace("_", "").isalnum() else label

    @property
    def _extra_digits(self) -> int:
        """Leading digits that the whole grid shares, as in latitudes from 47.5 to 47.7."""
        width, size = np.ptp(self.positions), np.abs(self.positions).max()
        return max(0, int(np.log10(size / width))) if width > 0 else 2


@dataclass(frozen=True, eq=False)
class Column:
    """A feature's value in each computed row, as positions on its axis; NaN where it is missing."""

    axis: Axis
    values: np.ndarray

    @property
    def name(self) -> str:
        return self.axis.name

    @property
    def on_axis(self) -> np.ndarray:
        """Rows whose value has a place along the curve."""
        return self.values >= 0 if self.axis.nominal else ~np.isnan(self.values)


def number_text(value: float, digits: int = 3) -> str:
    """A number to `digits` significant digits, in plain notation unless it is huge or tiny."""
    size = abs(value)
    if 10**digits <= size < 1e15:
        text = f"{value:,.0f}" if size >= 1e4 else f"{value:.0f}"
    elif 1e4 <= size < 1e15:
        text = f"{value:,.{digits}g}"
    else:
        text = f"{value + 0.0:.{digits}g}"
    return text.replace("-", "−", 1) if value < 0 else text


def rough_text(value: float, digits: int = 2) -> str:
    """For a sentence: 22,000 and not 21,613."""
    return number_text(float(f"{value:.{digits}g}"), digits)
