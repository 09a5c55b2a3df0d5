"""The palette, and the colours that a column gives to rows and to groups of rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle
from typing import Any

import numpy as np

from icereport.errors import unknown_name
from icereport.maths.moments import normalised
from icereport.report.resources import template_text
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis, Column
from icereport.results.feature import FeatureResult, Group

LEVEL_COLOURS = 14
SHADES = 5
HEAT_STEPS = 9
_MOST_COLOURED_LEVELS = 7  # hundreds of thin lines cannot be told apart by more

LegendEntry = tuple[str, str]  # a label and the name of its colour


@cache
def palette() -> dict[str, str]:
    """The page's light colours, by name."""
    found: dict[str, str] = {}
    for name, value in re.findall(r"--([\w-]+): (#\w+)", template_text("css/theme.css")):
        found.setdefault(name, value)  # the dark ones come later
    return found


@dataclass(frozen=True, eq=False)
class Colouring:
    """Rows sorted into classes, each with a label and a colour."""

    codes: np.ndarray  # (n) each row's index in the legend
    legend: list[LegendEntry]
    title: str  # of the legend
    shows: tuple[str, ...]  # the features that the classes are made by

    def colours_of(self, rows: np.ndarray) -> list[str]:
        """The names of the colours of the rows at these indices."""
        return [self.legend[code][1] for code in self.codes[rows]]


def colouring(column: Column, at_median: bool = False) -> Colouring:
    """Distinct colours for levels and for two values; light to dark for numbers."""
    present = column.values[column.on_axis]
    class_count = 2 if at_median else SHADES
    if column.axis.nominal or len(np.unique(present)) <= class_count:
        codes, labels = _by_value(column, present)
    else:
        codes, labels = _by_quantile(column, present, class_count)

    own = colours_of_levels(column.axis)
    if set(labels) <= set(own):
        colours = [own[label] for label in labels]
    elif len(labels) <= 2:
        colours = level_colours(len(labels))
    else:
        colours = _shades(len(labels))
    legend = list(zip(labels, colours, strict=True))

    is_missing = np.isnan(column.values)
    is_other = (codes == len(labels)) & ~is_missing
    for entry, rows in ((("other", "other"), is_other), (("missing", "absent"), is_missing)):
        if rows.any():
            codes = np.where(rows, len(legend), codes)
            legend.append(entry)
    return Colouring(codes, legend, column.name, (column.name,))


def group_colouring(
    groups: Sequence[Group], labels: Sequence[str], axes: Mapping[str, Axis]
) -> Colouring | None:
    """Rows in the colours of their groups. None if the report does not say who is in which."""
    members = [group.members for group in groups if group.members is not None]
    if not members or len(members) < len(groups):
        return None
    rules = [group.rule for group in groups]
    legend = list(zip(labels, rule_colours(rules, axes), strict=True))
    codes = np.where(np.any(members, axis=0), np.argmax(members, axis=0), len(legend))
    if (codes == len(legend)).any():
        legend.append(("the rest", "other"))
    return Colouring(codes, legend, "", named_in(rules, axes))


def colours_of_levels(axis: Axis) -> dict[str, str]:
    """
    The one colour that each level has in every chart, by its label. Two numbers count as levels.

    Of more levels than there are colours, the rarest are grey. An amount has no levels.
    """
    if not axis.nominal and len(axis.grid) > 2:
        return {}
    labels = [axis.label(position) for position in axis.positions]
    commonest = np.argsort(-axis.shares, kind="stable")[:LEVEL_COLOURS]
    if len(labels) <= LEVEL_COLOURS:
        commonest.sort()
    coloured = zip(commonest, level_colours(len(commonest)), strict=True)
    return dict.fromkeys(labels, "other") | {labels[index]: colour for index, colour in coloured}


def rule_colours(rules: Sequence[str], axes: Mapping[str, Axis]) -> list[str]:
    """Distinct colours for groups. One that is a single level, as in "job = fixed", has its own."""
    of_levels = {
        f"{name} = {label}": colour
        for name in named_in(rules, axes)
        for label, colour in colours_of_levels(axes[name]).items()
    }
    chosen: dict[int, str] = {}
    for index, rule in enumerate(rules):
        colour = of_levels.get(rule.removesuffix(" (or missing)"))
        if colour is not None and colour not in chosen.values():
            chosen[index] = colour
    spare = cycle(one for one in level_colours(LEVEL_COLOURS) if one not in chosen.values())
    return [chosen.get(index) or next(spare) for index in range(len(rules))]


def named_in(rules: Sequence[str], axes: Mapping[str, Axis]) -> tuple[str, ...]:
    """The features that some groups' rules speak of."""
    text = f" {' '.join(rules)} "
    return tuple(name for name in axes if f" {name} " in text)


