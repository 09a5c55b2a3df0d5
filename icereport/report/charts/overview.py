"""
Draws the ranking, the scatter and the matrix of pairs as Altair charts.

The page sets the same three in HTML, so that they read without a script. Both take their numbers,
places and labels from the package `render.overview`.
"""

from typing import Any

import altair as alt

from icereport.report.charts.standalone import palette, style
from icereport.report.overview.matrix import matrix
from icereport.report.overview.scatter import FULL_X, FULL_Y, HEIGHT, WIDTH, scatter
from icereport.results.audit import OutputResult

_MOST_BARS = 30


def ranking_chart(result: OutputResult) -> alt.LayerChart:
    """A bar for each feature's score, with its interval."""
    records = [
        {
            "feature": feature.name,
            "rank": rank,
            "score": feature.scores.score,
            "score_low": feature.scores.score_low,
            "score_high": feature.scores.score_high,
        }
        for rank, feature in enumerate(result.features[:_MOST_BARS])
    ]
    base = _chart(records).encode(alt.Y("feature:N", title=None, sort=_by("rank")))
    title = "score: spread over the SD of the predictions, with a 95% interval"
    bars = base.mark_bar(color=palette()["curve"]).encode(
        alt.X("score:Q", title=title, axis=alt.Axis(tickCount=6))
    )
    intervals = base.mark_rule().encode(x="score_low:Q", x2="score_high:Q")
    return _styled(alt.LayerChart(layer=[bars, intervals], width=380))


def scatter_chart(result: OutputResult) -> alt.LayerChart:
    """Each feature's importance against its spread, with the leaders named."""
    placed = scatter(result)
    labels = {point.name: point.label for point in placed.points} if placed else {}
    records = []
    for feature in result.features:
        scores = feature.scores
        record: dict[str, Any] = {"feature": feature.name, "importance": scores.importance}
        record["cice_spread"] = scores.cice_spread
        if label := labels.get(feature.name):
            record |= {"text": label.text, "align": label.align, "dx": label.dx, "dy": label.dy}
            record["has_pointer"] = label.has_pointer
        records.append(record)

    def root(field: str, full: float) -> alt.Scale:
        largest = max((record[field] for record in records), default=0) or 1
        return alt.Scale(type="sqrt", nice=False, domain=[0, largest * (100 / full) ** 2])

    axis = alt.Axis(tickCount=4)
    base = _chart(records).encode(
        alt.X("importance:Q", title="importance", scale=root("importance", FULL_X), axis=axis),
        alt.Y("cice_spread:Q", title="spread", scale=root("cice_spread", FULL_Y), axis=axis),
    )
    dots = base.mark_circle(size=70, color=palette()["accent"]).encode(tooltip="feature:N")
    offsets: dict[str, Any] = {key: alt.ExprRef(f"datum.{key}") for key in ("align", "dx", "dy")}
    names = base.transform_filter("datum.text").mark_text(**offsets).encode(text="text:N")
    pointers = (
        base.transform_filter("datum.has_pointer")
        .mark_rule(x2Offset=alt.ExprRef("0.9 * datum.dx"), y2Offset=alt.ExprRef("0.9 * datum.dy"))
        .encode(x2="importance:Q", y2="cice_spread:Q", color=alt.value(palette()["muted"]))
    )
    title = result.output.quantity()
    layers = [dots, names, pointers]
    return _styled(alt.LayerChart(layer=layers, width=WIDTH, height=HEIGHT, title=title))


def matrix_chart(result: OutputResult) -> alt.LayerChart:
    """The strengths of the strongest pairs, with a line on each kind of cell."""
    found = matrix(result)
    records = [
        {"x": found.names[column], "y": found.names[row], "column": column, "row": row}
        | {"depth": cell.depth, "text": cell.text}
        for (row, column), cell in found.cells.items()
    ]
    base = _chart(records).encode(
        alt.X("x:N", title=None, sort=_by("column")), alt.Y("y:N", title=None, sort=_by("row"))
    )
    depth = alt.Opacity("depth:Q", scale=alt.Scale(domain=[0, 1], range=[0.06, 0.6]), legend=None)
    boxes = base.mark_rect(color=palette()["curve"]).encode(depth)
    texts = base.mark_text().encode(text="text:N")
    key = [f"{entry.example or 'Blank'}: {entry.meaning}" for entry in found.key]
    title = alt.Title("Strength of pairs", subtitle=key)
    chart = alt.LayerChart(layer=[boxes, texts], title=title)
    return _styled(chart.properties(width=alt.Step(48), height=alt.Step(36)))


def _chart(records: list[dict[str, Any]]) -> alt.Chart:
    return alt.Chart(alt.InlineData(values=records))


def _by(field: str) -> alt.EncodingSortField:
    return alt.EncodingSortField(field, op="min")


def _styled(chart: alt.LayerChart) -> alt.LayerChart:
    chart.config = style()
    return chart.add_params(alt.param(name="palette", value=palette()))
