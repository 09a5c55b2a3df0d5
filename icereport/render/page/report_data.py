"""
The data of a report's page: a small index, and packed parts that are unpacked when first needed.
"""

from typing import Any

import numpy as np

from icereport.maths import smoother
from icereport.maths.spread import shapes
from icereport.render.colours import as_column, colouring
from icereport.render.page.feature_data import axis_data, colour_data, feature_data, scale_views
from icereport.render.page.packing import COARSE_STEPS, digit_text, packed, quantised, rounded
from icereport.render.surface import cell_axis, surface
from icereport.render.words.sentence import percent
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.curves import Curves
from icereport.results.lineup import Lineup
from icereport.results.output import SCALE_WORDS
from icereport.results.pairs import Pair

_PANEL_STEPS = 250


def report_data(audit: Audit, drawn: np.ndarray) -> dict[str, Any]:
    features = audit.outputs[0].features
    return {
        "key": audit.about.model_hash[:12] + audit.about.data_hash[:12],
        "rows": features[0].rows[drawn].tolist() if features and audit.has_row_values else None,
        "drawn": len(drawn),
        "colourBy": audit.about.settings.get("colour_by"),
        "columns": [
            {"name": column.name, "data": packed(colour_data(column, drawn))}
            for column in audit.columns
        ],
        "outputs": [_output(audit, result, drawn) for result in audit.outputs],
        "lineups": [packed(_lineup(lineup)) for _, lineup in shown_lineups(audit)],
    }


def shown_lineups(audit: Audit) -> list[tuple[OutputResult, Lineup]]:
    """
    One quiz a feature. With several outputs, it is for the one where the feature's spread is
    largest.
    """
    shown = []
    for name in dict.fromkeys(name for result in audit.outputs for name in result.lineups):
        having = [result for result in audit.outputs if name in result.lineups]
        widest = max(having, key=lambda result: result.by_name[name].scores.score or 0)
        shown.append((widest, widest.lineups[name]))
    return shown


def _output(audit: Audit, result: OutputResult, drawn: np.ndarray) -> dict[str, Any]:
    by_scale = list(zip(*map(scale_views, result.features), strict=False))
    predictions = (
        None if result.predictions is None else as_column("prediction", result.predictions)
    )
    return {
        "label": str(result.output.label),
        "scales": [_scale(result, views, drawn) for views in by_scale],
        "features": [
            {
                "name": feature.name,
                "data": packed(
                    feature_data(feature, result, audit.column_by_name.get(feature.name), drawn)
                ),
            }
            for feature in result.features
        ],
        "predictions": [
            rounded(one[drawn])
            for one in (result.predictions, result.other_predictions)
            if one is not None
        ],
        "predictionColours": predictions and packed(colour_data(predictions, drawn)),
        "targetColours": result.target and packed(colour_data(result.target, drawn)),
        "targetName": result.target and result.target.name,
        "profiles": [
            {"name": profile.name, "prediction": profile.prediction} for profile in result.profiles
        ],
        "pairs": [packed(_pair(pair)) for pair in result.pairs],
    }


def _scale(result: OutputResult, views: tuple[Curves, ...], drawn: np.ndarray) -> dict[str, Any]:
    """One scale's words, and the limits that its charts have when features share an axis."""
    output, scale = result.output, views[0].scale
    shown = [np.vstack([view.with_missing[drawn], view.average]) for view in views]
    whole, of_what = (
        result.response_range,
        "the target’s" if result.range_is_of_target else "the predictions’",
    )
    if scale != output.scale:
        whole, of_what = max(float(np.ptp(values)) for values in shown), "the curves’"
    return {
        "word": SCALE_WORDS[scale] if output.is_class else "log" if scale == "log" else "response",
        "quantity": output.quantity(scale),
        "range": whole,
        "rangeOf": of_what,
        "levels": _extent(shown),
        "changes": _extent([values - values[:, :1] for values in shown]),
    }


def _extent(arrays: list[np.ndarray]) -> tuple[float, float]:
    return min(float(array.min()) for array in arrays), max(float(array.max()) for array in arrays)


def _pair(pair: Pair) -> dict[str, Any]:
    def drawn(interaction_only: bool) -> dict[str, Any]:
        found = surface(pair, interaction_only)
        return {
            "classes": [digit_text(row) for row in found.classes],
            "colours": found.colours,
            "bounds": found.bounds,
            "contours": [np.round(line, 2).tolist() for line in found.contours],
            "values": rounded(pair.interaction if interaction_only else pair.dependence),
        }

    return {
        "x": _cell_axis(pair, 0),
        "y": _cell_axis(pair, 1),
        "counts": pair.counts.tolist(),
        "joint": drawn(False),
        "interaction": drawn(True),
        "summary": f"Strength {number_text(pair.strength)}. "
        f"The interaction is {percent(pair.h2)} of "
        "the pair’s variance (Friedman’s H²).",
    }


def _cell_axis(pair: Pair, side: int) -> dict[str, Any]:
    (labels, ticks), axis = cell_axis(pair, side), pair.axes[side]
    return {"name": axis.name, "nominal": axis.nominal, "points": labels, "ticks": ticks}


def _lineup(lineup: Lineup) -> dict[str, Any]:
    """The answer travels only inside the packed data, so the page's source does not show it."""
    count, rows, _ = lineup.panels.shape
    curves, noise = lineup_curves(lineup)
    colours = None if lineup.colour is None else colouring(lineup.colour)
    return {
        **axis_data(lineup.axis, has_missing=False),
        "panels": count,
        "rows": rows,
        "curves": quantised(curves, COARSE_STEPS if lineup.plot == "ice" else _PANEL_STEPS, noise),
        "colours": colours and {"codes": digit_text(colours.codes), "legend": colours.legend},
        "colourName": lineup.colour and lineup.colour.name,
        "answer": lineup.answer,
        "pValue": lineup.p_value,
    }


def drawn_plot(lineup: Lineup) -> str:
    """Levels have no slope."""
    return "cice" if lineup.plot == "dice" and lineup.axis.nominal else lineup.plot


def lineup_curves(lineup: Lineup) -> tuple[np.ndarray, float]:
    """(K x n, G) what the panels draw, and the size of its rounding error."""
    axis, plot, panels = lineup.axis, drawn_plot(lineup), lineup.panels.astype(float)
    # The null's average curve is never quite the real one, and would give the answer away with no
    # interaction at all.
    averages = panels.mean(axis=1, keepdims=True)
    curves = (panels - averages + averages[lineup.answer]).reshape(-1, len(axis.grid))
    if plot == "dice":
        slopes = smoother.derivative(axis.positions, curves, noise=lineup.noise)
        return slopes, lineup.noise / (float(np.ptp(axis.positions)) or 1)
    # Centred on each curve's mean, as the spread is: the widest panel is then the one that the test
    # ranks first.
    return shapes(curves, axis.shares) if plot == "cice" else curves, lineup.noise
