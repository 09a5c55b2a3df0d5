"""Builds the ranking and the list of pairs as frames, and formats columns of numbers."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from icereport.results.audit import OutputResult
from icereport.results.evidence import Evidence

EVIDENCE_COLUMNS = {
    "verdict": pl.String,
    "p_value": pl.Float64,
    "borne_out": pl.Float64,
    "gain": pl.Float64,
}


def ranking_frame(result: OutputResult) -> pl.DataFrame:
    """
    One row a feature, best first, then those with gaps in their curves.

    The order of the columns is public: add to the end.
    """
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
    """A column for each of `EVIDENCE_COLUMNS`, which is null where there was no test."""
    return [
        pl.Series(name, [None if test is None else getattr(test, name) for test in tests], dtype)
        for name, dtype in EVIDENCE_COLUMNS.items()
    ]


def aligned(values: Sequence[float | None], digits: int = 3) -> list[str]:
    """
    Format a column with one number of decimals, which gives its largest value `digits` digits.

    Only a true zero reads "0". A value that would round to zero reads, for example, "<0.01".
    """
    largest = max((abs(value) for value in values if value is not None), default=0) or 1
    decimals = max(0, digits - 1 - int(np.floor(np.log10(largest))))

    def text(value: float | None) -> str:
        if value is None:
            return "–"
        if value == 0:
            return "0"
        if decimals > 6 or largest >= 1e10:
            return f"{value:.{digits - 1}e}"
        if round(value, decimals) == 0:
            bound = "<" if value > 0 else ">−"
            return f"{bound}{10**-decimals:.{decimals}f}"
        return f"{value:,.{decimals}f}"

    return [re.sub("^-", "−", text(value)) for value in values]
