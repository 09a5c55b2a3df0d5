"""Lays out a report's ranking, pairs, segments and crossings as polars frames."""

import numpy as np
import polars as pl

from icereport.results.audit import Audit, OutputResult
from icereport.results.evidence import Evidence
from icereport.results.segments import Segment, SegmentResult
from icereport.review.crossings import Crossing

_EVIDENCE_COLUMNS = {
    "verdict": pl.String,
    "p_value": pl.Float64,
    "borne_out": pl.Float64,
    "gain": pl.Float64,
}
_SEGMENT_COLUMNS = {
    "segment": pl.String,
    "level": pl.String,
    "rows": pl.Int64,
    "mean_prediction": pl.Float64,
    "observed_mean": pl.Float64,
    "observed_low": pl.Float64,
    "observed_high": pl.Float64,
    "share_past_threshold": pl.Float64,
    "loss": pl.Float64,
    "loss_low": pl.Float64,
    "loss_high": pl.Float64,
    "impact_ratio": pl.Float64,
    "impact_ratio_low": pl.Float64,
    "impact_ratio_high": pl.Float64,
}
_MISS_COLUMNS = {
    "feature": pl.String,
    "partner": pl.String,
    "where": pl.String,
    "rows": pl.Int64,
    "observed": pl.Float64,
    "expected": pl.Float64,
    "p_value": pl.Float64,
    "loss_saved": pl.Float64,
}
_CROSSING_COLUMNS = {
    "feature": pl.String,
    "relation": pl.String,
    "value": pl.String,
    "response": pl.Float64,
    "distance": pl.Float64,
}


def ranking_frame(result: OutputResult) -> pl.DataFrame:
    """One row a feature, best first, then those with gaps in their curves."""
    features = (*result.features, *result.with_gaps)

    def score_column(name: str) -> pl.Series:
        return pl.Series(name, [getattr(feature.scores, name) for feature in features], pl.Float64)

    shares = [feature.partners[0].share if feature.partners else None for feature in features]
    return pl.DataFrame(
        [
            pl.Series("feature", [feature.name for feature in features], pl.String),
            score_column("cice_spread"),
            score_column("derivative_sd_area"),
            score_column("score"),
            score_column("supported_spread"),
            score_column("extrapolated_share"),
            score_column("importance"),
            pl.Series("partner", [feature.partner for feature in features], pl.String),
            pl.Series("partner_share", shares, pl.Float64),
            score_column("score_low"),
            score_column("score_high"),
            score_column("missing_spread"),
            *_evidence_columns([feature.evidence for feature in features]),
        ]
    )


def pairs_frame(result: OutputResult) -> pl.DataFrame:
    """One row for each pair that was measured."""
    schema = {"feature": pl.String, "partner": pl.String, "strength": pl.Float64, "h2": pl.Float64}
    rows = [(*pair.names, pair.strength, pair.h2) for pair in result.pairs]
    evidence = _evidence_columns([pair.evidence for pair in result.pairs])
    return pl.DataFrame(rows, schema, orient="row").with_columns(evidence)


def _evidence_columns(tests: list[Evidence | None]) -> list[pl.Series]:
    """A column for each of `_EVIDENCE_COLUMNS`, which is null where there was no test."""
    return [
        pl.Series(name, [None if test is None else getattr(test, name) for test in tests], dtype)
        for name, dtype in _EVIDENCE_COLUMNS.items()
    ]


def segments_frame(audit: Audit, result: OutputResult) -> pl.DataFrame:
    """A row for each level of each segment. What was not measured is null."""
    frames = [_levels_frame(one, result.segments[one.name]) for one in audit.segments]
    return pl.concat([pl.DataFrame(schema=_SEGMENT_COLUMNS), *frames], how="diagonal_relaxed")


def missed_frame(result: OutputResult) -> pl.DataFrame:
    """A row for each miss, first the one whose mending saves most."""
    misses = () if result.missed is None else result.missed.misses
    rows = [[getattr(miss, name) for name in _MISS_COLUMNS] for miss in misses]
    return pl.DataFrame(rows, schema=_MISS_COLUMNS, orient="row")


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
    for name, found in (("loss", figures.loss), ("impact_ratio", figures.impact_ratio)):
        if found is not None:
            measured |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
    columns = {name: values for name, values in measured.items() if values is not None}
    frame = pl.DataFrame({"level": segment.levels, "rows": means.rows, **columns})
    return frame.fill_nan(None).with_columns(segment=pl.lit(segment.name))
