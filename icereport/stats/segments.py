"""Splits the predictions by each segment, and finds the features that stand in for it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from icereport.curves.bound import BoundModel
from icereport.maths import intervals, moments
from icereport.results.audit import OutputResult
from icereport.results.axis import Axis, Column
from icereport.results.feature import Partner
from icereport.results.segments import Segment, SegmentResult
from icereport.stats.observed import Totals, totals_by_output
from icereport.stats.partners import PartnerSearch, Shapes
from icereport.stats.rare_values import FEWEST_ROWS_SHOWN
from icereport.stats.segment_levels import Levelled, as_levels


def with_segments(
    bound: BoundModel, columns: dict[str, Column], results: list[OutputResult]
) -> tuple[list[OutputResult], tuple[Segment, ...]]:
    """The results with each segment's figures, and the segments. `columns` holds the features."""
    if not bound.table.segments:
        return results, ()
    settings = bound.settings
    fewest_rows = 1
    if not settings.row_values:
        fewest_rows = FEWEST_ROWS_SHOWN
    levels = {
        name: as_levels(column, name in map(str, settings.nominal), fewest_rows)
        for name, column in bound.table.segments.items()
    }

    segments = []
    for name, found in levels.items():
        proxies = _proxies(bound, columns, name, found)
        segments.append(Segment(name, tuple(found.labels), found.codes[bound.sample], proxies))

    totals = totals_by_output(bound)
    finished = []
    for result in results:
        responses = bound.all_responses[:, bound.outputs[result.output]]
        figures = {
            name: _figures(found, totals[result.output], responses, settings.threshold)
            for name, found in levels.items()
        }
        finished.append(replace(result, segments=figures))
    return finished, tuple(segments)


def segment_columns(segments: tuple[Segment, ...], features: dict[str, Column]) -> list[Column]:
    """The segments as columns that can colour curves. A feature with levels can do so already."""
    found = []
    for segment in segments:
        assert segment.codes is not None
        name = segment.name
        if name in features:
            if features[name].axis.nominal:
                continue
            name = f"{name} (bands)"
        count = len(segment.levels)
        axis = Axis(
            name=name,
            kind="nominal",
            grid=np.array(segment.levels, dtype=object),
            positions=np.arange(count, dtype=float),
            shares=np.bincount(segment.codes, minlength=count) / len(segment.codes),
            levels=segment.levels,
        )
        found.append(Column(axis, segment.codes.astype(float)))
    return found


def _figures(
    levels: Levelled, totals: Totals, responses: np.ndarray, threshold: float | None
) -> SegmentResult:
    count = len(levels.labels)
    past_threshold = None
    if threshold is not None:
        weights = totals.weights * np.isfinite(responses)
        is_past = responses >= threshold
        past_threshold = intervals.ratios(levels.codes, count, weights * is_past, weights)
    return SegmentResult(totals.means(levels.codes, count), past_threshold)


def _proxies(
    bound: BoundModel, columns: dict[str, Column], name: str, levels: Levelled
) -> tuple[Partner, ...]:
    """The other features that best predict the segment, found as a feature's partners are."""
    if levels.numbers is None:
        values = np.eye(len(levels.labels))[levels.codes[bound.sample]]
    else:
        # Ranks, so that a few large values do not decide. A missing value takes the middle.
        ranks = pd.Series(levels.numbers[bound.sample]).rank(pct=True).fillna(0.5)
        values = ranks.to_numpy()[:, None]
    weights = bound.shares_of(bound.sample)
    variance = float(moments.variance(values, weights).sum())
    if not columns or variance <= 1e-12:
        return ()
    search = PartnerSearch(list(columns.values()), bound.settings.seed)
    departures = Shapes(values - weights @ values, weights, variance)
    return tuple(search.partners(departures, excluded={name}))
