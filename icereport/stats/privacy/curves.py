"""
Makes curves that hold no row, by microaggregation.

One row's curve can give its value of a partner exactly, however the curves are shuffled. So rows
with like curves are put in pools of five to nine, and each curve becomes its pool's mean. There are
still n curves, so a pool's count is how often its curve is repeated.
"""

from dataclasses import dataclass, replace
from typing import TypeVar
from zlib import crc32

import numpy as np
from scipy import sparse

from icereport.maths import moments
from icereport.results.axis import FEWEST_ROWS_SHOWN
from icereport.results.curves import Curves, LevelSummary
from icereport.results.feature import Ale, FeatureResult, Group
from icereport.results.lineup import Lineup
from icereport.results.pairs import Pair
from icereport.results.segments import Observed
from icereport.results.shape import flat_limit
from icereport.stats.partners import Shapes
from icereport.stats.privacy.values import Regrid, power_of_ten_below
from icereport.stats.subgroups import describe, describe_average

_WEIGHT_OF_HEIGHT = 0.5  # beside shape, in telling which curves are alike

AnyCurves = TypeVar("AnyCurves", bound=Curves)


@dataclass(frozen=True, eq=False)
class Pools:
    """P pools of rows, and the pool that stands for each of the n curves of a private report."""

    means: sparse.csr_matrix  # (P, n) takes the mean of each pool's rows
    shown: np.ndarray  # (n)

    @classmethod
    def of(cls, curves: Curves, strata: np.ndarray | None = None) -> "Pools":
        """Pools of like curves. None mixes rows of different `strata` (n codes)."""
        count = len(curves.rows)
        rows = np.flatnonzero(curves.row_shares > 0)
        if strata is None:
            strata = np.zeros(count, dtype=int)
        labels = _halved_until_small(_likeness(curves)[rows], strata[rows])
        sizes = np.bincount(labels)
        means = sparse.csr_matrix((1 / sizes[labels], (labels, rows)), shape=(len(sizes), count))

        # A weight would identify its row, so a pool is repeated in proportion to its weight.
        order = np.random.default_rng(crc32(curves.name.encode())).permutation(len(sizes))
        weights = np.bincount(labels, curves.row_shares[rows])[order]
        picks = np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count)
        return cls(means, order[np.minimum(picks, len(order) - 1)])

    def mean(self, values: np.ndarray) -> np.ndarray:
        """(n, ...) the rows' `values`, with the mean of a pool in place of each."""
        return np.asarray(self.means @ values.astype(float))[self.shown]


def pooled_feature(feature: FeatureResult, regrid: Regrid) -> FeatureResult:
    """The feature with pooled curves on a shareable grid. Its scores were computed before."""
    if feature.summary is not None and feature.summary.pooled:
        return feature
    if _has_small_group(feature):
        feature = replace(feature, contrast=(), subgroups=())
    pools = Pools.of(feature, _subgroup_codes(feature))
    other_scale = None
    if feature.other_scale is not None:
        other_scale = _pooled_curves(feature.other_scale, pools, regrid)
    pooled = _pooled_curves(
        feature,
        pools,
        regrid,
        extrapolated=regrid.read_off(pools.mean(feature.extrapolated)) > 0.5,
        other_scale=other_scale,
    )

    def regridded(groups: tuple[Group, ...]) -> tuple[Group, ...]:
        return tuple(_regridded_group(group, pools, regrid) for group in groups)

    return replace(
        pooled,
        shape=describe_average(pooled),
        contrast=_described(regridded(feature.contrast), pooled),
        subgroups=_described(regridded(feature.subgroups), pooled),
        clusters=_described(_of_whole_pools(regridded(feature.clusters), pooled), pooled),
        ale=_rough_ale(feature.ale, regrid),
    )


