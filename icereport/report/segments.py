"""Turns the figures for segments, and a row's crossings of the threshold, into frames."""

import numpy as np
import polars as pl

from icereport.results.audit import Audit, OutputResult
from icereport.results.segments import Segment, SegmentResult
from icereport.review.crossings import Crossing

_SEGMENT_COLUMNS = {
    "segment": pl.String,
    "level": pl.String,
    "rows": pl.Int64,
    "mean_prediction": pl.Float64,
    "observed_mean": pl.Float64,
    "observed_low": pl.Float64,
    "observed_high": pl.Float64,
    "share_past_threshold": pl.Float64,
}
_CROSSING_COLUMNS = {
    "feature": pl.String,
    "relation": pl.String,
    "value": pl.String,
    "response": pl.Float64,
    "distance": pl.Float64,
}


def segments_frame(audit: Audit, result: OutputResult) -> pl.DataFrame:
    """A row for each level of each segment. What was not measured is null."""
    frames = [_levels_frame(one, result.segments[one.name]) for one in audit.segments]
    return pl.concat([pl.DataFrame(schema=_SEGMENT_COLUMNS), *frames], how="diagonal_relaxed")


def crossings_frame(crossings: list[Crossing]) -> pl.DataFrame:
    """A row for each feature that can take the row across the threshold."""
    rows = [[getattr(one, name) for name in _CROSSING_COLUMNS] for one in crossings]
    return pl.DataFrame(rows, schema=_CROSSING_COLUMNS, orient="row")


def _levels_frame(segment: Segment, figures: SegmentResult) -> pl.DataFrame:
    means = figures.means
    measured: dict[str, np.ndarray | None] = {
        "mean_prediction": means.predicted,
        "observed_mean": means.observed,
        "observed_low": means.low,
        "observed_high": means.high,
        "share_past_threshold": figures.past_threshold,
        **figures.breaches,
    }
    columns = {name: values for name, values in measured.items() if values is not None}
    frame = pl.DataFrame({"level": segment.levels, "rows": means.rows, **columns})
    return frame.fill_nan(None).with_columns(segment=pl.lit(segment.name))
