"""The settings of an audit.

`Settings` defines each one: its default, check, meaning and flag. The flags, the configuration
keys and the text of `help` are all made from that. Type checkers and editors can read keywords
only from a TypedDict, so `Keywords` lists the names again, each with the type that a caller may
pass. A test holds the two lists equal. So a new setting is one field here and one line there.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, TypedDict, get_args

from icereport.settings.limits import MOST_GRID_POINTS
from icereport.settings.options import (
    Check,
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
from icereport.settings.user_code import function

DEFAULT_GRID_POINTS = 50

Name = str | int  # a column's name, or its position
Names = Name | Iterable[Name]
Pairs = Iterable[Iterable[Name]]  # [("a", "b")] or ["a:b"]
GridSpacing = Literal["quantile", "even", "observed"]
ScaleName = Literal["auto", "response", "logodds", "centered_logodds", "probit", "log"]
RankBy = Literal["cice_spread", "derivative_sd_area", "gain"]
LineupPlot = Literal["ice", "cice", "dice"]
LineupResiduals = Literal["flip", "permute"]

SCALES = get_args(ScaleName)


class CurveKeywords(TypedDict, total=False):
    """The keywords that shape the curves, which are all that `ice` takes."""

    features: Names | None
    rows: int | Literal["all"] | None
    grid: int | Mapping[Any, Iterable[Any]]
    grid_spacing: GridSpacing
    grid_range: Iterable[float]
    scale: ScaleName
    output: Any
    weights: Any
    nominal: Names
    one_hot: bool | Mapping[str, Names]
    feature_names: Iterable[str] | None
    smooth: bool | Literal["supersmoother"]
    tree_sweep: bool
    seed: int
    jobs: int | None
    progress: bool | None
    predict: str | None
    times: float | Iterable[float] | None
    derived: Mapping[str, Any] | None
    prepare: Callable[[Any], Any] | str | None
    exposure: Any
    offset: Any


class Keywords(CurveKeywords, total=False):
    """Every keyword of `explain` and `compare`: those of the curves, and those of a report."""

    rank_by: RankBy
    colour_by: Name | None
    pairs: int | Pairs
    also_pairs: Pairs
    profiles: Any
    lineups: Names | None
    lineup_panels: int
    lineup_rows: int
    lineup_plot: LineupPlot
    lineup_colour: Name | None
    lineup_residuals: LineupResiduals
    fit: Callable[[Any, Any], Any] | str | None
    row_values: bool
    title: str | None
    description: str | None
    model_version: str | int | None
    held_out: bool
    refits: int
    groups: Any
    lighten: bool
    threshold: float | None
    segments: Names
    id_column: Name | None


def _choice(default: str, choices: Any, meaning: str) -> Any:
    """Declare a setting that takes one of the words in a `Literal`."""
    words = get_args(choices)
    return option(default, one_of(*words), meaning, metavar="|".join(words))


def _grid(value: Any) -> int | dict[Any, Any]:
    if not isinstance(value, Mapping):
        return int(whole(2, MOST_GRID_POINTS)(value))
    for values in value.values():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ValueError("a number of points, or a list of values for each name")
    return {name: list(values) for name, values in value.items()}


def _quantile_range(value: Any) -> tuple[float, float]:
    expected = "two rising quantiles from 0 to 1, such as 0.05,0.95"
    if isinstance(value, str):
        value = value.split(",")
    try:
        low, high = map(float, value)
    except (TypeError, ValueError):
        raise ValueError(expected) from None
    if not 0 <= low < high <= 1:
        raise ValueError(expected)
    return low, high


def _jobs(value: Any) -> int:
    if str(value) == "-1":  # joblib's spelling of "all cores"
        return -1
    return int(whole(1)(value))


def _count_or(check: Check) -> Check:
    """Let a check also accept a count."""

    def check_unless_count(value: Any) -> Any:
        if isinstance(value, Integral):
            return whole(0)(int(value))
        # A repeatable flag delivers a count as a list of one string.
        is_one_string = isinstance(value, list) and len(value) == 1 and isinstance(value[0], str)
        if is_one_string and is_whole(value[0]):
            return int(value[0])
        return check(value)

    return check_unless_count


def _one_hot(value: Any) -> bool | dict[str, tuple[Any, ...]]:
    if isinstance(value, bool):
        return value
    if isinstance(value, str | list) and value in ("none", ["none"]):
        return False
    if isinstance(value, Mapping):
        return {str(name): names(columns) for name, columns in value.items()}
    if isinstance(value, list) and all(isinstance(group, str) and "=" in group for group in value):
        groups = {}
        for group in value:
            name, _, columns = group.partition("=")
            groups[name] = names(columns.split(","))
        return groups
    raise ValueError("true, false, or the columns of each group, such as colour=red,green")


def _smooth(value: Any) -> bool | str:
    if isinstance(value, bool) or (isinstance(value, str) and value == "supersmoother"):
        return value
    raise ValueError("true, false or 'supersmoother'")


def _refits(value: Any) -> int:
    # A single refit would have no rows left to be fitted on.
    if is_whole(value) and int(value) in (0, *range(2, 21)):
        return int(value)
    raise ValueError("0, or a whole number from 2 to 20")


def _finite_number(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise ValueError("a finite number") from None
    if isinstance(value, bool) or not math.isfinite(number):
        raise ValueError("a finite number")
    return number


def _times(value: Any) -> tuple[float, ...]:
    expected = "one or more times above zero"
    if isinstance(value, str) or not isinstance(value, Iterable):
        value = [value]
    try:
        times = [_finite_number(time) for time in value]
    except ValueError:
        raise ValueError(expected) from None
    if not times or min(times) <= 0:
        raise ValueError(expected)
    return tuple(dict.fromkeys(times))


def _derived(value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {str(name): expression for name, expression in value.items()}
    if isinstance(value, list) and all(isinstance(item, str) and "=" in item for item in value):
        definitions = [item.split("=", maxsplit=1) for item in value]
        return {name.strip(): expression for name, expression in definitions}
    raise ValueError("an expression for each column, such as ltv=amount/price")


@dataclass(frozen=True, eq=False, kw_only=True)
class Settings(Options):
    """The checked settings of an audit. `help(icereport.explain)` says what each one means."""

    # What to explain.
    features: tuple[Any, ...] | None = option(
        default=None,
        check=optional(names),
        meaning="Features to sweep; all by default. The model still gets every column.",
        flag="repeat",
        metavar="NAME",
    )
    output: Any = option(
        default=None,
        check=anything,
        meaning="What to explain: a class label (never a position) or an output's name.",
        metavar="LABEL",
    )
    predict: str | None = option(
        default=None,
        check=optional(text),
        meaning="The model's method to explain, such as 'score_samples'. By default it is found "
        "by trying them.",
        metavar="METHOD",
    )
    times: tuple[float, ...] | None = option(
        default=None,
        check=optional(_times),
        meaning="For a survival model, the times at which to explain survival, one output each.",
        flag="repeat",
        metavar="TIME",
    )
    scale: str = _choice("auto", ScaleName, "The scale on which predictions are shown and scored.")

    # The model's input.
    feature_names: tuple[Any, ...] | None = option(
        default=None,
        check=optional(names),
        meaning="Names for the columns of an array.",
        flag="none",
    )
    nominal: tuple[Any, ...] = option(
        default=(),
        check=names,
        meaning="Numeric columns that hold codes, to treat as levels.",
        flag="repeat",
        metavar="NAME",
    )
    one_hot: bool | dict[str, tuple[Any, ...]] = option(
        default=True,
        check=_one_hot,
        meaning="Named groups of one-hot columns, each swept as one feature. By default they are "
        "found in the data; 'none' turns that off. In Python, so does False.",
        flag="repeat",
        metavar="NAME=COL,COL|none",
    )
    derived: dict[str, Any] | None = option(
        default=None,
        check=optional(_derived),
        meaning="Columns that follow from others and are recomputed in every sweep, each with "
        "its SQL text. In Python, also a polars expression.",
        flag="repeat",
        metavar="NAME=SQL",
    )
    prepare: Callable[..., Any] | None = option(
        default=None,
        check=optional(function),
        meaning="A function from the table as it was read to the frame that the model takes.",
        metavar="FILE.py:NAME",
    )

    # Columns with a role.
    weights: Any = option(
        default=None,
        check=anything,
        meaning="The column of row weights, for averages and scores. In Python, also an array.",
        metavar="COLUMN",
    )
    exposure: Any = option(
        default=None,
        check=anything,
        meaning="The column that the target is a total over, when the model gives a rate. "
        "In Python, also an array.",
        metavar="COLUMN",
    )
    offset: Any = option(
        default=None,
        check=anything,
        meaning="The column that is added to the model's margin. In Python, also an array.",
        metavar="COLUMN",
    )
    groups: Any = option(
        default=None,
        check=anything,
        meaning="A column whose rows belong together if they share a value, such as one "
        "customer's. In Python, also an array.",
        metavar="COLUMN",
    )
    id_column: Any = option(
        default=None,
        check=anything,
        meaning="A column that names the rows, in place of their positions.",
        metavar="COLUMN",
    )

    # The curves.
    rows: int | None = option(
        default=1000,
        check=optional(whole(1), "all"),
        meaning="How many rows get a curve, as a seeded sample, or 'all'.",
        metavar="N|all",
    )
    grid: int | dict[Any, Any] = option(
        default=DEFAULT_GRID_POINTS,
        check=_grid,
        meaning="The most grid points for a feature. In Python or TOML, also values by feature.",
        metavar="N",
    )
    grid_spacing: str = _choice(
        "quantile", GridSpacing, "Grid points at quantiles, evenly spaced, or at every value."
    )
    grid_range: tuple[float, float] = option(
        default=(0.01, 0.99),
        check=_quantile_range,
        meaning="Quantiles at which the grid starts and ends.",
        metavar="LOW,HIGH",
    )
    smooth: bool | str = option(
        default=True,
        check=_smooth,
        meaning="Smooth curves as much as each feature needs before taking their derivative. "
        "With 'supersmoother', always use ICEbox's smoother.",
        flag="switch",
    )

    # What the report holds.
    rank_by: str = _choice("cice_spread", RankBy, "The measure that orders the ranking.")
    colour_by: Any = option(
        default=None,
        check=anything,
        meaning="What colours the curves at first: a feature, the target's name or 'prediction'. "
        "By default, each feature's strongest partner.",
        metavar="NAME",
    )
    pairs: int | tuple[tuple[Any, ...], ...] = option(
        default=5,
        check=_count_or(name_pairs),
        meaning="How many of the strongest pairs get a two-way plot, or the pairs themselves.",
        flag="repeat",
        metavar="N|A:B",
    )
    also_pairs: tuple[tuple[Any, ...], ...] = option(
        default=(),
        check=name_pairs,
        meaning="Pairs to measure besides `pairs`, if the model has both features.",
        flag="none",
    )
    profiles: Any = option(
        default=None,
        check=anything,
        meaning="Rows of interest: their positions, their ids if there is an id column, or a "
        "table of new rows.",
        flag="repeat",
        metavar="ROW|FILE",
    )
    threshold: float | None = option(
        default=None,
        check=optional(_finite_number),
        meaning="A decision cut-off on the response; for a classifier, a probability.",
        metavar="NUMBER",
    )
    segments: tuple[Any, ...] = option(
        default=(),
        check=names,
        meaning="Columns to split the results by. The model need not read them.",
        flag="repeat",
        metavar="COLUMN",
    )
    row_values: bool = option(
        default=True,
        check=switch,
        meaning="Keep single rows' values, predictions and targets in the report. Markdown "
        "shows them only if this is given.",
        flag="switch",
    )
    title: str | None = option(
        default=None,
        check=optional(text),
        meaning="Title of the report.",
        metavar="TEXT",
    )
    description: str | None = option(
        default=None,
        check=optional(text),
        meaning="A paragraph to stand under the title.",
        metavar="TEXT",
    )
    model_version: str | None = option(
        default=None,
        check=optional(str),
        meaning="The model's version. A site shows reports with one title as a model's history.",
        metavar="TEXT",
    )

    # Testing interactions.
    held_out: bool = option(
        default=False,
        check=switch,
        meaning="The model was not fitted on these rows, so they can test its interactions.",
        flag="switch",
    )
    refits: int = option(
        default=5,
        check=_refits,
        meaning="The most refits that stand in for held-out rows; 0 turns them off.",
        metavar="N",
    )
    lighten: bool = option(
        default=True,
        check=switch,
        meaning="Refit a heavy learner with fewer trees or steps. Off, it is refitted as it is.",
        flag="switch",
    )
    fit: Callable[..., Any] | None = option(
        default=None,
        check=optional(function),
        meaning="A function (X, y) that returns a fitted model, for refits and lineups.",
        metavar="FILE.py:NAME",
    )

    # The lineup quiz.
    lineups: int | tuple[Any, ...] | None = option(
        default=None,
        check=optional(_count_or(names)),
        meaning="How many top features get a lineup, or their names. Unless told, an audit with "
        "a target makes 3 and a comparison makes none.",
        flag="repeat",
        metavar="N|NAME",
    )
    lineup_panels: int = option(
        default=20,
        check=whole(2, 100),
        meaning="Panels in a lineup.",
        metavar="K",
    )
    lineup_rows: int = option(
        default=1000,
        check=whole(30),
        meaning="Rows that a lineup's models are fitted on.",
        metavar="N",
    )
    lineup_plot: str = _choice(
        "cice", LineupPlot, "What a lineup's panels show: plain, centred or derivative curves."
    )
    lineup_colour: Any = option(
        default=None,
        check=anything,
        meaning="Feature that colours a lineup's curves.",
        metavar="NAME",
    )
    lineup_residuals: str = _choice(
        "flip", LineupResiduals, "Make a lineup's null data by flipping or permuting residuals."
    )

    # Running.
    seed: int = option(
        default=0,
        check=whole(0, 2**32 - 1),
        meaning="Seed of every random choice.",
        metavar="N",
    )
    jobs: int | None = option(
        default=None,
        check=optional(_jobs),
        meaning="How many workers to use; all cores by default.",
        metavar="N",
    )
    progress: bool | None = option(
        default=None,
        check=optional(switch),
        meaning="Show progress; by default, only for long work.",
        flag="switch",
    )
    tree_sweep: bool = option(
        default=True,
        check=switch,
        meaning="Read a tree model's curves from its trees, which is faster than predicting.",
        flag="switch",
    )

    @property
    def grid_points(self) -> int:
        """The most grid points for a feature whose values the user did not give."""
        if isinstance(self.grid, int):
            return self.grid
        return DEFAULT_GRID_POINTS

    @property
    def given_grids(self) -> dict[Any, Any]:
        """The grid values that the user gave, by feature."""
        if isinstance(self.grid, int):
            return {}
        return self.grid
