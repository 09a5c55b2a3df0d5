"""Cross-fitting: each row is predicted by a refit that did not see it."""

import numpy as np
import polars as pl

from icereport.curves.batched import predict_rows
from icereport.curves.workers import stop_if_abandoned
from icereport.errors import ModelError
from icereport.maths.grids import nearest
from icereport.models.predictor import Predictor
from icereport.stats.refitting.learners import Refitter

_MISSING = np.finfo(float).min  # a number for "missing", so that it can be sorted and compared


def assign_folds(
    strata: np.ndarray, count: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """
    (rows) each row's fold, from 0. Each stratum is spread evenly over the `count` folds.

    The rows of one of the `groups` stay in one fold. A group counts under its rarest stratum.
    """
    if groups is not None:
        _, codes, sizes = np.unique(strata, return_inverse=True, return_counts=True)
        rarest_first = np.argsort(sizes[codes], kind="stable")
        distinct, firsts = np.unique(groups[rarest_first], return_index=True)
        folds_of_groups = assign_folds(strata[rarest_first[firsts]], count, rng)
        return folds_of_groups[np.searchsorted(distinct, groups)]
    order = np.lexsort([rng.random(len(strata)), strata])  # by stratum, and at random within one
    folds = np.empty(len(strata), dtype=int)
    folds[order] = np.arange(len(strata)) % count
    return folds


def refit_without_fold(
    learner: Refitter,
    rows: pl.DataFrame,
    y: np.ndarray,
    weights: np.ndarray | None,
    is_held_out: np.ndarray,
) -> Predictor:
    """The learner, fitted to the rows that the (rows) mask `is_held_out` does not mark."""
    seen = np.flatnonzero(~is_held_out)
    if weights is not None:
        weights = weights[seen]
    return learner.fit(rows[seen], y[seen], weights)


def out_of_fold_eta(
    learner: Refitter,
    rows: pl.DataFrame,
    y: np.ndarray,
    weights: np.ndarray | None,
    folds: np.ndarray,
    typical_y: np.ndarray,
) -> np.ndarray:
    """
    (rows, columns) the linear predictor at each row, from a refit to the other folds.

    `typical_y` is the real response, if `y` is an adjusted one. It sets the least predicted amount.
    """
    by_fold = []
    for fold in np.unique(folds):
        stop_if_abandoned()
        is_held_out = folds == fold
        refit = refit_without_fold(learner, rows, y, weights, is_held_out)
        raw = predict_held_out(refit, rows.filter(is_held_out), rows.filter(~is_held_out))
        by_fold.append(learner.eta(refit, raw, typical_y))
    in_fold_order = np.concatenate(by_fold)
    eta = np.empty(in_fold_order.shape)
    eta[np.argsort(folds, kind="stable")] = in_fold_order
    if not np.isfinite(eta).all():
        raise ModelError("some of its predictions are not finite")
    return eta


def predict_held_out(refit: Predictor, held_out: pl.DataFrame, seen: pl.DataFrame) -> np.ndarray:
    """(rows, raw columns) predictions for `held_out`, by a refit to `seen`."""
    try:
        return predict_rows(refit, held_out)
    except ModelError:
        # A strict encoder refuses a rare level whose rows are all in this fold.
        return predict_rows(refit, with_seen_values(held_out, seen))


def with_seen_values(rows: pl.DataFrame, seen: pl.DataFrame) -> pl.DataFrame:
    """Replace each value that `seen` lacks by its nearest number, or else its commonest value."""
    columns = []
    for column, known in zip(rows, seen, strict=True):
        columns.append(known.gather(_most_alike(column, known)))
    return pl.DataFrame(columns)


def _most_alike(column: pl.Series, known: pl.Series) -> np.ndarray:
    """For each value of `column`, the index in `known` of the value to use for it."""
    values = _as_floats(column)
    distinct, first_index, counts = np.unique(
        _as_floats(known), return_index=True, return_counts=True
    )
    closest = nearest(distinct, values)
    use_closest = distinct[closest] == values
    if not isinstance(column.dtype, pl.Enum):  # one level is no nearer than another
        use_closest |= values > _MISSING
    return first_index[np.where(use_closest, closest, counts.argmax())]


def _as_floats(column: pl.Series) -> np.ndarray:
    return np.nan_to_num(column.to_physical().cast(pl.Float64).to_numpy(), nan=_MISSING)
