"""
Finds where, between two grid points, a row's response crosses the `threshold`.

A curve shows only that it crosses somewhere between them, so the model is asked about the values in
between. Only round values are tried, so that the one that is written down does cross.

Shapes: m rows, G grid points, and S searches. A row has two sides: below its own value, and above.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import polars as pl

from icereport.curves.batched import predict_rows
from icereport.curves.features import Feature
from icereport.errors import ModelError
from icereport.models.predictor import Predictor
from icereport.models.scales import Scale

_PARTS = 4  # into which each round cuts what is left of a search
_SECOND = 1 / 86_400  # in days


@dataclass(frozen=True, eq=False)
class RowCurves:
    """Some rows' curves along one feature, as the model gave them."""

    feature: Feature
    own: np.ndarray  # (m) the rows' positions on its axis
    raw: np.ndarray  # (m, G or G + 1, raw columns)
    extrapolated: np.ndarray  # (m, G)


@dataclass(eq=False)
class _Searches:
    """Stretches along one feature, at whose `outer` end a row has crossed, and at `inner` not."""

    feature: Feature
    rows: np.ndarray  # (S)
    sides: np.ndarray  # (S) 0 or 1
    inner: np.ndarray  # (S) positions
    outer: np.ndarray
    response: np.ndarray  # (S) at `outer`
    step: np.ndarray  # (S) between round values

    def trials(self) -> tuple[np.ndarray, np.ndarray]:
        """The round values to try next, from the inside out, and the search that each is for."""
        shares = np.arange(1, _PARTS) / _PARTS
        between = self.inner[:, None] + np.outer(self.outer - self.inner, shares)
        step = self.step[:, None]
        values = np.round(between / step) * step
        gaps = np.stack([values - self.inner[:, None], self.outer[:, None] - values])
        outwards = np.sign(self.outer - self.inner)[:, None]
        is_inside = (gaps * outwards > step / 100).all(axis=0)
        return values[is_inside], np.nonzero(is_inside)[0]

    def narrow(
        self, values: np.ndarray, owners: np.ndarray, responses: np.ndarray, crossed: np.ndarray
    ) -> None:
        """Keep of each stretch the part that ends at its first value that has crossed."""
        ended = set()
        for trial, search in enumerate(owners.tolist()):
            if search in ended:
                continue
            if crossed[trial]:
                self.outer[search], self.response[search] = values[trial], responses[trial]
                ended.add(search)
            else:
                self.inner[search] = values[trial]