def pooled_lineup(lineup: Lineup, regrid: Regrid) -> Lineup:
    """Every panel is pooled in the same way, so the real one is as well hidden as it was."""
    if lineup.pooled:
        return lineup
    rows = np.arange(lineup.panels.shape[1])
    panels = []
    for panel in lineup.panels:
        pools = Pools.of(Curves(lineup.axis, rows, panel, lineup.null_scale, lineup.noise))
        panels.append(_at_round_heights(regrid.read_off(pools.mean(panel))))
    return replace(lineup, axis=regrid.axis, panels=np.array(panels), pooled=True)


def regridded_pair(pair: Pair, first: Regrid, second: Regrid) -> Pair:
    """The two-way plot on shareable grids, with no count below five."""
    counts = first.added_up(second.added_up(pair.counts).T).T
    return replace(
        pair,
        feature=first.axis,
        partner=second.axis,
        dependence=first.read_off(second.read_off(pair.dependence).T).T,
        interaction=first.read_off(second.read_off(pair.interaction).T).T,
        counts=np.where(counts >= FEWEST_ROWS_SHOWN, counts, 0),
    )


def regridded_observed(observed: Observed, regrid: Regrid) -> Observed:
    """
    The bins along a shareable grid.

    Their means are rounded, or the total less all of them would give a row that is in no bin.
    """
    if regrid.old.private:
        return observed
    moved_to = regrid.axis.positions[regrid.new_points]
    new_labels = np.array(regrid.axis.labels)[regrid.new_points]
    label_of = dict(zip(regrid.old.labels, new_labels.tolist(), strict=True))

    def relabelled(label: str) -> str:
        if label in label_of or label == "missing":
            return label_of.get(label, label)
        first, last = label.removeprefix("about ").split(" to ")
        return f"about {label_of[first]} to {label_of[last]}"

    means = observed.means
    assert means.observed is not None and means.low is not None and means.high is not None
    figures = _rounded(np.array([means.predicted, means.observed, means.low, means.high]))
    positions = np.interp(observed.positions, regrid.old.positions, moved_to)
    return Observed(
        positions=np.where(np.isnan(observed.positions), np.nan, positions),
        labels=tuple(map(relabelled, observed.labels)),
        means=replace(
            means, predicted=figures[0], observed=figures[1], low=figures[2], high=figures[3]
        ),
    )


def _likeness(curves: Curves) -> np.ndarray:
    """(n, k) a point for each curve. Those that lie close have a like shape and height."""
    heights = curves.with_missing @ curves.position_shares
    shapes = Shapes.of(curves)
    shape_sd = np.sqrt(max(shapes.variance, 0))
    if shape_sd <= curves.noise:
        return heights[:, None]
    height_sd = float(moments.sd(heights, curves.row_shares)) or 1.0
    return np.column_stack([shapes.components, heights * _WEIGHT_OF_HEIGHT * shape_sd / height_sd])


