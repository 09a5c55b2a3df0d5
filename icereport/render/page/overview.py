"""
The parts of a report that read without JavaScript: the ranking, its scatter, and the matrix of
pairs.
"""

from dataclasses import dataclass

import numpy as np

from icereport.maths.grids import spread_out
from icereport.maths.spread import shapes
from icereport.render.axes import lay_out, step_labels
from icereport.render.drawn import some_rows
from icereport.render.ranking import aligned
from icereport.results.audit import OutputResult
from icereport.results.feature import FeatureResult

SPARK_WIDTH, SPARK_HEIGHT = 192, 60
_SPARK_CURVES, _SPARK_POINTS = 12, 24
_LABELLED_POINTS = 8
_MOST_IN_MATRIX = 8


@dataclass(frozen=True, eq=False)
class RankingRow:
    feature: FeatureResult
    sparkline: str  # an SVG path
    texts: dict[str, str]
    bar: tuple[float, float, float]  # the score and its interval, in percent of the column


@dataclass(frozen=True)
class ScatterPoint:
    name: str
    x: float  # percent from the left
    y: float  # percent from the top
    label: (
        tuple[str, int] | None
    )  # its name's text anchor and line (-1 is above), if there is room for it


@dataclass(frozen=True)
class Scatter:
    points: list[ScatterPoint]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class MatrixCell:
    text: str
    depth: float  # from 0 to 1
    plot: int | None  # index of its two-way plot, if it was measured


def ranking_rows(result: OutputResult, seed: int) -> list[RankingRow]:
    scores = [feature.scores for feature in result.features]
    columns = {
        name: aligned([getattr(one, name) for one in scores])
        for name in ("derivative_sd_area", "importance")
    }
    both = aligned([value for one in scores for value in (one.cice_spread, one.supported_spread)])
    columns |= {"cice_spread": both[::2], "supported_spread": both[1::2]}
    columns |= {
        name: aligned([getattr(one, name) for one in scores], 2)
        for name in ("score", "score_low", "score_high")
    }
    full = max((one.score_high or 0 for one in scores), default=0) or 1
    return [
        RankingRow(
            feature,
            _sparkline(feature, seed),
            {name: texts[index] for name, texts in columns.items()},
            (
                _percent(one.score, full),
                _percent(one.score_low, full),
                _percent(one.score_high, full),
            ),
        )
        for index, (feature, one) in enumerate(zip(result.features, scores, strict=True))
    ]


def scatter(result: OutputResult) -> Scatter | None:
    """
    Both axes are square roots, so that one strong feature does not push the rest into a corner.
    """
    importance, spread = (
        np.array([getattr(f.scores, name) for f in result.features])
        for name in ("importance", "cice_spread")
    )
    if len(spread) < 2 or not spread.any():
        return None
    xs, ys = 94 * np.sqrt(importance / importance.max()), 100 - 94 * np.sqrt(spread / spread.max())
    taken = [(x - 1.5, x + 1.5, y) for x, y in zip(xs, ys, strict=True)][:50]
    points = []
    for index, (feature, x, y) in enumerate(
        zip(result.features, xs.tolist(), ys.tolist(), strict=True)
    ):
        side = _label_place(feature.name, x, y, taken) if index < _LABELLED_POINTS else None
        points.append(ScatterPoint(feature.name, round(x, 1), round(y, 1), side))
    y_ticks = [(round(100 - place, 1), label) for place, label in _root_ticks(spread.max())]
    return Scatter(points, _root_ticks(importance.max()), y_ticks)


def matrix(result: OutputResult) -> tuple[list[str], dict[tuple[int, int], MatrixCell]]:
    """The features in the strongest pairs, and the cells below the diagonal by (row, column)."""
    strengths = {
        frozenset((pair.feature, pair.partner)): pair.strength for pair in result.pair_estimates
    }
    strengths |= {frozenset(pair.names): pair.strength for pair in result.pairs}
    plots = {frozenset(pair.names): index for index, pair in enumerate(result.pairs)}
    in_order = [
        *(pair.names for pair in result.pairs),
        *((e.feature, e.partner) for e in result.pair_estimates),
    ]
    names = list(dict.fromkeys(name for pair in in_order for name in pair))[:_MOST_IN_MATRIX]
    texts, strongest = (
        dict(zip(strengths, aligned(list(strengths.values()), 2), strict=True)),
        max(strengths.values(), default=0),
    )
    texts |= {
        key: f"≈{text}"
        for key, text in texts.items()
        if key not in plots and not text.startswith("<")
    }
    cells = {
        (row, column): MatrixCell(
            texts[key], round(strengths[key] / (strongest or 1), 2), plots.get(key)
        )
        for row in range(len(names))
        for column in range(row)
        if (key := frozenset((names[row], names[column]))) in strengths
    }
    return names, cells


def _percent(value: float | None, full: float) -> float:
    return round(100 * (value or 0) / full, 1)


def _sparkline(feature: FeatureResult, seed: int) -> str:
    points = spread_out(len(feature.grid), _SPARK_POINTS)
    curves = shapes(
        feature.ice[some_rows(len(feature.rows), _SPARK_CURVES, seed)], feature.axis.shares
    )[:, points]
    height = float(np.ptp(curves))
    unit = (
        (curves - curves.min()) / height
        if height > 8 * feature.noise
        else np.full(curves.shape, 0.5)
    )
    x = np.array(lay_out(feature.axis, has_missing=False).x)[points]
    xs = np.round(np.interp(x, x[[0, -1]], [0, SPARK_WIDTH])).astype(int).tolist()
    lines = dict.fromkeys(map(tuple, np.round(SPARK_HEIGHT * (1 - unit)).astype(int).tolist()))
    return "".join("M" + " ".join(f"{x} {y}" for x, y in zip(xs, ys, strict=True)) for ys in lines)


def _label_place(
    name: str, x: float, y: float, taken: list[tuple[float, float, float]]
) -> tuple[str, int] | None:
    """Beside its point if there is room, else above or below it."""
    width = 2.1 * min(len(name), 18)  # in percent of the narrowest plot
    for line in (0, -1, 1):
        for side, left in (
            ("end", x - width - 2.5 * (line == 0)),
            ("start", x + 2.5 * (line == 0)),
        ):
            level = y + 7 * line
            is_clear = all(
                abs(level - at) > 5.5 or left > end or left + width < start
                for start, end, at in taken
            )
            if left >= 0 and left + width <= 100 and level < 100 and is_clear:
                taken.append((left, left + width, level))
                return side, line
    return None


def _root_ticks(largest: float) -> list[tuple[float, str]]:
    power = 10 ** np.floor(np.log10(largest))
    rounds = np.outer(power * np.array([0.01, 0.1, 1]), [1, 2, 3, 5]).ravel()
    ticks = [0.0]
    for value in rounds[rounds <= largest][::-1]:
        if all(abs(np.sqrt(value / largest) - np.sqrt(tick / largest)) > 0.17 for tick in ticks):
            ticks.append(float(value))
    labels = step_labels(np.array(ticks))
    return [
        (round(94 * (tick / largest) ** 0.5, 1), label)
        for tick, label in zip(ticks, labels, strict=True)
    ]