def level_colours(count: int) -> list[str]:
    """Colours for things that have no order."""
    return [f"level-{index % LEVEL_COLOURS}" for index in range(count)]


def as_column(name: str, values: np.ndarray) -> Column:
    """Plain numbers, such as predictions, as something to colour by."""
    ends = np.unique([values.min(), values.max()])
    shares = np.full(len(ends), 1 / len(ends))
    return Column(Axis(name, "number", ends, ends, shares), values)


def segment_columns(audit: Audit) -> list[Column]:
    """Each segment as something to colour by. There are none without row values."""
    columns = []
    for segment in audit.segments:
        if segment.codes is None:
            continue
        if segment.name in audit.column_by_name and audit.axes[segment.name].nominal:
            columns.append(audit.column_by_name[segment.name])  # so its levels keep their colours
            continue
        count = len(segment.levels)
        shares = np.bincount(segment.codes, minlength=count) / len(segment.codes)
        positions = np.arange(count, dtype=float)
        grid = np.array(segment.levels)
        axis = Axis(segment.name, "nominal", grid, positions, shares, segment.levels)
        columns.append(Column(axis, segment.codes.astype(float)))
    return columns


def colour_column(
    audit: Audit, result: OutputResult, feature: FeatureResult, wanted: Any = True
) -> Column | None:
    """
    What to colour a feature's curves by: a feature, a segment, the target or "prediction".

    True stands for the audit's `colour_by`, or else the feature's partner. None is for no colours.
    """
    if wanted is None or wanted is False:
        return None
    offered = {}
    if result.target is not None:
        offered[result.target.name] = result.target
    if result.predictions is not None:
        offered["prediction"] = as_column("prediction", result.predictions)
    offered |= {column.name: column for column in segment_columns(audit)}
    offered |= audit.column_by_name

    if wanted is True:
        chosen = audit.about.settings["colour_by"]
        if chosen in (None, feature.name):
            chosen = feature.partner
        return offered.get(chosen)
    if wanted not in offered:
        raise unknown_name("column to colour by", wanted, offered)
    return offered[wanted]


def _by_value(column: Column, present: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A class for each of the commonest values. Other rows get the code after the last."""
    distinct, counts = np.unique(present, return_counts=True)
    if column.axis.nominal:
        counts = column.axis.shares[distinct.astype(int)]  # by which levels got their colours
    commonest = np.argsort(-counts, kind="stable")[:_MOST_COLOURED_LEVELS]
    shown = np.sort(distinct[commonest])
    is_shown = np.isin(column.values, shown)
    codes = np.where(is_shown, np.searchsorted(shown, column.values), len(shown))
    return codes, [column.axis.label(value) for value in shown]


def _by_quantile(column: Column, present: np.ndarray, count: int) -> tuple[np.ndarray, list[str]]:
    distinct = np.unique(present)
    cuts = np.unique(np.quantile(present, np.arange(1, count) / count, method="lower"))
    cuts = cuts[cuts < distinct[-1]]
    if not len(cuts):
        # Most rows have the largest value, so set those apart from the rest.
        cuts = distinct[-2:-1]
    return np.searchsorted(cuts, column.values), _range_labels(column.axis, cuts, distinct)


def _shades(count: int) -> list[str]:
    steps = np.linspace(0, SHADES - 1, count).round().astype(int)
    return [f"shade-{step}" for step in steps]


def _range_labels(axis: Axis, cuts: np.ndarray, distinct: np.ndarray) -> list[str]:
    """Each class holds its upper cut and not its lower. For whole numbers, the labels say so."""
    is_whole = bool((distinct % 1 == 0).all())
    texts = [axis.label(cut, 3) for cut in cuts]
    if len(set(texts)) < len(texts) or is_whole:
        texts = [axis.label(cut) for cut in cuts]
    lows = [axis.label(cut + 1) for cut in cuts] if is_whole else texts
    ends = zip(lows, texts[1:], strict=False)
    between = [high if low == high else f"{low} to {high}" for low, high in ends]
    first = texts[0] if cuts[0] == distinct[0] else f"≤ {texts[0]}"
    return [first, *between, f"> {texts[-1]}"]


def groups_by(feature: FeatureResult, column: Column) -> list[tuple[Group, str]]:
    """A group for each of the column's classes of colour, with the name of that colour."""
    classes = colouring(column)
    found = []
    for code, (label, colour) in enumerate(classes.legend):
        members = (classes.codes == code) & (feature.row_shares > 0)
        count = int(members.sum())
        if not count:
            continue
        shares = normalised(feature.row_shares[members], count)
        group = Group(
            label,
            count,
            mean=shares @ feature.ice[members],
            shape="",
            members=members,
            extrapolated=shares @ feature.extrapolated[members],
        )
        if feature.other_scale is not None:
            group = replace(group, other_mean=shares @ feature.other_scale.ice[members])
        found.append((group, colour))
    return found
