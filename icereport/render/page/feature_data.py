"""What the page's script needs to draw one feature."""

from typing import Any

import numpy as np

from icereport.render.axes import lay_out, places
from icereport.render.colours import colouring, level_colours
from icereport.render.page.packing import COARSE_STEPS, CURVE_STEPS, digit_text, quantised, rounded
from icereport.render.words.dependence import dependence
from icereport.render.words.feature_notes import facts, notes
from icereport.render.words.sentence import Name, Sentence, counted
from icereport.results.audit import OutputResult
from icereport.results.axis import Axis, Column
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult, Group
from icereport.results.profiles import Sweep


def feature_data(
    feature: FeatureResult, result: OutputResult, own: Column | None, drawn: np.ndarray
) -> dict[str, Any]:
    axis = feature.axis
    return {
        **axis_data(axis, feature.missing is not None),
        "views": [_view(curves, drawn) for curves in scale_views(feature)],
        "marks": [digit_text(row) for row in feature.extrapolated[drawn]],
        "own": None if own is None else _own(axis, own.values[drawn]),
        "ale": None if feature.ale is None else rounded(feature.ale.values, feature.noise),
        "subgroups": _groups(feature.subgroups, drawn),
        "clusters": _groups(feature.clusters, drawn),
        "profiles": [sweep_data(axis, profile.sweeps[feature.name]) for profile in result.profiles],
        "partner": feature.partner,
        "lead": sentence_data(dependence(feature, result.output)),
        "notes": [sentence_data(note) for note in notes(feature)],
        "facts": facts(feature),
    }


def scale_views(feature: FeatureResult) -> list[Curves]:
    return [feature] if feature.other_scale is None else [feature, feature.other_scale]


def axis_data(axis: Axis, has_missing: bool) -> dict[str, Any]:
    layouts = {"value": lay_out(axis, has_missing)}
    if not axis.nominal:
        layouts["quantile"] = lay_out(axis, has_missing, by_quantile=True)
    unit = f"{axis.zone} time" if axis.zone else "days" if axis.kind == "duration" else ""
    return {
        "name": axis.name,
        "title": f"{axis.name} ({unit})" if unit else axis.name,
        "per": "day" if axis.kind in ("date", "datetime", "duration") else "unit",
        "nominal": axis.nominal,
        "points": axis.labels,
        "layouts": layouts,
    }


def colour_data(column: Column, drawn: np.ndarray) -> dict[str, Any]:
    """
    The same feature in shades and, if it is a number with more than two values, split at its
    median.
    """

    def one(at_median: bool) -> dict[str, Any]:
        found = colouring(column, at_median)
        return {"codes": digit_text(found.codes[drawn]), "legend": found.legend}

    graded = one(False)
    is_graded = any(colour.startswith("shade") for _, colour in graded["legend"])
    texts = [column.axis.label(value) for value in column.values[drawn].tolist()]
    return {
        "name": column.name,
        "graded": graded,
        "split": one(True) if is_graded else None,
        "texts": texts,
    }


def sentence_data(sentence: Sentence) -> list[tuple[str, bool]]:
    return [("".join(part), isinstance(part, Name)) for part in sentence.parts]


def _view(curves: Curves, drawn: np.ndarray) -> dict[str, Any]:
    view = {
        "curves": quantised(curves.with_missing[drawn], CURVE_STEPS, curves.noise),
        "average": rounded(curves.average, curves.noise),
        "band": None if curves.summary is None else rounded(curves.summary.deciles),
    }
    if curves.derivative is None or curves.derivative_sd is None or len(curves.grid) < 2:
        return view
    slopes = curves.derivative * bool(curves.largest_move)
    slope_noise = curves.noise / float(np.ptp(curves.axis.positions))
    return view | {
        "slopes": quantised(slopes[drawn], COARSE_STEPS, slope_noise),
        "averageSlope": rounded(curves.row_shares @ slopes, slope_noise),
        "slopeSd": rounded(curves.derivative_sd, slope_noise),
        "regions": np.round(places(curves.axis, np.array(curves.regions)), 3).tolist(),
    }


def _own(axis: Axis, values: np.ndarray) -> list[float]:
    return list(np.round(places(axis, values), 2).tolist())


def _groups(groups: tuple[Group, ...], drawn: np.ndarray) -> list[dict[str, Any]]:
    return [
        {
            "rule": group.rule,
            "detail": f"{counted(group.count, 'row')}; {group.shape}",
            "colour": colour,
            "mean": rounded(group.mean),
            "members": None if group.members is None else digit_text(group.members[drawn]),
        }
        for group, colour in zip(groups, level_colours(len(groups)), strict=True)
    ]


def sweep_data(axis: Axis, sweep: Sweep) -> dict[str, Any]:
    return {
        "curve": rounded(sweep.curve),
        "marks": digit_text(sweep.extrapolated),
        "own": _own(axis, sweep.value.reshape(1))[0],
        "text": axis.label(float(sweep.value)),
    }
