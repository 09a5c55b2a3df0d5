"""Charts of the ranking and of pairs."""

from typing import Any

import altair as alt
import numpy as np

from icereport.render.charts import parts
from icereport.render.page.overview import matrix, scatter
from icereport.render.ranking import ranking_frame
from icereport.render.surface import cell_axis, surface
from icereport.results.audit import OutputResult
from icereport.results.pairs import Pair

_MOST_BARS = 30


def ranking_chart(result: OutputResult) -> Any:
    rows = ranking_frame(result).head(_MOST_BARS).with_row_index("rank")
    base = parts.data(rows.to_dicts()).encode(
        alt.Y("feature:N", title=None, sort=alt.EncodingSortField("rank", op="min"))
    )
    title = "score: spread over the SD of the predictions, with a 95% interval"
    bars = base.mark_bar(color=parts.palette()["curve"]).encode(
        alt.X("score:Q", title=title, axis=alt.Axis(tickCount=6))
    )
    return parts.finished(
        (bars + base.mark_rule().encode(x="score_low:Q", x2="score_high:Q")).properties(width=380)
    )


def scatter_chart(result: OutputResult) -> Any:
    placed = scatter(result)
    sides = (
        {
            point.name: point.label[0]
            for point in placed.points
            if point.label and not point.label[1]
        }
        if placed
        else {}
    )
    root, axis = alt.Scale(type="sqrt", nice=False), alt.Axis(tickCount=4)
    base = parts.data(
        [row | {"side": sides.get(row["feature"])} for row in ranking_frame(result).to_dicts()]
    ).encode(
        alt.X("importance:Q", title="importance", scale=root, axis=axis),
        alt.Y("cice_spread:Q", title="spread", scale=root, axis=axis),
    )
    dots = base.mark_circle(size=70, color=parts.palette()["accent"]).encode(tooltip="feature:N")
    named = base.encode(text="feature:N")
    after = named.transform_filter(alt.datum.side == "start").mark_text(align="left", dx=7)
    before = named.transform_filter(alt.datum.side == "end").mark_text(align="right", dx=-7)
    return parts.finished(
        (dots + after + before).properties(width=340, height=260, title=result.output.quantity())
    )


def matrix_chart(result: OutputResult) -> Any:
    names, cells = matrix(result)
    records = [
        {"x": names[column], "y": names[row], "column": column, "row": row, "depth": cell.depth}
        | {"text": cell.text}
        for (row, column), cell in cells.items()
    ]
    base = parts.data(records).encode(
        alt.X("x:N", title=None, sort=alt.EncodingSortField("column", op="min")),
        alt.Y("y:N", title=None, sort=alt.EncodingSortField("row", op="min")),
    )
    strength = alt.Opacity(
        "depth:Q", scale=alt.Scale(domain=[0, 1], range=[0.08, 0.6]), legend=None
    )
    chart = base.mark_rect(color=parts.palette()["curve"]).encode(
        strength
    ) + base.mark_text().encode(text="text:N")
    return parts.finished(
        chart.properties(width=alt.Step(48), height=alt.Step(36), title="Strength of pairs")
    )


def pair_chart(pair: Pair, quantity: str, interaction_only: bool) -> Any:
    found, (across, up) = surface(pair, interaction_only), pair.counts.shape
    x_ticks, y_ticks = (
        parts.Ticks(
            ticks, [labels[tick] for tick in ticks], turned=side == 0 and pair.feature.nominal
        )
        for side, (labels, ticks) in enumerate(cell_axis(pair, side) for side in (0, 1))
    )
    x = x_ticks.x(pair.feature.name, (-0.5, across - 0.5))
    y = alt.Y(
        "y:Q",
        scale=alt.Scale(domain=[-0.5, up - 0.5], nice=False, zero=False),
        axis=y_ticks.axis(pair.partner.name),
    )
    bounds = found.bounds
    labels = (
        bounds
        if len(found.colours) == 1
        else [*(f"≤ {bound}" for bound in bounds), f"> {bounds[-1]}"]
    )
    cells = [
        {
            "x": a - 0.5,
            "x2": a + 0.5,
            "y": b - 0.5,
            "y2": b + 0.5,
            "group": labels[found.classes[a, b]],
            "opacity": 1 if count else 0.3,
        }
        for (a, b), count in np.ndenumerate(pair.counts)
    ]
    colour = parts.by_group(list(zip(labels, found.colours, strict=True)), None)
    heat = (
        parts.data(cells)
        .mark_rect()
        .encode(x, y, colour, alt.Opacity("opacity:Q", scale=None), x2="x2:Q", y2="y2:Q")
    )
    contours = parts.lines(
        [{"x": line[:, 0].tolist(), "y": line[:, 1].tolist()} for line in found.contours]
    )
    rows = parts.data(
        [
            {"x": a, "y": b, "rows": int(count)}
            for (a, b), count in np.ndenumerate(pair.counts)
            if count
        ]
    )
    chart = alt.layer(
        heat,
        contours.mark_line(
            color=parts.palette()["ink"], strokeWidth=0.8, opacity=0.6, order=False
        ).encode(x, y),
        rows.mark_circle(color=parts.palette()["ink"]).encode(
            x, y, alt.Size("rows:Q", scale=alt.Scale(range=[3, 70]), legend=None)
        ),
    )
    subtitle = (
        f"{quantity}, less both separate effects" if interaction_only else f"average {quantity}"
    )
    title = alt.Title(
        "Two-way partial dependence",
        subtitle=[subtitle, "Dots grow with the rows in a cell; pale cells are empty."],
    )
    return parts.finished(
        chart.properties(width=420, height=min(320, max(120, 22 * up)), title=title),
        x_ticks,
        y_ticks,
    )
