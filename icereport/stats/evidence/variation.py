"""Measures how far refits lie apart, which tells a comparison what mere retraining can change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from icereport.curves.swept import SweptCurves
from icereport.maths import moments
from icereport.results.evidence import Testing
from icereport.stats.evidence.drawing import Sweep
from icereport.stats.two_way import cell_of_rows, thinned_feature

_MOST_ROWS = 200


@dataclass(frozen=True, eq=False)
class CommonRows:
    """Rows and grids on which every refit is swept, so that only the refits differ."""

    rows: pl.DataFrame
    shares: np.ndarray  # (rows)
    grids: Mapping[str, pl.DataFrame]
    cell_shares: Mapping[str, np.ndarray]  # (cells) of the table's rows

    @classmethod
    def of(cls, swept: SweptCurves) -> "CommonRows":
        """A sample of the table, and a coarse grid for each feature that has curves."""
        bound = swept.bound
        rows = bound.table.sample(_MOST_ROWS, bound.settings.seed)
        grids = {}
        cell_shares = {}
        for name in swept.raw:
            feature = thinned_feature(bound.catalogue.features[name])
            cells = cell_of_rows(feature)
            size = feature.grid_values.height
            counts = np.bincount(cells[cells >= 0], minlength=size)[:size]
            grids[name] = feature.grid_values
            cell_shares[name] = moments.normalised(counts + 1e-12, size)
        return cls(bound.table.frame[rows], bound.shares_of(rows), grids, cell_shares)


@dataclass(frozen=True, eq=False)
class Averages:
    """One refit's averages over the common rows."""

    response: np.ndarray  # (outputs)
    curves: dict[str, np.ndarray]  # (cells, outputs) centred, on the report's scale

    @classmethod
    def of(cls, sweep: Sweep, responses: np.ndarray, common: CommonRows) -> "Averages":
        """`responses` (rows, outputs) holds the refit's predictions for the common rows."""
        curves = {}
        found = sweep(common.rows, list(common.grids.values()))
        for name, its_curves in zip(common.grids, found, strict=True):
            if its_curves is not None and np.isfinite(its_curves).all():
                average = np.tensordot(common.shares, its_curves, 1)
                curves[name] = average - common.cell_shares[name] @ average
        return cls(common.shares @ responses, curves)


def with_distances(
    testing: Testing, refits: Sequence[Averages], common: CommonRows, columns: Sequence[int]
) -> Testing:
    """Add the root mean square distance between two refits, for the outputs in `columns`."""
    by_feature = {}
    for name, shares in common.cell_shares.items():
        if all(name in refit.curves for refit in refits):
            squares = _squared_distances([refit.curves[name] for refit in refits])
            by_feature[name] = np.sqrt(shares @ squares)
    of_means = np.sqrt(_squared_distances([refit.response for refit in refits]))
    if not all(np.isfinite(found).all() for found in (of_means, *by_feature.values())):
        return testing
    return replace(
        testing,
        refit_mean_distance=tuple(float(of_means[column]) for column in columns),
        refit_distances=tuple(
            {name: float(found[column]) for name, found in by_feature.items()} for column in columns
        ),
    )


def _squared_distances(values: list[np.ndarray]) -> np.ndarray:
    """The mean over all pairs of refits, which is twice the variance between them."""
    with np.errstate(all="ignore"):
        # From the first refit, so that equal refits are exactly zero apart.
        return 2 * np.var(np.array(values) - values[0], axis=0, ddof=1)
