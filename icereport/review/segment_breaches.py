"""Splits the breaches of a direction rule by the levels of each segment."""

from dataclasses import replace

import numpy as np

from icereport.maths.intervals import ratios
from icereport.results.audit import Audit, OutputResult


def with_segment_breaches(
    audit: Audit, result: OutputResult, in_breach: dict[tuple[str, str], np.ndarray]
) -> OutputResult:
    """
    The result with each level's share of computed rows in breach, in place of any that it had.

    `in_breach` holds (n) booleans for each rule and feature. A private audit gets no shares, since
    nothing links its curves to its rows.
    """
    figures = dict(result.segments)
    for segment in audit.segments:
        shares = {}
        for (rule, name), rows in in_breach.items():
            if segment.codes is not None:
                weights = result.by_name[name].row_shares
                share = ratios(segment.codes, len(segment.levels), weights * rows, weights)
                shares[f"{rule}: {name}"] = share
        figures[segment.name] = replace(figures[segment.name], breaches=shares)
    return replace(result, segments=figures)
