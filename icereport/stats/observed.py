"""
Sets the mean prediction beside the observed mean, with its 95% interval, in groups of rows.

Each mean is a ratio of weighted totals, so it is a rate when rows have exposures. Its variance is
the sandwich estimate, in which rows that belong together count as one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri, stdtrit

from icereport.curves.features import Feature
from icereport.maths.grids import nearest
from icereport.results.axis import OTHER_LEVEL
from icereport.results.output import Output
from icereport.results.segments import Means, Observed
from icereport.stats.bins import bins_of_grid
from icereport.stats.target import Predictions

Values = Literal["shares", "counts", "numbers"]
_TAIL = 0.025

_BINS = 12
_FEWEST_ROWS = 5  # in a bin. The mean of fewer says little, and could give a row away


class MeansWithIntervals(NamedTuple):
    """Each is (K), with NaN where it cannot be computed."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def ratios(codes: np.ndarray, count: int, totals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(count) the sum of `totals` over the sum of `sizes`, for the rows that have each code."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.bincount(codes, totals, count) / np.bincount(codes, sizes, count)


def means_with_intervals(
    codes: np.ndarray,
    count: int,
    totals: np.ndarray,
    weights: np.ndarray,
    exposures: np.ndarray,
    clusters: np.ndarray | None,
    values: Values,
) -> MeansWithIntervals:
    """The mean of `totals` for each code below `count`. The arrays have a value for each row."""
    sizes = weights * exposures
    size = np.bincount(codes, sizes, count)
    mean = ratios(codes, count, weights * totals, sizes)
    residuals = weights * totals - mean[codes] * sizes

    unit_of_row = np.arange(len(codes))
    code_of_unit = codes
    if clusters is not None:
        units, unit_of_row = np.unique(clusters * count + codes, return_inverse=True)
        code_of_unit = units % count
    unit_count = np.bincount(code_of_unit, minlength=count)

    def sum_of_squares(by_row: np.ndarray) -> np.ndarray:
        return np.bincount(code_of_unit, np.bincount(unit_of_row, by_row) ** 2, count)

    with np.errstate(invalid="ignore", divide="ignore"):
        variance = sum_of_squares(residuals) / size**2
        if values == "shares":
            # Where every row is alike the variance says nothing, so Kish's count stands in.
            kish = size**2 / sum_of_squares(sizes)
            is_mixed = (mean > 0) & (mean < 1) & (variance > 0)
            low, high = _wilson(mean, np.where(is_mixed, mean * (1 - mean) / variance, kish))
        elif values == "counts":
            one_event = np.bincount(codes, weights * sizes, count) / size**2
            low, high = _poisson(mean, np.where(variance > 0, variance / mean, one_event))
        else:
            low, high = _student(mean, variance, unit_count)
    return MeansWithIntervals(mean, low, high)


def _wilson(share: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    z = ndtri(1 - _TAIL)
    middle = (share + z**2 / (2 * rows)) / (1 + z**2 / rows)
    half_width = z * np.sqrt(share * (1 - share) / rows + (z / rows) ** 2 / 4) / (1 + z**2 / rows)
    return np.clip(middle - half_width, 0, share), np.clip(middle + half_width, share, 1)


def _poisson(rate: np.ndarray, one_event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Garwood's interval, where each independent event adds `one_event` to the rate."""
    events = rate / one_event
    low = np.where(events == 0, 0, gammaincinv(events, _TAIL))
    return low * one_event, gammaincinv(events + 1, 1 - _TAIL) * one_event


def _student(
    mean: np.ndarray, variance: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    half_width = stdtrit(units - 1, 1 - _TAIL) * np.sqrt(variance * units / (units - 1))
    half_width[~(variance > 0)] = np.nan  # equal values do not show that the mean is exact
    return mean - half_width, mean + half_width


@dataclass(frozen=True, eq=False)
class Totals:
    """One output's values for each row of the table. With an exposure they are totals over it."""

    predicted: np.ndarray  # NaN where the model gave no finite prediction
    observed: np.ndarray | None  # NaN where the target is missing
    weights: np.ndarray
    exposures: np.ndarray
    clusters: np.ndarray | None  # rows that share a code are not independent
    values: Values

    @classmethod
    def of(cls, predictions: Predictions, output: Output, column: int) -> "Totals":
        """One output's part of the predictions."""
        observed = None
        if predictions.observed is not None and output.scale != "margin":
            observed = predictions.observed[:, column]
        return cls(
            predicted=predictions.expected[:, column],
            observed=observed,
            weights=predictions.weights,
            exposures=predictions.exposures,
            clusters=predictions.groups,
            values=_kind_of_values(output, observed),
        )

    def means(self, codes: np.ndarray, count: int) -> Means:
        """The means of the rows that have each code below `count`. A code of -1 is left out."""
        is_counted = (codes >= 0) & (self.weights > 0) & np.isfinite(self.predicted)
        rows = np.flatnonzero(is_counted)
        weights = self.weights[rows]
        predicted = ratios(
            codes[rows], count, weights * self.predicted[rows], weights * self.exposures[rows]
        )
        means = Means(np.bincount(codes[rows], minlength=count), predicted)
        if self.observed is None:
            return means

        rows = np.flatnonzero(is_counted & np.isfinite(self.observed))
        clusters = None
        if self.clusters is not None:
            clusters = self.clusters[rows]
        found = means_with_intervals(
            codes[rows],
            count,
            self.observed[rows],
            self.weights[rows],
            self.exposures[rows],
            clusters,
            self.values,
        )
        return replace(means, observed=found.mean, low=found.low, high=found.high)


def observed_along(features: Iterable[Feature], totals: Totals) -> dict[str, Observed]:
    """The observed and predicted means along each feature. There are none without a target."""
    if totals.observed is None:
        return {}
    return {feature.name: _along(feature, totals) for feature in features}


def _kind_of_values(output: Output, target: np.ndarray | None) -> Values:
    if output.is_class:
        return "shares"
    if target is None:
        return "numbers"
    known = target[np.isfinite(target)]
    if known.min(initial=1) == 0 and (known == np.round(known)).all():
        return "counts"
    return "numbers"


def _along(feature: Feature, totals: Totals) -> Observed:
    """Each row goes to the bin of its nearest grid point. Missing values have the last bin."""
    assert totals.observed is not None
    axis = feature.axis
    bin_of_point = bins_of_grid(axis, _BINS)
    count = bin_of_point.max() + 2
    points = nearest(axis.positions, feature.positions)
    codes = np.where(np.isnan(feature.positions), count - 1, bin_of_point[points])
    # Both means must be of the same rows.
    codes[np.isnan(totals.observed)] = -1
    if axis.nominal:
        codes[feature.positions == OTHER_LEVEL] = -1

    means = totals.means(codes, count)
    kept = np.flatnonzero(means.rows >= _FEWEST_ROWS)
    positions = []
    labels = []
    point_labels = axis.labels
    for code in kept:
        members = np.flatnonzero(bin_of_point == code)
        if not len(members):
            positions.append(np.nan)
            labels.append("missing")
        elif len(members) == 1:
            positions.append(axis.positions[members[0]])
            labels.append(point_labels[members[0]])
        else:
            positions.append(axis.positions[points[codes == code]].mean())
            labels.append(f"about {point_labels[members[0]]} to {point_labels[members[-1]]}")
    assert means.observed is not None and means.low is not None and means.high is not None
    parts = (means.rows, means.predicted, means.observed, means.low, means.high)
    return Observed(np.array(positions), tuple(labels), Means(*(part[kept] for part in parts)))
