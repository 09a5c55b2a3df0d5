"""Helps a reader with a chart's heights: percentages, a second axis, and a decision's cut-off."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit, ndtri

from icereport.report.charts.geometry import Record, extent_of
from icereport.report.charts.plot import Plot
from icereport.report.words.outcomes import threshold_text
from icereport.results.output import Output

ROOM_FOR_SECOND_AXIS = 56  # pixels


def is_probability(output: Output, scale: str) -> bool:
    """Whether heights on this scale are probabilities, which are written in percent."""
    return output.is_class and scale == "response"


def second_axis(output: Output, scale: str, of_changes: bool) -> tuple[str, str] | None:
    """
    The axis that turns a logarithmic scale back into plain numbers, if this scale has one.

    The result is its key in `frames.SECOND_AXIS_LABELS`, and words for what it shows.
    """
    if scale == "logodds" and of_changes:
        return "factor", "what the odds are multiplied by"
    if scale == "logodds":
        return "probability", "the probability"
    if scale != "log" or output.shift:
        return None
    if of_changes:
        return "factor", "what the prediction is multiplied by"
    return "exp", "the prediction itself"


def cut_off(threshold: float | None, output: Output, scale: str) -> Record | None:
    """The height and the label of a threshold on the response. None if it has no one height."""
    if threshold is None:
        return None
    with np.errstate(all="ignore"):
        heights = {
            "response": threshold,
            "margin": threshold,
            "logodds": logit(threshold),
            "probit": ndtri(threshold),
            "log": np.log(threshold + output.shift),
            "cloglog": np.log(-np.log1p(-threshold)),
        }
    # A centred log-odds depends on all the classes, so a probability is at no fixed height there.
    height = float(heights.get(scale, np.nan))
    if not np.isfinite(height):
        return None
    return {"y": height, "label": f"cut-off {threshold_text(threshold, output)}"}


def with_scale(plot: Plot, output: Output, scale: str, threshold: float | None = None) -> Plot:
    """A plot of predictions on `scale`, with its percent signs and its cut-off."""
    values: dict[str, Any] = {"percent": is_probability(output, scale)}
    record = cut_off(threshold, output, scale)
    if record is not None:
        plot = replace(plot, data=plot.data | {"cutOff": [record]})
        values["extent"] = extent_of(plot.values["extent"], [record["y"]])
    return plot.with_values(**values)
