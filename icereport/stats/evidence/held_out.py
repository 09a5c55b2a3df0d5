"""
Checks the statement that the rows are held out, against refits that have surely not seen them.

On rows that it has seen, a model's noise is confirmed. Such a model fits them far better than a
refit does. But so may an honest model that was fitted on many more rows. So a second refit, to
fewer rows, shows what more rows are worth, and the model must be ahead by more than that.
"""

from functools import partial

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.maths.grids import spread_out
from icereport.models.response_types.target import Target
from icereport.results.alarms import Alarm
from icereport.results.axis import rough_text
from icereport.stats.alarms.target import is_clearly_greater
from icereport.stats.evidence.cross_fitting import Fold, Refit, run_refits
from icereport.stats.evidence.drawing import UsableRows, choose_rows
from icereport.stats.refitting import CannotRefit
from icereport.stats.splines import Covariate, Covariates, standardised_span
from icereport.stats.target import CannotScore, regression_target

_RANDOM_STREAM = 14
_FEWEST_ROWS = 100
_MOST_ROWS = 2000  # that the larger refit sees, and that both are scored on
_MOST_COLUMNS = 60  # of the additive fit from which a prediction bends away
_FOLDS = 3
_FEWER_ROWS = 4  # times, for the smaller refit
# An honest model may have had this many more such rises in its rows, each as rewarding as the last.
_MOST_RISES = 2
_MOST_RISES_FOR_GROUPS = 1
_TIMID_STANDARD_ERRORS = 3
_NO_ERROR = 0.01  # of the target's variance


def held_out_alarm(bound: BoundModel) -> Alarm | None:
    """An alarm if `held_out` is set, and the model has plainly seen these rows."""
    if not bound.settings.held_out or bound.table.target is None:
        return None
    try:
        target = regression_target(bound)
        if not _follows_the_noise(bound, target):
            return None
        ratio = _lead_over_refits(bound, target, _MOST_RISES)
    except (CannotScore, CannotRefit):
        return None
    if ratio is None:
        return None
    size = "next to nothing" if ratio < _NO_ERROR else f"{rough_text(100 * ratio)}%"
    return Alarm(
        "held_out",
        "`held_out` is set, but the model seems to have been fitted on these rows: its squared "
        f"error on them is {size} of a refit's on rows that it has not seen. They were not "
        "treated as held out. Pass rows that the model has not seen, or leave `held_out` off.",
    )


def has_seen_the_groups(bound: BoundModel) -> bool:
    """Whether the model has seen other rows of these customers or days, as after a random split."""
    if bound.table.groups is None:
        return False
    try:
        # The bar is lower than an alarm's: the only cost of a mistake is a weaker test.
        return (
            _lead_over_refits(bound, regression_target(bound), _MOST_RISES_FOR_GROUPS) is not None
        )
    except CannotRefit:
        return False


def _follows_the_noise(bound: BoundModel, target: Target) -> bool:
    """
    A first sign, which needs no refit.

    A model bends part of the way towards each row that it has seen, so the target lies further out
    in the direction of the bend. On new rows the bends are partly noise, and it lies further in.
    """
    rows = np.intersect1d(target.usable_rows, _predicted_rows(bound))
    if len(rows) < _FEWEST_ROWS or len(bound.catalogue.features) < 2:
        return False
    rows = rows[spread_out(len(rows), _MOST_ROWS)]
    unit = np.abs(target.values[rows]).max() or 1.0
    observed = target.values[rows] / unit
    predicted = bound.all_responses[rows] / unit
    errors = observed - predicted
    if np.sum(errors**2) < _NO_ERROR * np.sum((observed - observed.mean(axis=0)) ** 2):
        return True
    features = bound.catalogue.features.items()
    covariates = Covariates(
        {name: Covariate(one.positions[rows], one.axis.nominal) for name, one in features}
    )
    leading = covariates.related_to(standardised_span(predicted))
    additive = standardised_span(covariates.bases(leading, min(len(rows) // 10, _MOST_COLUMNS)))
    bends = predicted - predicted.mean(axis=0) - additive @ (additive.T @ predicted) / len(rows)
    products = np.sum(errors * bends, axis=1)
    return bool(products.sum() > _TIMID_STANDARD_ERRORS * np.linalg.norm(products))


def _lead_over_refits(bound: BoundModel, target: Target, rises: float) -> float | None:
    """The model's squared error over a refit's, if it is too low for a model of unseen rows."""
    if not bound.settings.refits:
        return None
    rng = np.random.default_rng([bound.settings.seed, _RANDOM_STREAM])
    usable = UsableRows.of(target, bound.table)
    folds, may_be_seen = usable.folds(_FOLDS, rng)
    is_scored = (folds == 0) & np.isin(usable.rows, _predicted_rows(bound))
    if min(is_scored.sum(), may_be_seen[0].sum()) < _FEWEST_ROWS // _FOLDS:
        return None
    picked, weights = choose_rows(usable.strata[is_scored], _MOST_ROWS, rng)
    rows = usable.rows[is_scored][picked]
    shares = weights * target.weights[rows]
    shares /= shares.sum()

    # Whole groups are drawn at random. A surplus of rare events would shift a refit's level.
    groups = usable.groups[:, 0]
    lots = rng.random(groups.max() + 1)[groups]
    share = min(_MOST_ROWS / may_be_seen[0].sum(), 1)
    plans = []
    for kept in (share, share / _FEWER_ROWS):
        seen = may_be_seen[0] & (lots <= np.quantile(lots[may_be_seen[0]], kept))
        plans.append(Fold.of(bound, target, usable, seen, int(seen.sum()), index=0))
    frame = bound.table.frame[rows]
    refitted = run_refits(bound, [partial(_responses, fold, frame) for fold in plans])

    unit = np.abs(target.values[rows]).max() or 1.0
    own, larger, smaller = (
        np.sum(((target.values[rows] - predicted) / unit) ** 2, axis=1)
        for predicted in (bound.all_responses[rows], *refitted)
    )
    with np.errstate(all="ignore"):
        within_reach = (shares @ larger) * (shares @ larger / (shares @ smaller)) ** rises
        if shares @ own < within_reach and is_clearly_greater(larger, own, shares):
            return float(shares @ own / (shares @ larger))
    return None


def _predicted_rows(bound: BoundModel) -> np.ndarray:
    return np.flatnonzero(np.isfinite(bound.all_responses).all(axis=1))


def _responses(fold: Fold, rows: pl.DataFrame) -> np.ndarray:
    return Refit(fold).responses(rows)
