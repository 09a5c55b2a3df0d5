"""Places features by importance and spread, and names the leaders so that no name is ambiguous."""

from dataclasses import dataclass
from math import dist, hypot

import numpy as np

from icereport.report.charts.axes import AxisLayout, step_labels, text_width, wrapped
from icereport.report.charts.plot import Plot, Record, given_axis, text_at
from icereport.report.words.sentence import feature_link
from icereport.results.audit import OutputResult

# Where the largest values stand, as shares of the plot. The rest is room for the leaders' names.
_FULL_X, _FULL_Y = 0.8, 0.88
WIDTH, HEIGHT = 290, 260  # pixels, of the smallest plot: labels are placed to fit that
_LABEL_WIDTH, _LINE_HEIGHT = 140, 13
_DOT_RADIUS = 5
_MOST_LABELLED = 8
_LEADERS = 3  # in the ranking, and in importance; they get a pointer if they need one
_MOST_AVOIDED = 60  # dots

Box = tuple[float, float, float, float]  # left, top, right, bottom
Spot = tuple[float, float]


@dataclass(frozen=True)
class Label:
    """A point's name, whose middle line is `dx` and `dy` pixels from the point."""

    lines: list[str]
    align: str  # "left", "center" or "right"
    dx: int
    dy: int
    has_pointer: bool = False  # a line joins it to its point

    def box(self, spot: Spot) -> Box:
        """The room that it takes, for a point at `spot`."""
        width = text_width(self.lines)
        height = _LINE_HEIGHT * len(self.lines)
        share_before = {"left": 0, "center": 0.5, "right": 1}[self.align]
        left = spot[0] + self.dx - share_before * width
        top = spot[1] + self.dy - height / 2
        return left, top, left + width, top + height

    def pointer(self, spot: Spot) -> list[Spot]:
        """Points along its pointer, close enough together to stand for the line."""
        if not self.has_pointer:
            return []
        shares = np.linspace(0.1, 0.9, 20)
        return [(spot[0] + share * self.dx, spot[1] + share * self.dy) for share in shares]


def scatter_plot(result: OutputResult) -> Plot:
    """Both axes are square roots, so that one strong feature does not crowd the rest together."""
    names = list(result.by_name)
    importance = np.array([feature.scores.importance for feature in result.features])
    xs, x_ticks, x_labels = _root_axis(importance, _FULL_X)
    spread = np.array([feature.scores.cice_spread for feature in result.features])
    ys, y_ticks, y_labels = _root_axis(spread, _FULL_Y)

    most_important = np.argsort(-importance, kind="stable")[:_LEADERS].tolist()
    leaders = list(dict.fromkeys([*range(len(names))[:_LEADERS], *most_important]))
    in_turn = list(dict.fromkeys([*leaders, *range(len(names))]))[:_MOST_AVOIDED]
    spots = [(xs[index] * WIDTH, (1 - ys[index]) * HEIGHT) for index in in_turn]
    labels = _labels([names[index] for index in in_turn[:_MOST_LABELLED]], spots, len(leaders))

    points = [
        {"x": x, "y": y, "colour": "accent", "link": feature_link(name)}
        for name, x, y in zip(names, xs, ys, strict=True)
    ]
    rules: list[Record] = [{"x": x, "x2": x, "y": 0, "y2": 1, "colour": "rule"} for x in x_ticks]
    texts = []
    for turn, label in labels.items():
        index = in_turn[turn]
        x, y = xs[index], ys[index]
        text = text_at(x, y, label.lines, "ink", label.align, label.dx, label.dy)
        texts.append(text | {"link": feature_link(names[index])})
        if label.has_pointer:
            reach = {"dx": 0.9 * label.dx, "dy": 0.9 * label.dy}
            rules.append({"x": x, "x2": x, "y": y, "y2": y, "colour": "muted", **reach})

    return Plot(
        "diagram",
        AxisLayout([], x_ticks, x_labels, "importance: how far it moves a prediction"),
        data={"points": points[::-1], "rules": rules, "texts": texts},
        values=given_axis([0, 1], y_ticks, y_labels),
        title="How large, and how uneven",
        caption=f"in {result.output.quantity()}, on square-root axes",
        y_title="spread: how much its effect differs between rows",
        height=HEIGHT,
    )


