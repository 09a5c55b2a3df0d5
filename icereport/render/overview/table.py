"""Lays out the rows of the ranking: their aligned numbers, their bars and their small pictures."""

from dataclasses import dataclass

import numpy as np

from icereport.maths.grids import spread_out
from icereport.render.axes import lay_out
from icereport.render.charts.geometry import extent_of
from icereport.render.drawn import rows_to_draw
from icereport.render.ranking import aligned
from icereport.results.audit import OutputResult
from icereport.results.feature import FeatureResult

SPARK_WIDTH, SPARK_HEIGHT = 192, 60
_SPARK_CURVES, _SPARK_POINTS = 12, 24


@dataclass(frozen=True, eq=False)
class RankingRow:
    """One feature's line in the ranking."""

    feature: FeatureResult
    sparkline: str  # an SVG path
    texts: dict[str, str]  # by the name of the score
    bar: list[float]  # the score and the ends of its interval, in percent of the column


def ranking_rows(result: OutputResult, seed: int) -> list[RankingRow]:
    """A row for each feature, best first."""
    columns = (
        _aligned_together(result, ["score", "score_low", "score_high"], digits=2)
        | _aligned_together(result, ["cice_spread", "supported_spread"])
        | _aligned_together(result, ["derivative_sd_area"])
        | _aligned_together(result, ["importance"])
    )
    longest = max((feature.scores.score_high or 0 for feature in result.features), default=0)
    rows = []
    for index, feature in enumerate(result.features):
        scores = feature.scores
        ends = (scores.score, scores.score_low, scores.score_high)
        bar = [round(100 * (end or 0) / (longest or 1), 1) for end in ends]
        texts = {name: column[index] for name, column in columns.items()}
        rows.append(RankingRow(feature, _sparkline(feature, seed), texts, bar))
    return rows


def _aligned_together(
    result: OutputResult, names: list[str], digits: int = 3
) -> dict[str, list[str]]:
    """Columns of scores as text, all with one number of decimals."""
    values = [getattr(feature.scores, name) for feature in result.features for name in names]
    texts = aligned(values, digits)
    return {name: texts[index :: len(names)] for index, name in enumerate(names)}


def _sparkline(feature: FeatureResult, seed: int) -> str:
    """A few rows' curves, each centred on its mean, and stretched to fill the picture."""
    points = spread_out(len(feature.grid), _SPARK_POINTS)
    curves = feature.ice[rows_to_draw(feature, _SPARK_CURVES, seed)]
    is_known = np.isfinite(curves)
    weights = is_known * feature.axis.shares
    totals = (np.where(is_known, curves, 0) * weights).sum(axis=1, keepdims=True)
    means = totals / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    shapes = (curves - means)[:, points]

    low, high = extent_of(shapes, noise=feature.rounding_move)
    heights = 0.5 + 0 * shapes
    if high > low:
        heights = (shapes - low) / (high - low)
    x = np.array(lay_out(feature.axis, has_missing=False).x)[points]
    across = np.interp(x, x[[0, -1]], [0, SPARK_WIDTH])
    paths = [_path(across, SPARK_HEIGHT * (1 - curve)) for curve in heights]
    return "".join(dict.fromkeys(paths))  # parallel curves are drawn once


def _path(across: np.ndarray, down: np.ndarray) -> str:
    """An SVG path through the points, which starts afresh after a gap."""
    path = ""
    joint = "M"
    for x, y in zip(across.tolist(), down.tolist(), strict=True):
        if np.isnan(y):
            joint = "M"
        else:
            path += f"{joint}{round(x)} {round(y)}"
            joint = " "
    return path
