"""Makes the plots of the ranking: the features' scores, and their curves in small."""

import numpy as np

from icereport.maths.grids import spread_out
from icereport.report.charts.axes import (
    AxisLayout,
    lay_out_for,
    round_steps,
    shortened,
    step_labels,
)
from icereport.report.charts.drawn import rows_to_draw
from icereport.report.charts.plot import Plot, Record, extent_of, given_axis, lines_of
from icereport.results.audit import OutputResult
from icereport.results.feature import FeatureResult

_MOST_BARS = 30
_BAR_HEIGHT = 20  # pixels
_SPARK_HEIGHT = 24
_SPARK_CURVES, _SPARK_POINTS = 12, 24


def ranking_plot(result: OutputResult) -> Plot:
    """A bar for each feature's score, with its interval."""
    features = result.features[:_MOST_BARS]
    longest = max((feature.scores.score_high or 0 for feature in features), default=0) or 1
    middles = (len(features) - 0.5 - np.arange(len(features))).tolist()
    data: dict[str, list[Record]] = {"boxes": [], "rules": []}
    for feature, y in zip(features, middles, strict=True):
        scores = feature.scores
        ends = (scores.score, scores.score_low, scores.score_high)
        score, low, high = ((end or 0) / longest for end in ends)
        bar = {"x": 0, "x2": score, "y": y - 0.35, "y2": y + 0.35}
        data["boxes"].append(bar | {"colour": "curve", "opacity": 0.8})
        data["rules"].append({"x": low, "x2": high, "y": y, "y2": y, "colour": "ink"})

    ticks = round_steps(0, longest, most=6)
    title = "score: spread over the SD of the predictions, with a 95% interval"
    names = shortened([feature.name for feature in features], 60)
    return Plot(
        "diagram",
        AxisLayout([], (ticks / longest).tolist(), step_labels(ticks), title),
        data=data,
        values=given_axis([0, len(features)], middles, names) | {"grid": False},
        height=_BAR_HEIGHT * len(features),
    )


def sparkline_plot(feature: FeatureResult, seed: int) -> Plot:
    """A few rows' curves, each centred on its mean, and stretched to fill the picture."""
    points = spread_out(len(feature.grid), _SPARK_POINTS)
    curves = feature.ice[rows_to_draw(feature, _SPARK_CURVES, seed)]
    is_known = np.isfinite(curves)
    weights = is_known * feature.axis.shares
    totals = (np.where(is_known, curves, 0) * weights).sum(axis=1, keepdims=True)
    means = totals / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    shapes = (curves - means)[:, points]

    low, high = extent_of(shapes, noise=feature.rounding_move)
    heights = 50 + 0 * shapes
    if high > low:
        heights = np.round(100 * (shapes - low) / (high - low))
    x = np.array(lay_out_for(feature.axis, feature.ice).x)[points]
    return Plot(
        "spark",
        AxisLayout(np.interp(x, x[[0, -1]], [0, 1]).round(3).tolist(), [], []),
        {"rows": lines_of(np.unique(heights, axis=0), len(points))},  # parallel curves are one
        values={"extent": [0, 100], "left": 0, "right": 2},
        height=_SPARK_HEIGHT,
        shows=(feature.name,),
    )