def has_scatter(result: OutputResult) -> bool:
    """Whether the plot would show anything: there are features to tell apart by their spread."""
    return len(result.features) > 1 and any(one.scores.cice_spread for one in result.features)


def _labels(texts: list[str], spots: list[Spot], leaders: int) -> dict[int, Label]:
    """A label for each of the first points that has room for one, by the point's index."""
    labels = {}
    taken: list[Box] = []
    pointers: list[Spot] = []
    for index, text in enumerate(texts):
        lines = wrapped(text, _LABEL_WIDTH)
        spot = spots[index]
        others = spots[:index] + spots[index + 1 :]
        candidates = _beside(lines)
        if index < leaders:
            candidates += _with_pointers(lines)
        for label in candidates:
            if _is_clear(label, spot, others, taken) and not _crosses(
                label, spot, others, taken, pointers
            ):
                labels[index] = label
                taken.append(label.box(spot))
                pointers += label.pointer(spot)
                break
    return labels


def _beside(lines: list[str]) -> list[Label]:
    rise = 7 + 6 * len(lines)
    places = (("left", 8, 0), ("right", -8, 0), ("center", 0, -rise), ("center", 0, rise))
    return [Label(lines, *place) for place in places]


def _with_pointers(lines: list[str]) -> list[Label]:
    return [
        Label(lines, align, side * reach, up * rise, has_pointer=True)
        for reach, rise in ((16, 14), (6, 28), (22, 28), (6, 46), (30, 42), (40, 58), (6, 74))
        for up in (-1, 1)
        for align, side in (("right", -1), ("left", 1))
    ]


def _is_clear(label: Label, spot: Spot, others: list[Spot], taken: list[Box]) -> bool:
    """Whether a label is on the plot, covers nothing, and cannot be taken for another dot's."""
    box = left, top, right, bottom = label.box(spot)
    if left < 0 or right > WIDTH + 8 or top < -_LINE_HEIGHT or bottom > HEIGHT:
        return False
    for other_left, other_top, other_right, other_bottom in taken:
        if left < other_right and other_left < right and top < other_bottom and other_top < bottom:
            return False
    least_gap = _DOT_RADIUS + 2.0
    if not label.has_pointer:
        least_gap = _distance(box, spot) + _DOT_RADIUS
    return all(_distance(box, other) > least_gap for other in others)


def _crosses(
    label: Label, spot: Spot, others: list[Spot], taken: list[Box], pointers: list[Spot]
) -> bool:
    """Whether a label lies on another's pointer, or its own runs over a label or another dot."""
    if any(_distance(label.box(spot), point) < 2 for point in pointers):
        return True
    # A dot that touches this one cannot be avoided.
    apart = [other for other in others if dist(other, spot) > 2 * _DOT_RADIUS]
    for point in label.pointer(spot):
        if any(_distance(box, point) < 2 for box in taken):
            return True
        if any(dist(point, other) < _DOT_RADIUS + 1 for other in apart):
            return True
    return False


def _distance(box: Box, spot: Spot) -> float:
    left, top, right, bottom = box
    x, y = spot
    return hypot(max(left - x, 0, x - right), max(top - y, 0, y - bottom))


def _root_axis(values: np.ndarray, full: float) -> tuple[list[float], list[float], list[str]]:
    """Where the values stand on a square-root axis, and round ticks that stand well apart on it."""
    largest = values.max(initial=0) or 1
    power = 10 ** np.floor(np.log10(largest))
    rounds = np.outer(power * np.array([0.01, 0.1, 1]), [1, 2, 3, 5]).ravel()
    ticks = np.zeros(1)
    for value in rounds[rounds <= largest][::-1]:
        if np.abs(np.sqrt(value / largest) - np.sqrt(ticks / largest)).min() > 0.17:
            ticks = np.insert(ticks, 1, value)

    def placed(sizes: np.ndarray) -> list[float]:
        return list((full * np.sqrt(sizes / largest)).round(4).tolist())

    return placed(values), placed(ticks), step_labels(ticks)
