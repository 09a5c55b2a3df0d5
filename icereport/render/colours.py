"""
Which colour each row gets. Colours are named here; the style sheet gives each a light and a dark
value.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from icereport.results.axis import Axis, Column

LEVEL_COLOURS = 7
SHADES = 5
HEAT_STEPS = 9


@dataclass(frozen=True, eq=False)
class Colouring:
    codes: np.ndarray  # each row's entry in the legend
    legend: list[tuple[str, str]]  # label, colour name


def colouring(column: Column, at_median: bool = False) -> Colouring:
    """Distinct colours for levels and for two values; light to dark for numbers."""
    values, axis = column.values, column.axis
    present = values[column.on_axis]
    distinct, counts = np.unique(present, return_counts=True)
    if axis.nominal or len(distinct) <= (2 if at_median else SHADES):
        shown = np.sort(distinct[np.argsort(-counts, kind="stable")[:LEVEL_COLOURS]])
        codes = np.where(np.isin(values, shown), np.searchsorted(shown, values), len(shown))
        labels = [axis.label(value) for value in shown]
    else:
        classes = 2 if at_median else SHADES
        cuts = np.unique(np.quantile(present, np.arange(1, classes) / classes, method="lower"))
        cuts = cuts[cuts < distinct[-1]] if cuts[0] < distinct[-1] else distinct[-2:-1]
        codes, labels = np.searchsorted(cuts, values), _range_labels(axis, cuts)
    names = level_colours(len(labels)) if axis.nominal or len(labels) <= 2 else _shades(len(labels))
    legend = list(zip(labels, names, strict=True))
    is_missing = np.isnan(values)
    for label, colour, rows in (
        ("other", "other", (codes == len(labels)) & ~is_missing),
        ("missing", "absent", is_missing),
    ):
        if rows.any():
            codes = np.where(rows, len(legend), codes)
            legend.append((label, colour))
    return Colouring(codes, legend)


def level_colours(count: int) -> list[str]:
    return [f"level-{index % LEVEL_COLOURS}" for index in range(count)]


def as_column(name: str, values: np.ndarray) -> Column:
    """Plain numbers, such as predictions, as something to colour by."""
    ends = np.unique([values.min(), values.max()])
    return Column(Axis(name, "number", ends, ends, np.full(len(ends), 1 / len(ends))), values)


def _shades(count: int) -> list[str]:
    return [f"shade-{step}" for step in np.linspace(0, SHADES - 1, count).round().astype(int)]


def _range_labels(axis: Axis, cuts: np.ndarray) -> list[str]:
    texts = [axis.label(cut, 3) for cut in cuts]
    if len(set(texts)) < len(texts) or axis.kind == "integer":
        texts = [axis.label(cut) for cut in cuts]
    return [
        f"≤ {texts[0]}",
        *(f"{low} to {high}" for low, high in pairwise(texts)),
        f"> {texts[-1]}",
    ]
