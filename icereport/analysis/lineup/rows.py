"""Which rows a lineup is fitted on, which are drawn, and how they are split into folds."""

import numpy as np
import polars as pl

from icereport.analysis.lineup.families import class_codes
from icereport.analysis.lineup.request import NoLineup
from icereport.analysis.lineup.target import Target
from icereport.engine.bound import BoundModel
from icereport.engine.features import Feature
from icereport.maths.grids import nearest

FEWEST_ROWS = 30
MOST_CURVES = 100
FOLDS = 5


def fitted_rows(bound: BoundModel, target: Target, feature: Feature) -> np.ndarray:
    """Rising indices of a seeded sample of the pool that leaves out no class and no level of the grid."""
    usable = ~np.isnan(target.values).any(axis=1)
    if bound.table.weights is not None:
        usable &= bound.table.weights > 0
    order = np.random.default_rng([bound.settings.seed, 7]).permutation(np.flatnonzero(usable))
    if len(order) < FEWEST_ROWS:
        raise NoLineup(
            f"A lineup needs {FEWEST_ROWS} rows with a target value, and there are {len(order)}."
        )
    needed = np.zeros(len(order), dtype=bool)
    if feature.axis.histogram is None:
        positions = feature.positions[order]
        needed |= _first_of_each(positions, 1) & np.isin(positions, feature.axis.positions)
    if target.classes:
        needed |= _first_of_each(class_codes(target.values[order]), FOLDS)
    count = max(bound.settings.lineup_rows, int(needed.sum()))
    rows = np.sort(order[np.argsort(~needed, kind="stable")[:count]])
    _require_variety(target, rows)
    return rows


def shown_rows(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Places among the fitted rows. A reader cannot weigh curves, so heavy rows are drawn more often instead."""
    return np.sort(np.argsort(rng.exponential(size=len(weights)) / weights)[:MOST_CURVES])


def fold_of_rows(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each stratum is dealt evenly to the folds."""
    folds = np.empty(len(strata), dtype=int)
    folds[np.lexsort([rng.random(len(strata)), strata])] = np.arange(len(strata)) % FOLDS
    return folds


def with_seen_values(rows: pl.DataFrame, seen: pl.DataFrame) -> pl.DataFrame:
    """Each value that `seen` lacks gives way to the nearest number in it, or else to its commonest value."""
    return pl.DataFrame(
        [known.gather(_most_alike(column, known)) for column, known in zip(rows, seen, strict=True)]
    )


def _most_alike(column: pl.Series, known: pl.Series) -> np.ndarray:
    """For each value of `column`, a place in `known`."""
    own, others = (part.to_physical().cast(pl.Float64).to_numpy() for part in (column, known))
    lowest = np.finfo(float).min  # stands for "missing", so that it can be sorted and compared
    own, others = np.nan_to_num(own, nan=lowest), np.nan_to_num(others, nan=lowest)
    distinct, first, counts = np.unique(others, return_index=True, return_counts=True)
    place = nearest(distinct, own)
    is_near = (own > lowest) & (not isinstance(column.dtype, pl.Enum))
    return first[np.where(is_near | (distinct[place] == own), place, counts.argmax())]


def _first_of_each(values: np.ndarray, count: int) -> np.ndarray:
    return (
        pl.DataFrame({"value": values})
        .select(pl.int_range(pl.len()).over("value") < count)
        .to_series()
        .to_numpy()
    )


def _require_variety(target: Target, rows: np.ndarray) -> None:
    y = target.values[rows]
    if not np.ptp(y, axis=0).any():
        kind = "class" if target.classes else "value"
        raise NoLineup(
            f"The target has only one {kind} in these rows, so there is nothing to refit."
        )
    if target.classes:
        counts = np.bincount(class_codes(y), minlength=len(target.classes))
        if counts.min() < 2:
            rarest = target.classes[counts.argmin()]
            raise NoLineup(
                f"A lineup needs two rows of every class, and {rarest!r} has {counts.min()}."
            )
    elif target.family.positive and not y.any(axis=0).all():
        raise NoLineup(
            "A column of the target is zero in all of these rows, so there is nothing to refit."
        )
