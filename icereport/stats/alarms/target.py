"""
Checks that the target is what the model predicts, and names the likely cause if it is not.

Against another target, all that the model has failed to explain lies in its errors, and any noise
that it draws can be confirmed. The cause is found by trial: which repair makes the predictions fit?
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit, logit
from scipy.stats import rankdata

from icereport.models.response_types.losses import AbsoluteError, Deviance, Loss, Pinball
from icereport.results.alarms import Alarm
from icereport.results.axis import rough_text
from icereport.stats.target import Predictions

_FEWEST_ROWS = 30
_STANDARD_ERRORS = 4  # by which a fault must stand out from chance
_CLEARLY_WORSE = 4 / 3  # times the loss of a constant
_FAR_OFF = 3  # times too large or too small
_FAR_TOO_FLAT = 5  # for a target of both signs, which a timid model also understates
_LEAST_AUC_GAIN = 0.2  # from giving a class another label
_USELESS_AUC = 0.55
_LEAST_PROBABILITY = 0.01  # so that a few sure mistakes do not decide the log loss
_NEARLY = 1.1  # a repair fits if its error is within this factor of the best

_CONSEQUENCE = "No interaction was tested against it."
_SHUFFLED = (
    "The predictions are unrelated to it: its rows may be in another order than the table's, "
    "or the model may have learnt only noise."
)

# What the model may have been fitted to, with the function that undoes it.
_TRANSFORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "the logarithm of the target": np.exp,
    "the logarithm of 1 plus the target": np.expm1,
    "the base-10 logarithm of the target": lambda predicted: 10**predicted,
    "the base-2 logarithm of the target": np.exp2,
    "the square root of the target": np.square,
    "the cube root of the target": lambda predicted: predicted**3,
    "the log-odds of the target": expit,
    "the target with its sign reversed": np.negative,
    "a quantity of which the target is the logarithm": np.log,
    "a quantity of which the target is the base-10 logarithm": np.log10,
    "a quantity of which the target is the square root": np.sqrt,
}


@dataclass(frozen=True, eq=False)
class _UsableRows:
    """The rows that have a target, a prediction and some weight."""

    observed: np.ndarray  # (rows, outputs)
    predicted: np.ndarray  # (rows, outputs)
    units: np.ndarray  # (rows, 1) the exposure, to which a constant rate is applied
    shares: np.ndarray  # (rows) summing to one


def target_alarm(predictions: Predictions, is_class: bool, suspects: Sequence[str]) -> Alarm | None:
    """
    An alarm if the model does clearly worse than a constant, or is far off in level or scale.

    The `suspects` are features that are known to be at fault, and are the likelier cause.
    """
    if predictions.observed is None or predictions.mismatch is not None:
        return None
    both = np.hstack([predictions.observed, predictions.expected])
    rows = np.flatnonzero(np.isfinite(both).all(axis=1) & (predictions.weights > 0))
    if len(rows) < _FEWEST_ROWS:
        return None
    scored = _UsableRows(
        observed=predictions.observed[rows],
        predicted=predictions.expected[rows],
        units=predictions.exposures[rows, None],
        shares=predictions.weights[rows] / predictions.weights[rows].sum(),
    )
    with np.errstate(all="ignore"):
        if is_class:
            fault = _fault_in_classes(scored)
        else:
            fault = _fault_in_numbers(scored, predictions.loss or Deviance(0))
    if fault is None:
        return None
    if suspects:
        said = f"The model does not fit the target, probably because of {' and '.join(suspects)}."
        return Alarm("target", f"{said} {_CONSEQUENCE}")
    is_amount = isinstance(predictions.loss, Deviance) and predictions.loss.power > 0
    if is_amount and predictions.exposure is None and predictions.offset is None:
        fault += " If the model was fitted with `exposure` or `offset`, pass the same."
    return Alarm("target", f"This may not be the model's target. {fault} {_CONSEQUENCE}")


def is_clearly_greater(losses: np.ndarray, others: np.ndarray, shares: np.ndarray) -> bool:
    """Whether the rows' `losses` exceed the `others` by much, and not through a few rows alone."""
    if not shares @ losses > _CLEARLY_WORSE * (shares @ others):
        return False
    excess = losses - others
    excess = np.clip(excess, *np.quantile(excess, [0.02, 0.98]))
    return _is_clearly_positive(excess / np.abs(excess).max(), shares)