def where_crossed(
    predictor: Predictor,
    frame: pl.DataFrame,
    raw_predictions: np.ndarray,
    curves: Sequence[RowCurves],
    scale: Scale,
    column: int,
    threshold: float | None,
) -> dict[str, np.ndarray]:
    """
    By feature, (m, 2, 2): on each side, the nearest position that crosses, and the response there.

    It is NaN where no grid point near the data crosses. `column` is the output's.
    """
    if threshold is None:
        return {}
    on_response = scale if scale.name == "margin" else replace(scale, name="response")

    def respond(raw: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return on_response.apply(raw)[..., column]

    is_above = respond(raw_predictions) >= threshold

    def crosses(responses: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.asarray(np.isfinite(responses) & ((responses >= threshold) != is_above[rows]))

    every_row = np.arange(frame.height)[:, None]
    searches = []
    for one in curves:
        if not one.feature.axis.nominal:
            responses = respond(one.raw[:, : len(one.feature.axis.grid)])
            searches.append(_searches(one, responses, crosses(responses, every_row)))
    try:
        while _search_once(searches, frame, lambda t: respond(predict_rows(predictor, t)), crosses):
            pass
    except ModelError:
        pass  # a model that takes only its grid's values leaves the crossings found so far

    found = {}
    for search in searches:
        nearest = np.full((frame.height, 2, 2), np.nan)
        nearest[search.rows, search.sides] = np.column_stack([search.outer, search.response])
        found[search.feature.name] = nearest
    return found


def nearest_points(positions: np.ndarray, own: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """(m, 2) on each side of the rows' `own` values, the nearest `usable` grid point, or -1."""
    below = usable & (positions < own[:, None])
    above = usable & (positions > own[:, None])
    last_below = len(positions) - 1 - below[:, ::-1].argmax(axis=1)
    points = np.column_stack([last_below, above.argmax(axis=1)])
    return np.where(np.column_stack([below.any(axis=1), above.any(axis=1)]), points, -1)


def _searches(curves: RowCurves, responses: np.ndarray, crosses: np.ndarray) -> _Searches:
    positions = curves.feature.axis.positions
    nearest = nearest_points(positions, curves.own, crosses & ~curves.extrapolated)
    rows, sides = np.nonzero(nearest >= 0)
    points = nearest[rows, sides]
    outer, own = positions[points], curves.own[rows]

    # A search starts from the grid point before, or from the row's own value if that is nearer.
    before = np.clip(points + 1 - 2 * sides, 0, len(positions) - 1)
    starts_on_grid = (positions[before] - own) * (outer - positions[before]) > 0
    inner = np.where(starts_on_grid, positions[before], own)
    # If that point has crossed too, it is far from the data, and so is the crossing itself.
    inner = np.where((starts_on_grid & crosses[rows, before]) | np.isinf(inner), outer, inner)
    step = _round_step(curves.feature, inner, outer)
    return _Searches(curves.feature, rows, sides, inner, outer, responses[rows, points], step)


def _round_step(feature: Feature, inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """(S) the smallest difference that the axis' labels show there, and the column can hold."""
    if feature.axis.kind == "datetime":
        return np.where(np.abs(outer - inner) > 3600 * _SECOND, 60 * _SECOND, _SECOND)
    values = feature.positions[np.isfinite(feature.positions)]
    if (values % 1 == 0).all():
        return np.ones(len(inner))
    sizes = np.maximum(np.maximum(np.abs(inner), np.abs(outer)), 1e-300)
    return np.asarray(10.0 ** (np.floor(np.log10(sizes)) + 1 - feature.axis.label_digits))


def _search_once(
    searches: list[_Searches],
    frame: pl.DataFrame,
    predict: Callable[[pl.DataFrame], np.ndarray],
    crosses: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> bool:
    """Narrow every search by one call of the model. False if none had a value left to try."""
    trials = [(search, *search.trials()) for search in searches]
    trials = [trial for trial in trials if len(trial[1])]
    if not trials:
        return False
    tables = [
        frame[search.rows[owners]].with_columns(_as_column(search.feature, values, frame))
        for search, values, owners in trials
    ]
    ends = np.cumsum([table.height for table in tables])
    answers = np.split(predict(pl.concat(tables)), ends[:-1])
    for (search, values, owners), responses in zip(trials, answers, strict=True):
        search.narrow(values, owners, responses, crosses(responses, search.rows[owners]))
    return True


def _as_column(feature: Feature, positions: np.ndarray, frame: pl.DataFrame) -> pl.Series:
    """Positions on a feature's axis, as values of its column."""
    dtype = frame.schema[feature.name]
    if feature.axis.kind in ("number", "integer"):
        return pl.Series(feature.name, positions).cast(dtype)
    if feature.axis.kind == "date":
        return pl.Series(feature.name, positions).cast(pl.Int32).cast(dtype)
    microseconds = pl.Series(feature.name, np.round(positions / _SECOND * 1e3) * 1e3).cast(pl.Int64)
    if feature.axis.kind == "duration":
        return microseconds.cast(pl.Duration("us")).cast(dtype)
    on_the_clock = microseconds.cast(pl.Datetime("us"))
    # A time that the clocks skip in spring stands for the one an hour later.
    now, later = (
        times.dt.replace_time_zone(feature.axis.zone, ambiguous="earliest", non_existent="null")
        for times in (on_the_clock, on_the_clock + timedelta(hours=1))
    )
    return now.fill_null(later).cast(dtype)
