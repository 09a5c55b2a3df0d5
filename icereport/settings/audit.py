"""The settings of an audit."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from icereport.settings.limits import MOST_GRID_POINTS
from icereport.settings.options import (
    Options,
    anything,
    is_whole,
    name_pairs,
    names,
    one_of,
    option,
    optional,
    switch,
    text,
    whole,
)

DEFAULT_GRID_POINTS = 50
SCALES = ("auto", "response", "logodds", "centered_logodds", "probit", "log")


def _grid(value: Any) -> int | dict[Any, Any]:
    if not isinstance(value, Mapping):
        return int(whole(2, MOST_GRID_POINTS)(value))
    if any(
        isinstance(values, str) or not isinstance(values, Iterable) for values in value.values()
    ):
        raise ValueError("a number of points, or a list of values for each name")
    return {name: list(values) for name, values in value.items()}


def _quantile_range(value: Any) -> tuple[float, float]:
    try:
        low, high = map(float, value.split(",") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        low = high = 0.0
    if not 0 <= low < high <= 1:
        raise ValueError("two rising quantiles from 0 to 1, such as 0.05,0.95")
    return low, high


def _jobs(value: Any) -> int:
    return -1 if str(value) == "-1" else int(whole(1)(value))


def _count_or(check: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def either(value: Any) -> Any:
        # A repeatable flag delivers a count as a list of one string.
        single = value[0] if isinstance(value, list) and len(value) == 1 else None
        if isinstance(single, str) and is_whole(single):
            return int(single)
        return whole(0)(int(value)) if isinstance(value, Integral) else check(value)

    return either


def _one_hot(value: Any) -> bool | dict[str, tuple[Any, ...]]:
    if isinstance(value, bool):
        return value
    if value == ["none"]:
        return False
    if isinstance(value, list) and all(isinstance(group, str) and "=" in group for group in value):
        value = {
            name: columns.split(",")
            for name, _, columns in (group.partition("=") for group in value)
        }
    if not isinstance(value, Mapping):
        raise ValueError("true, false, or the columns of each group, such as colour=red,green")
    return {str(name): names(columns) for name, columns in value.items()}


def _function(value: Any) -> Any:
    if callable(value):
        return value
    raise ValueError("a function (X, y) that returns a fitted model")


@dataclass(frozen=True, eq=False)
class Settings(Options):
    """Keywords of `explain` and `ice`, and flags of `icereport build`."""

    # fmt: off
    features: tuple[Any, ...] | None = option(
        None, optional(names), "Features to sweep; the model still gets every column.", "repeat", "NAME")
    rows: int | None = option(
        1000, optional(whole(1), "all"), "Curves to compute: a seeded sample, or all.", metavar="N|all")
    grid: int | dict[Any, Any] = option(
        DEFAULT_GRID_POINTS, _grid, "Most grid points a feature.", metavar="N")
    grid_spacing: str = option(
        "quantile", one_of("quantile", "even", "observed"),
        "Grid points at quantiles, evenly spaced, or at every observed value.",
        metavar="quantile|even|observed")
    grid_range: tuple[float, float] = option(
        (0.01, 0.99), _quantile_range, "Quantiles at which the grid starts and ends.", metavar="LOW,HIGH")
    scale: str = option(
        "auto", one_of(*SCALES), f"Scale of the curves: {', '.join(SCALES)}.", metavar="SCALE")
    output: Any = option(
        None, anything, "A class label (never a position) or an output's name.", metavar="LABEL")
    weights: Any = option(None, anything, "Row weights, for averages and scores.", metavar="COLUMN")
    nominal: tuple[Any, ...] = option(
        (), names, "Numeric columns that hold codes, to treat as levels.", "repeat", "NAME")
    one_hot: bool | dict[str, tuple[Any, ...]] = option(
        True, _one_hot, "Columns to sweep as one feature; none also stops the search for such groups.",
        "repeat", "NAME=COL,COL|none")
    feature_names: tuple[Any, ...] | None = option(
        None, optional(names), "Names for the columns of an array.", "none")
    smooth: bool = option(True, switch, "Smooth curves before taking their derivative.", "switch")
    rank_by: str = option(
        "cice_spread", one_of("cice_spread", "derivative_sd_area"),
        "Order of the ranking: cice_spread or derivative_sd_area.", metavar="MEASURE")
    colour_by: Any = option(
        None, anything, "Feature that colours the curves at first, in place of each one's partner.",
        metavar="NAME")
    pairs: int | tuple[tuple[Any, ...], ...] = option(
        5, _count_or(name_pairs), "How many of the strongest pairs get a two-way plot, or the pairs.",
        "repeat", "N|A:B")
    also_pairs: tuple[tuple[Any, ...], ...] = option(
        (), name_pairs, "Pairs to measure besides those, if the model has both features.", "none")
    profiles: Any = option(
        None, anything, "Rows of interest to profile: positions in the table, or a table of new rows.",
        "repeat", "ROW|FILE")
    lineups: int | tuple[Any, ...] | None = option(
        None, optional(_count_or(names)),
        "How many top features get a lineup, or their names; 3 when there is a target.", "repeat", "N|NAME")
    lineup_panels: int = option(20, whole(2, 100), "Panels in a lineup.", metavar="K")
    lineup_rows: int = option(1000, whole(30), "Rows that a lineup's models are fitted on.", metavar="N")
    lineup_plot: str = option(
        "cice", one_of("ice", "cice", "dice"), "What a lineup's panels show.", metavar="ice|cice|dice")
    lineup_colour: Any = option(None, anything, "Feature that colours a lineup's curves.", metavar="NAME")
    lineup_residuals: str = option(
        "flip", one_of("flip", "permute"), "Flip the residuals' signs, or permute them.",
        metavar="flip|permute")
    fit: Callable[..., Any] | None = option(
        None, optional(_function), "A function (X, y) that returns a fitted model, for lineups.", "none")
    row_values: bool = option(
        True, switch, "Keep individual rows' values in the report, for dots, colours and profiles.", "switch")
    title: str | None = option(None, optional(text), "Title of the report.", metavar="TEXT")
    description: str | None = option(None, optional(text), "A paragraph to stand under the title.", metavar="TEXT")
    model_version: str | None = option(
        None, optional(str), "The model's version; a site shows reports of one title as its history.", metavar="TEXT")
    tree_sweep: bool = option(True, switch, "Read tree models' curves straight off their trees.", "switch")
    seed: int = option(0, whole(0, 2**32 - 1), "Seed of every random choice.", metavar="N")
    jobs: int | None = option(None, optional(_jobs), "Workers; all cores by default.", metavar="N")
    progress: bool | None = option(
        None, optional(switch), "Show progress bars; on a terminal by default.", "switch")
    # fmt: on

    @property
    def grid_points(self) -> int:
        return self.grid if isinstance(self.grid, int) else DEFAULT_GRID_POINTS

    @property
    def given_grids(self) -> dict[Any, Any]:
        return {} if isinstance(self.grid, int) else self.grid