def auc_matrix(is_member: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(classes, scores) how often a member of the class outscores another row."""
    ranks = (rankdata(scores, axis=0) - 0.5) / len(scores)
    members = is_member.sum(axis=0)[:, None]
    mean_ranks = is_member.T @ ranks / np.maximum(members, 1)
    return 0.5 + (mean_ranks - 0.5) * (members > 0) / np.maximum(1 - members / len(scores), 1e-12)


def _is_clearly_positive(values: np.ndarray, shares: np.ndarray) -> bool:
    mean = shares @ values
    return bool(mean > _STANDARD_ERRORS * np.linalg.norm(shares * (values - mean)))


def _fault_in_classes(scored: _UsableRows) -> str | None:
    """
    Classes are judged by how the model orders the rows.

    Class weights and overconfidence are ordinary, though both can make the log loss worse than a
    constant's.
    """
    is_member = (scored.observed > 0.5).astype(float)
    members = is_member.sum(axis=0)
    aucs = auc_matrix(is_member, scored.predicted)
    errors = np.sqrt((1 / members + 1 / (len(is_member) - members)) / 12)  # if it is by chance
    own = np.diag(aucs)

    gains = aucs[linear_sum_assignment(aucs, maximize=True)] - own
    if len(own) == 1:
        gains = np.repeat(1 - 2 * own, 2)
    if np.sum(gains > np.maximum(_LEAST_AUC_GAIN, 2 * _STANDARD_ERRORS * errors)) >= 2:
        return (
            "The model tells the classes apart, but under each other's labels: they are probably "
            "swapped. Code the target as it was coded for the fit."
        )

    is_probability = ((scored.predicted >= 0) & (scored.predicted <= 1)).all()
    if not is_probability or np.average(own, weights=members + 1e-12) > _USELESS_AUC:
        return None
    base_rates = scored.shares @ scored.observed
    logodds = logit(np.clip(scored.predicted, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    # The level is put right first, since class weights only shift it.
    levelled = expit(logodds - logit(scored.shares @ expit(logodds)) + logit(base_rates))
    losses, constants = (
        -np.log(np.where(is_member, chances, 1 - chances)).sum(axis=1)
        for chances in (levelled, base_rates)
    )
    if is_clearly_greater(losses, constants, scored.shares):
        return f"The model does clearly worse on it than a constant would. {_SHUFFLED}"
    return None


def _fault_in_numbers(scored: _UsableRows, loss: Loss) -> str | None:
    """The fault in the first output that has one."""
    quantiles = _predicted_quantiles(loss, scored.observed.shape[1])
    losses = loss.of(scored.observed, scored.predicted)
    constants = loss.of(scored.observed, _best_constants(scored, quantiles))
    for column, quantile in enumerate(quantiles):
        observed = scored.observed[:, column]
        predicted = scored.predicted[:, column]
        if not np.ptp(observed):
            continue
        factor = _far_off_by(observed, predicted, scored.shares, quantile)
        if factor is not None:
            size = "small" if factor > 1 else "large"
            times = _factor_text(max(factor, 1 / factor))
            fault = f"The predictions are about {times} times too {size} for it."
        elif is_clearly_greater(losses[:, column], constants[:, column], scored.shares):
            fault = "The model does clearly worse on it than a constant would."
        else:
            continue
        return f"{fault} {_likely_cause(observed, predicted)}"
    return None


def _factor_text(factor: float) -> str:
    return f"{float(f'{factor:.2g}'):,.0f}" if 100 <= factor < 1e12 else rough_text(factor)


def _predicted_quantiles(loss: Loss, outputs: int) -> list[float | None]:
    """For each output, the quantile of the target that it aims at, or None for the mean."""
    if isinstance(loss, Pinball):
        return list(loss.quantiles)
    # A loss that is neither is that of a typical value, as with a fit to the logarithm.
    return [None if isinstance(loss, Deviance) else 0.5] * outputs


def _best_constants(scored: _UsableRows, quantiles: list[float | None]) -> np.ndarray:
    """(rows, outputs) the predictions of a model that has the exposure but no features."""
    rates = scored.observed / scored.units
    weights = scored.shares * scored.units[:, 0]
    constants = []
    for column, quantile in zip(rates.T, quantiles, strict=True):
        if quantile is None:
            constants.append(np.average(column, weights=weights))
        else:
            constants.append(np.quantile(column, quantile))
    return scored.units * constants


def _far_off_by(
    observed: np.ndarray, predicted: np.ndarray, shares: np.ndarray, quantile: float | None
) -> float | None:
    """
    The factor that the predictions lack, if it is large and beyond chance.

    A skewed target needs this: there, even a prediction of zero is hardly worse than the mean.
    """
    unit = np.abs(observed).max()
    observed = observed / unit
    predicted = predicted / unit
    if observed.min() < 0:
        products = predicted * (observed - _FAR_TOO_FLAT * predicted)
        if quantile is None and _is_clearly_positive(products, shares):
            return float(shares @ (predicted * observed) / (shares @ predicted**2))
        return None

    factors = []
    if np.mean((observed > 0) & (predicted > 0)) > 0.9:
        factors.append(np.nanquantile(observed / predicted, quantile or 0.5))
    if quantile is None:
        errors = observed - predicted
        errors = np.clip(errors, None, np.quantile(errors[observed > 0], 0.95))
        if not _is_clearly_positive(errors * np.sign(shares @ errors), shares):
            return None
        factors.append(shares @ observed / (shares @ predicted))
    sizes = np.log(factors)
    if len(sizes) and np.isfinite(sizes).all() and np.abs(sizes).min() > np.log(_FAR_OFF):
        return float(factors[-1])
    return None


def _likely_cause(observed: np.ndarray, predicted: np.ndarray) -> str:
    """The simplest repair that fits about as well as any, with the remedy."""

    def error_of(repaired: np.ndarray) -> float:
        errors = AbsoluteError().of(observed, repaired)
        return float(np.mean(np.where(np.isnan(errors), np.abs(observed), errors)))

    errors = {name: error_of(undo(predicted)) for name, undo in _TRANSFORMS.items()}
    best = min(errors, key=errors.__getitem__)
    candidates = {f"It was probably fitted to {best}": errors[best]}

    correlation = np.corrcoef(rankdata(observed), rankdata(predicted))[0, 1]
    is_related = correlation * np.sqrt(len(observed)) > _STANDARD_ERRORS
    if is_related:
        # Tried after the transforms, since a fitted factor can imitate any of them in part.
        factor = np.abs(observed).mean() / np.abs(predicted).mean()
        shift = np.median(observed - predicted)
        slope, intercept = np.polyfit(predicted, observed, 1)
        units = f"It was probably fitted in other units, {_factor_text(factor)} times the target's"
        candidates[units] = error_of(factor * predicted)
        candidates["The target's level may have shifted since the fit"] = error_of(
            predicted + shift
        )
        rescaled = "It was probably fitted to a standardised or rescaled target"
        candidates[rescaled] = error_of(intercept + slope * predicted)

    constant = error_of(np.full(len(observed), np.median(observed)))
    unrepaired = error_of(predicted)
    enough = min(_NEARLY * min(constant, *candidates.values()), unrepaired / _NEARLY)
    for cause, error in candidates.items():
        if error <= enough:
            return f"{cause}; pass the target as the model was fitted to it."
    if is_related or not np.ptp(predicted):
        return "Check that it is the column that the model was fitted to."
    return _SHUFFLED
