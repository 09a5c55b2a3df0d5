"""Sets the mean prediction beside the observed mean, in groups of all the rows at hand."""

from dataclasses import dataclass, replace

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.maths import intervals
from icereport.maths.grids import nearest
from icereport.results.audit import OutputResult
from icereport.results.axis import OTHER_LEVEL, Axis
from icereport.results.output import Output
from icereport.results.segments import Means, Observed
from icereport.stats.scoring import CannotScore, observed_target, predicted_target

_LONGEST_WHOLE_GRID = 24  # each point of a grid this short, such as the hours of a day, is a bin
_BINS = 12
_FEWEST_ROWS = 5  # in a bin. The mean of fewer says little, and could give a row away


@dataclass(frozen=True, eq=False)
class Totals:
    """One output's values for each row of the table. With an exposure they are totals over it."""

    predicted: np.ndarray  # NaN where the model gave no finite prediction
    observed: np.ndarray | None  # NaN where the target is missing
    weights: np.ndarray
    exposures: np.ndarray
    clusters: np.ndarray | None  # rows that share a code are not independent
    values: intervals.Values

    def means(self, codes: np.ndarray, count: int) -> Means:
        """The means of the rows that have each code below `count`. A code of -1 is left out."""
        is_counted = (codes >= 0) & (self.weights > 0) & np.isfinite(self.predicted)
        rows = np.flatnonzero(is_counted)
        weights = self.weights[rows]
        predicted = intervals.ratios(
            codes[rows], count, weights * self.predicted[rows], weights * self.exposures[rows]
        )
        means = Means(np.bincount(codes[rows], minlength=count), predicted)
        if self.observed is None:
            return means

        rows = np.flatnonzero(is_counted & np.isfinite(self.observed))
        clusters = None
        if self.clusters is not None:
            clusters = self.clusters[rows]
        found = intervals.means_with_intervals(
            codes[rows],
            count,
            self.observed[rows],
            self.weights[rows],
            self.exposures[rows],
            clusters,
            self.values,
        )
        return replace(means, observed=found.mean, low=found.low, high=found.high)


def totals_by_output(bound: BoundModel) -> dict[Output, Totals]:
    """Each output's predictions for all the rows at hand, with the target if it can be scored."""
    table = bound.table
    row_count = table.frame.height
    exposures = np.ones(row_count)
    if table.exposure is not None:
        exposures = table.exposure
    observed = None
    try:
        predicted = predicted_target(bound)
        if table.target is not None and bound.scale.name != "margin":
            observed = observed_target(bound)
    except CannotScore:  # the fit quality says why
        predicted = bound.all_responses * exposures[:, None]

    found = {}
    for output, column in bound.outputs.items():
        target = None
        if observed is not None:
            target = observed[:, column]
        found[output] = Totals(
            predicted=predicted[:, column],
            observed=target,
            weights=bound.shares_of(np.arange(row_count)),
            exposures=exposures,
            clusters=table.groups,
            values=_kind_of_values(output, target),
        )
    return found


def with_observed(bound: BoundModel, results: list[OutputResult]) -> list[OutputResult]:
    """Add the observed and predicted means along each feature, if there is a target."""
    if bound.table.target is None:
        return results
    totals = totals_by_output(bound)
    finished = []
    for result in results:
        of_output = totals[result.output]
        observed = {}
        if of_output.observed is not None:
            features = bound.catalogue.features
            observed = {name: _along(features[name], of_output) for name in result.with_curves}
        finished.append(replace(result, observed=observed))
    return finished


def _kind_of_values(output: Output, target: np.ndarray | None) -> intervals.Values:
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
    bin_of_point = _bin_of_points(axis)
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


def _bin_of_points(axis: Axis) -> np.ndarray:
    """(G) each grid point's bin. The bins of a long grid hold about equal shares of the rows."""
    if axis.nominal or len(axis.grid) <= _LONGEST_WHOLE_GRID:
        return np.arange(len(axis.grid))
    mid_ranks = np.cumsum(axis.shares) - axis.shares / 2
    bins = np.minimum((mid_ranks * _BINS).astype(int), _BINS - 1)
    return np.unique(bins, return_inverse=True)[1]
