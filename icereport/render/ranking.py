"""The ranking as a table: a polars frame, and its numbers as aligned text."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from icereport.results.audit import OutputResult

_SCORES = (
    "cice_spread", "derivative_sd_area", "score", "supported_spread", "extrapolated_share", "importance",
)  # fmt: skip
_EXTRAS = ("score_low", "score_high", "missing_spread")


def ranking_frame(result: OutputResult) -> pl.DataFrame:
    features = result.features

    def scores(name: str) -> pl.Series:
        return pl.Series(name, [getattr(feature.scores, name) for feature in features], pl.Float64)

    return pl.DataFrame(
        [
            pl.Series("feature", [feature.name for feature in features], pl.String),
            *map(scores, _SCORES),
            pl.Series("partner", [feature.partner for feature in features], pl.String),
            pl.Series(
                "partner_share",
                [f.partners[0].share if f.partners else None for f in features],
                pl.Float64,
            ),
            *map(scores, _EXTRAS),
        ]
    )


def pairs_frame(result: OutputResult) -> pl.DataFrame:
    schema = {"feature": pl.String, "partner": pl.String, "strength": pl.Float64, "h2": pl.Float64}
    return pl.DataFrame(
        [(*pair.names, pair.strength, pair.h2) for pair in result.pairs], schema, orient="row"
    )


def aligned(values: Sequence[float | None], digits: int = 3) -> list[str]:
    """One number of decimals for a whole column. Only a true zero reads 0."""
    largest = max((abs(value) for value in values if value is not None), default=0) or 1
    decimals = max(0, digits - 1 - int(np.floor(np.log10(largest))))

    def text(value: float | None) -> str:
        if not value:
            return "–" if value is None else "0"
        if decimals > 6 or largest >= 1e10:
            return f"{value:.{digits - 1}e}"
        return (
            f"{value:,.{decimals}f}" if round(value, decimals) else f"<{10**-decimals:.{decimals}f}"
        )

    return [text(value) for value in values]
