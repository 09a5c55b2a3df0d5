"""Gathers the data of a report's page: a small index, and parts that are unpacked when needed."""

from typing import Any

import numpy as np
from scipy.special import expit

from icereport.report.charts.colours import LEVEL_COLOURS, as_column, level_colours, segment_columns
from icereport.report.charts.feature import FeaturePlots
from icereport.report.charts.lineup import lineup_plots, shown_lineups
from icereport.report.charts.pairs import cell_labels, pair_plot
from icereport.report.charts.plot import extent_of, with_nulls
from icereport.report.charts.series import is_probability
from icereport.report.page.feature_data import (
    ANCHOR_MARK,
    feature_data,
    plots_by_scale,
    sentence_data,
)
from icereport.report.page.packing import packed, rounded
from icereport.report.page.rows import PageRows
from icereport.report.words.amounts import unit
from icereport.report.words.outcomes import (
    NOT_ADVICE,
    crossing_sentence,
    response_text,
    threshold_text,
)
from icereport.report.words.sentence import percent
from icereport.report.words.verdicts import (
    VERDICT_MEANINGS,
    evidence_facts,
    verdict_of,
)
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.lineup import Lineup
from icereport.results.pairs import Pair
from icereport.results.profiles import Profile
from icereport.review.crossings import crossings


def report_data(audit: Audit, rows: PageRows) -> dict[str, Any]:
    """All that js/report.js reads."""
    return {
        "key": audit.about.model_hash[:12] + audit.about.data_hash[:12],
        "rows": rows.listed(),
        "drawn": len(rows),
        "firstExtreme": len(rows) - rows.extreme_count,
        "anchorMark": ANCHOR_MARK,
        "levelColours": level_colours(LEVEL_COLOURS),
        "colourBy": audit.about.settings.get("colour_by"),
        "columns": [
            {"name": column.name, "data": packed(rows.colours(column))} for column in audit.columns
        ],
        "segments": [
            {"name": column.name, "data": packed(rows.colours(column))}
            for column in segment_columns(audit)
        ],
        "notAdvice": NOT_ADVICE,
        "outputs": [_output(result, rows) for result in audit.outputs],
        "lineups": [
            {"name": lineup.axis.name, "data": packed(_lineup(lineup))}
            for _, lineup in shown_lineups(audit)
        ],
    }


def _output(result: OutputResult, rows: PageRows) -> dict[str, Any]:
    plots = [plots_by_scale(feature, result, rows) for feature in result.with_curves.values()]
    data = {
        "label": str(result.output.label),
        "title": result.output.title,
        "scales": [_scale(one_scale) for one_scale in zip(*plots, strict=False)],
        "features": [
            {"name": by_scale[0].feature.name, "data": packed(feature_data(by_scale, rows))}
            for by_scale in plots
        ],
        "predictions": _predictions(result, rows),
        "extremes": rows.extremes(result),
        "pairs": [
            {"names": pair.names, "data": packed(_pair(pair, result, rows.audit))}
            for pair in result.pairs
        ],
    }
    if result.predictions is not None:
        data["predictionColours"] = packed(
            rows.colours(as_column("prediction", result.predictions))
        )
    if rows.audit.threshold is not None and result.predictions is not None:
        by_row = [_decision(rows.audit, result, profile) for profile in rows.profiles(result)]
        data["decisions"] = packed(by_row)
    if result.target is not None:
        data["targetColours"] = packed(rows.colours(result.target))
        data["targetName"] = result.target.name
    return data


def _scale(features: tuple[FeaturePlots, ...]) -> dict[str, Any]:
    """One scale's words, and the extents that its charts cover when features share an axis."""
    output = features[0].result.output
    scale = features[0].curves.scale
    return {
        "isResponse": scale == "response",
        "percent": is_probability(output, scale),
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
    # Extra rows are not rounded with the sample, since a wild one would cost it its precision.
    if result.predictions is not None:
        own = np.array([profile.prediction for profile in extra], dtype=float)
        by_scale.append(rounded(result.predictions[rows.drawn]) + with_nulls(own))
    if result.other_predictions is not None:
        other = np.array([profile.other_prediction for profile in extra], dtype=float)
        by_scale.append(rounded(result.other_predictions[rows.drawn]) + with_nulls(other))
    return by_scale


def _decision(audit: Audit, result: OutputResult, profile: Profile | None) -> dict[str, Any] | None:
    """Where a row stands against the threshold, and the smallest changes that take it across."""
    threshold, output = audit.threshold, result.output
    if profile is None or threshold is None:
        return None
    response = profile.other_prediction
    if output.scale in ("response", "margin"):
        response = profile.prediction
    if response is None:
        return None
    side = "at or above" if response >= threshold else "below"
    own = response_text(response, output, threshold)
    changes = [
        (crossing.feature, sentence_data(crossing_sentence(crossing, output, threshold)))
        for crossing in crossings(audit, result, profile)
    ]
    standing = f"the model gives {own}, {side} the cut-off of {threshold_text(threshold, output)}."
    return {"standing": standing, "changes": changes}


def _pair(pair: Pair, result: OutputResult, audit: Audit) -> dict[str, Any]:
    output = result.output
    joint = {"plot": pair_plot(pair, output, audit.axes), "values": rounded(pair.dependence)}
    if output.scale == "logodds":
        joint["probabilities"] = rounded(expit(pair.dependence))
    verdict = verdict_of(pair, audit)
    meaning = VERDICT_MEANINGS[verdict] if verdict else ""
    if pair.evidence is not None and pair.evidence.undecided_reason:
        meaning = pair.evidence.undecided_reason
    figures = [
        ("Strength", f"{number_text(pair.strength)}, in {unit(output)}"),
        ("Share of the pair’s variance", f"{percent(pair.h2)} (Friedman’s H²)"),
        *(fact for fact in evidence_facts(pair.evidence) if fact[0] != "Verdict"),
    ]
    return {
        "names": pair.names,
        "labels": [cell_labels(pair, side) for side in (0, 1)],
        "counts": pair.counts.tolist(),
        "joint": joint,
        "interaction": {
            "plot": pair_plot(pair, output, audit.axes, interaction_only=True),
            "values": rounded(pair.interaction),
        },
        "verdict": verdict,
        "meaning": meaning,
        "facts": figures,
    }


def _lineup(lineup: Lineup) -> dict[str, Any]:
    """The answer travels only inside the packed data, so the page's source does not show it."""
    plots = lineup_plots(lineup)
    return {
        "name": lineup.axis.name,
        "plots": plots,
        "answer": lineup.answer,
        "pValue": lineup.p_value,
    }