def _halved_until_small(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Labels from 0 for the (n, k) points. Each group is cut across its widest dimension."""
    rows = np.arange(len(points))
    while True:
        _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if sizes.max() < 2 * FEWEST_ROWS_SHOWN:
            return labels
        sums = sparse.csr_matrix((np.ones(len(rows)), (labels, rows)))
        centred = points - (sums @ points / sizes[:, None])[labels]
        widest = (sums @ centred**2).argmax(axis=1)
        order = np.lexsort((centred[rows, widest[labels]], labels))
        ranks = np.argsort(order) - (np.cumsum(sizes) - sizes)[labels]
        # A multiple of five, so that few pools are left with more. It is 0 for a small group.
        half = sizes // (2 * FEWEST_ROWS_SHOWN) * FEWEST_ROWS_SHOWN
        labels = 2 * labels + (ranks < half[labels])


def _pooled_curves(curves: AnyCurves, pools: Pools, regrid: Regrid, **others: object) -> AnyCurves:
    size = len(regrid.axis.grid)
    values = _at_round_heights(regrid.read_off(pools.mean(curves.with_missing)))
    summary = curves.summary  # an early private report has one, and its curves have no heights
    if summary is None:
        summary = LevelSummary(
            average=regrid.read_off(curves.average),
            sd=regrid.read_off(curves.dispersion.sd),
            deciles=np.quantile(values[:, :size], [0.1, 0.9], axis=0),
        )
    return replace(
        curves,
        axis=regrid.axis,
        rows=np.arange(len(values)),
        ice=values[:, :size],
        missing=None if curves.missing is None else values[:, size],
        weights=None,
        summary=replace(summary, pooled=True),
        **others,  # type: ignore[arg-type]
    )


def _at_round_heights(curves: np.ndarray) -> np.ndarray:
    """
    Move each curve a hair towards the middle.

    A pool's curves are often all the same under trees, and then pass through a row's prediction.
    """
    heights = curves.mean(axis=1)
    heights -= heights.mean()
    if not np.ptp(heights):
        return curves
    excess = np.fmod(heights, power_of_ten_below(np.ptp(heights) / 1000))
    return np.clip(curves - excess[:, None], curves.min(), curves.max())


def _has_small_group(feature: FeatureResult) -> bool:
    """Rows without weight count towards a group's size, but not towards its mean."""
    counted = feature.row_shares > 0
    members = [group.members for group in feature.subgroups if group.members is not None]
    return any((rows & counted).sum() < FEWEST_ROWS_SHOWN for rows in members)


def _subgroup_codes(feature: FeatureResult) -> np.ndarray:
    codes = np.zeros(len(feature.rows), dtype=int)
    for code, group in enumerate(feature.subgroups):
        if group.members is not None:
            codes[group.members] = code
    return codes


def _regridded_group(group: Group, pools: Pools, regrid: Regrid) -> Group:
    def read_off(curve: np.ndarray | None) -> np.ndarray | None:
        return None if curve is None else regrid.read_off(curve)

    return replace(
        group,
        mean=regrid.read_off(group.mean),
        members=None if group.members is None else pools.mean(group.members) > 0.5,
        other_mean=read_off(group.other_mean),
        extrapolated=read_off(group.extrapolated),
    )


def _of_whole_pools(clusters: tuple[Group, ...], pooled: FeatureResult) -> tuple[Group, ...]:
    """A cluster may differ from a subgroup by one row, whose curve their two means would give."""
    rebuilt = []
    for cluster in clusters:
        rows = cluster.members
        if rows is None or not rows.any():
            return ()
        other_mean = None
        if pooled.other_scale is not None:
            other_mean = pooled.other_scale.ice[rows].mean(axis=0)
        rebuilt.append(
            replace(
                cluster,
                mean=pooled.ice[rows].mean(axis=0),
                other_mean=other_mean,
                extrapolated=pooled.extrapolated[rows].mean(axis=0),
            )
        )
    return tuple(rebuilt)


def _described(groups: tuple[Group, ...], feature: FeatureResult) -> tuple[Group, ...]:
    """The groups with their shapes worded again, since those words quote grid points."""
    if not groups:
        return ()
    flat_within = flat_limit([group.mean for group in groups], feature.noise)
    return tuple(
        replace(group, shape=describe(feature.axis, group.mean, flat_within)) for group in groups
    )


def _rough_ale(ale: Ale | None, regrid: Regrid) -> Ale | None:
    """It is rounded, since a step of it may be one row's slope."""
    if ale is None:
        return None
    widest_gap_at = int(regrid.new_points[ale.widest_gap_at])
    return replace(ale, values=_rounded(regrid.read_off(ale.values)), widest_gap_at=widest_gap_at)


def _rounded(values: np.ndarray) -> np.ndarray:
    """To between a hundredth and a thousandth of their range, which a chart does not show."""
    finite = values[np.isfinite(values)]
    if not len(finite) or not np.ptp(finite):
        return values
    step = power_of_ten_below(np.ptp(finite) / 100)
    return np.round(values / step) * step
