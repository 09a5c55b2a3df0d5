"""Draws a witness: the curve of a row that breaks a rule, with the change that shows it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from icereport.report.charts.claims import claim_plot
from icereport.report.charts.plot import Plot
from icereport.report.words.claims import Claim, Line
from icereport.results.axis import Axis
from icereport.results.output import Output
from icereport.results.witness import WitnessRecord


def witness_plot(record: WitnessRecord, output: Output, axes: Mapping[str, Axis]) -> Plot:
    """One or two curves, with a dot at each end of the change."""
    if np.isfinite(record.ends).all():
        axis, curves, ends = _along_the_curves(record)
    else:  # no curve leads to a missing or infinite value, so the two ends stand side by side
        axis = _levels(record.axis, [record.axis.label(end) for end in record.ends])
        curves, ends = record.predictions, (0, 1)
    is_far = np.zeros(len(axis.grid), dtype=bool)
    lines = [Line(name, one, is_far, ends) for name, one in zip(record.names, curves, strict=True)]
    claim = Claim(axis, output, output.scale, "number", record.quantity, tuple(lines), ends)
    return claim_plot(claim, axes)


def _along_the_curves(record: WitnessRecord) -> tuple[Axis, np.ndarray, tuple[int, int]]:
    """The curves, joined by the model's own predictions for the witness, and where those stand."""
    is_finite = np.isfinite(record.curves).all(axis=0)
    at = np.concatenate([record.ends, record.axis.positions[is_finite]])
    positions, firsts = np.unique(at, return_index=True)
    curves = np.column_stack([record.predictions, record.curves[:, is_finite]])[:, firsts]
    start, end = np.searchsorted(positions, record.ends).tolist()
    if record.axis.nominal:
        axis = _levels(record.axis, [record.axis.label(position) for position in positions])
    else:
        shares = np.full(len(positions), 1 / len(positions))
        axis = replace(record.axis, grid=positions, positions=positions, shares=shares)
    return axis, curves, (start, end)


def _levels(axis: Axis, labels: list[str]) -> Axis:
    places = np.arange(len(labels), dtype=float)
    shares = np.full(len(labels), 1 / len(labels))
    return Axis(axis.name, "nominal", places, places, shares, tuple(labels))
