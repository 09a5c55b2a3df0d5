"""Draws a witness: the curve of a row that breaks a rule, with the change that shows it."""

from dataclasses import replace

import numpy as np

from icereport.report.charts.claims import claim_plot
from icereport.report.charts.plot import Plot
from icereport.report.words.claims import Claim, Line
from icereport.results.output import Output
from icereport.results.witness import WitnessRecord


def witness_plot(record: WitnessRecord, output: Output) -> Plot | None:
    """The chart, or None if the change has an end that no axis can hold, such as infinity."""
    start, end = record.ends
    is_finite = np.isfinite(record.curves).all(axis=0)
    if np.isinf(record.ends).any() or np.isnan(start) or not is_finite.any():
        return None

    # The dots are the model's own predictions for the witness, so they join the curve's points.
    marked = record.ends[~np.isnan(record.ends)]
    at = np.concatenate([marked, record.axis.positions[is_finite]])
    heights = np.column_stack([record.predictions[:, : len(marked)], record.curves[:, is_finite]])
    positions, firsts = np.unique(at, return_index=True)
    axis = record.axis
    if axis.nominal:
        axis_levels = tuple(axis.levels[int(position)] for position in positions)
        points = np.arange(len(positions), dtype=float)
    else:
        axis_levels, points = (), positions
    shares = np.full(len(points), 1 / len(points))
    axis = replace(axis, grid=points, positions=points, shares=shares, levels=axis_levels)

    marks = tuple(np.searchsorted(positions, marked).tolist())
    lines = []
    for name, curve, (before, after) in zip(record.names, heights, record.predictions, strict=True):
        line = Line(name, curve[firsts], np.zeros(len(points), dtype=bool), marks)
        lines.append(replace(line, missing=after, present=before) if np.isnan(end) else line)
    span = None if np.isnan(end) else (marks[0], marks[1])
    claim = Claim(axis, output, output.scale, "number", record.quantity, tuple(lines), span)
    plot = claim_plot(claim)
    # A finding sets "missing" against a mean, and labels that; here it is set against a dot.
    texts = [one for one in plot.data["texts"] if one["colour"] != "muted"]
    return replace(plot, data=plot.data | {"texts": texts})
