"""Places features by importance and spread, and names the leaders so that no name is ambiguous."""

from dataclasses import dataclass
from math import dist, hypot

import numpy as np

from icereport.report.charts.axes import shortened, step_labels
from icereport.results.audit import OutputResult

# Where the largest values stand, in percent of the plot. The rest is room for the leaders' names.
FULL_X, FULL_Y = 80, 88
WIDTH, HEIGHT = 300, 260  # pixels, of the smallest plot: labels are placed to fit that
_CHARACTER_WIDTH, _LINE_HEIGHT = 7.0, 13
_DOT_RADIUS = 5
_MOST_LABELLED = 8
_LEADERS = 3  # in the ranking, and in importance; they get a pointer if they need one
_MOST_AVOIDED = 60  # dots

Box = tuple[float, float, float, float]  # left, top, right, bottom
Spot = tuple[float, float]


@dataclass(frozen=True)
class Label:
    """A point's name, whose middle line is `dx` and `dy` pixels from the point."""

    text: str
    align: str  # "left", "center" or "right"
    dx: int
    dy: int
    has_pointer: bool = False  # a line joins it to its point

    def box(self, spot: Spot) -> Box:
        """The room that it takes, for a point at `spot`."""
        width = _CHARACTER_WIDTH * len(self.text)
        share_before = {"left": 0, "center": 0.5, "right": 1}[self.align]
        left = spot[0] + self.dx - share_before * width
        top = spot[1] + self.dy - _LINE_HEIGHT / 2
        return left, top, left + width, top + _LINE_HEIGHT

    def pointer(self, spot: Spot) -> list[Spot]:
        """Points along its pointer, close enough together to stand for the line."""
        if not self.has_pointer:
            return []
        shares = np.linspace(0.1, 0.9, 20)
        return [(spot[0] + share * self.dx, spot[1] + share * self.dy) for share in shares]


@dataclass(frozen=True)
class ScatterPoint:
    """One feature's dot."""

    name: str
    x: float  # percent from the left
    y: float  # percent from the top
    label: Label | None


@dataclass(frozen=True)
class Scatter:
    """The dots, and each axis' ticks as a place in percent and a label."""

    points: list[ScatterPoint]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def scatter(result: OutputResult) -> Scatter | None:
    """Both axes are square roots, so that one strong feature does not crowd the rest together."""
    importance = np.array([feature.scores.importance for feature in result.features])
    spread = np.array([feature.scores.cice_spread for feature in result.features])
    if len(spread) < 2 or not spread.any():
        return None
    xs = FULL_X * np.sqrt(importance / importance.max())
    ys = 100 - FULL_Y * np.sqrt(spread / spread.max())
    spots = list(zip(xs * WIDTH / 100, ys * HEIGHT / 100, strict=True))
    names = list(result.by_name)
    most_important = np.argsort(-importance, kind="stable")[:_LEADERS].tolist()
    leaders = list(dict.fromkeys([*range(len(names))[:_LEADERS], *most_important]))
    in_turn = list(dict.fromkeys([*leaders, *range(len(names))]))[:_MOST_AVOIDED]
    texts = shortened([names[index] for index in in_turn[:_MOST_LABELLED]])
    placed = _labels(texts, [spots[index] for index in in_turn], len(leaders))
    labels = {in_turn[turn]: label for turn, label in placed.items()}
    points = [
        ScatterPoint(name, round(float(x), 1), round(float(y), 1), labels.get(index))
        for index, (name, x, y) in enumerate(zip(names, xs, ys, strict=True))
    ]
    upwards = _root_ticks(spread.max(), FULL_Y)
    y_ticks = [(round(100 - place, 1), label) for place, label in upwards]
    return Scatter(points, _root_ticks(importance.max(), FULL_X), y_ticks)


def _labels(texts: list[str], spots: list[Spot], leaders: int) -> dict[int, Label]:
    """A label for each of the first points that has room for one, by the point's index."""
    labels = {}
    taken: list[Box] = []
    pointers: list[Spot] = []
    for index, text in enumerate(texts):
        spot = spots[index]
        others = spots[:index] + spots[index + 1 :]
        candidates = _beside(text)
        if index < leaders:
            candidates += _with_pointers(text)
        for label in candidates:
            if _is_clear(label, spot, others, taken) and not _crosses(
                label, spot, others, taken, pointers
            ):
                labels[index] = label
                taken.append(label.box(spot))
                pointers += label.pointer(spot)
                break
    return labels


def _beside(text: str) -> list[Label]:
    places = (("left", 8, 0), ("right", -8, 0), ("center", 0, -13), ("center", 0, 13))
    return [Label(text, *place) for place in places]


def _with_pointers(text: str) -> list[Label]:
    return [
        Label(text, align, side * reach, up * rise, has_pointer=True)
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


def _root_ticks(largest: float, full: float) -> list[tuple[float, str]]:
    """Round values that stand well apart on a square-root axis."""
    power = 10 ** np.floor(np.log10(largest))
    rounds = np.outer(power * np.array([0.01, 0.1, 1]), [1, 2, 3, 5]).ravel()
    ticks = [0.0]
    for value in rounds[rounds <= largest][::-1]:
        gaps = np.abs(np.sqrt(value / largest) - np.sqrt(np.array(ticks) / largest))
        if gaps.min() > 0.17:
            ticks.append(float(value))
    places = [round(full * (tick / largest) ** 0.5, 1) for tick in ticks]
    return list(zip(places, step_labels(np.array(ticks)), strict=True))
