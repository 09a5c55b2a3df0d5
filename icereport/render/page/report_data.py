"""Gathers the data of a report's page: a small index, and parts that are unpacked when needed."""

from typing import Any

import numpy as np

from icereport.render.charts.feature import FeaturePlots
from icereport.render.charts.geometry import extent_of
from icereport.render.charts.lineup import lineup_plots, shown_lineups
from icereport.render.charts.pairs import cell_labels, pair_plot
from icereport.render.colours import LEVEL_COLOURS, as_column, level_colours
from icereport.render.page.feature_data import ANCHOR_MARK, feature_data, plots_by_scale
from icereport.render.page.packing import packed, rounded
from icereport.render.page.rows import PageRows
from icereport.render.words.sentence import percent
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.lineup import Lineup
from icereport.results.pairs import Pair


def report_data(audit: Audit, rows: PageRows) -> dict[str, Any]:
    """All that js/report.js reads."""
    return {
        "key": audit.about.model_hash[:12] + audit.about.data_hash[:12],
        "rows": rows.listed(),
        "drawn": len(rows),
        "anchorMark": ANCHOR_MARK,
        "levelColours": level_colours(LEVEL_COLOURS),
        "colourBy": audit.about.settings.get("colour_by"),
        "columns": [
            {"name": column.name, "data": packed(rows.colours(column))} for column in audit.columns
        ],
        "outputs": [_output(result, rows) for result in audit.outputs],
        "lineups": [
            {"name": lineup.axis.name, "data": packed(_lineup(lineup))}
            for _, lineup in shown_lineups(audit)
        ],
    }


def _output(result: OutputResult, rows: PageRows) -> dict[str, Any]:
    plots = [plots_by_scale(feature, result, rows) for feature in result.features]
    data = {
        "label": str(result.output.label),
        "title": result.output.title,
        "scales": [_scale(one_scale) for one_scale in zip(*plots, strict=False)],
        "features": [
            {"name": by_scale[0].feature.name, "data": packed(feature_data(by_scale, rows))}
            for by_scale in plots
        ],
        "predictions": _predictions(result, rows),
        "profiles": [profile.name for profile in result.profiles],
        "pairs": [
            {"names": pair.names, "data": packed(_pair(pair, result.output.quantity()))}
            for pair in result.pairs
        ],
    }
    if result.predictions is not None:
        data["predictionColours"] = packed(
            rows.colours(as_column("prediction", result.predictions))
        )
    if result.target is not None:
        data["targetColours"] = packed(rows.colours(result.target))
        data["targetName"] = result.target.name
    return data


def _scale(features: tuple[FeaturePlots, ...]) -> dict[str, Any]:
    """One scale's words, and the extents that its charts cover when features share an axis."""
    output = features[0].result.output
    scale = features[0].curves.scale
    return {
        "word": output.scale_word(scale),
        "quantity": output.quantity(scale),
        "unnamedQuantity": output.quantity(scale, unnamed=True),
        "ice": extent_of(*(plots.ice().values["extent"] for plots in features)),
        "cice": extent_of(*(plots.centred().values["extent"] for plots in features)),
    }


def _predictions(result: OutputResult, rows: PageRows) -> list[list[float | None]]:
    """Each row's prediction, on each scale."""
    by_scale = []
    extra = rows.extra(result)
    if result.predictions is not None:
        own = [profile.prediction for profile in extra]
        by_scale.append(np.append(result.predictions[rows.drawn], own))
    if result.other_predictions is not None:
        other = np.array([profile.other_prediction for profile in extra], dtype=float)
        by_scale.append(np.append(result.other_predictions[rows.drawn], other))
    return [rounded(predictions) for predictions in by_scale]


def _pair(pair: Pair, quantity: str) -> dict[str, Any]:
    summary = (
        f"Strength {number_text(pair.strength)}. "
        f"The interaction is {percent(pair.h2)} of the pair’s variance (Friedman’s H²)."
    )
    return {
        "names": pair.names,
        "labels": [cell_labels(pair, side) for side in (0, 1)],
        "counts": pair.counts.tolist(),
        "joint": {"plot": pair_plot(pair, quantity), "values": rounded(pair.dependence)},
        "interaction": {
            "plot": pair_plot(pair, quantity, interaction_only=True),
            "values": rounded(pair.interaction),
        },
        "summary": summary,
    }


def _lineup(lineup: Lineup) -> dict[str, Any]:
    """The answer travels only inside the packed data, so the page's source does not show it."""
    plots = lineup_plots(lineup)
    return {
        "name": lineup.axis.name,
        "plots": plots,
        "colours": plots[0].legend or None,
        "answer": lineup.answer,
        "pValue": lineup.p_value,
    }
