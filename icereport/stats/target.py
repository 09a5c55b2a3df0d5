"""
Checks the target against the model, and gives it in the two forms that the statistics need.

`Predictions` sets what the model expects beside what was observed, as totals. `regression_target`
is the target as the curves predict it, with any exposure taken out, ready for a fit.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from icereport.curves.bound import BoundModel
from icereport.curves.features import column_feature
from icereport.curves.grids import Unsweepable
from icereport.data.frames import as_table
from icereport.models.response_types.families import Binomial, Family, Normal, Poisson, Probit
from icereport.models.response_types.losses import Deviance, Loss, SquaredLogError
from icereport.models.response_types.target import Target
from icereport.models.scales import Scale
from icereport.results.axis import Column
from icereport.results.output import Output
from icereport.settings import Settings

_FAMILIES: dict[str, Family] = {"response": Normal(), "log": Poisson(), "probit": Probit()}


class CannotScore(Exception):
    """The predictions cannot be set against the target. The message is why, as a sentence."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """The model's predictions for all the rows at hand, beside their target."""

    responses: np.ndarray  # (rows, outputs) as the model gives them, with NaN where it gives none
    expected: np.ndarray  # the same with the offset and the exposure
    # (rows, outputs) with 1 or 0 for a class. None unless the target has a value for each output.
    observed: np.ndarray | None
    weights: np.ndarray  # (rows) summing to one
    exposure: np.ndarray | None  # (rows)
    offset: np.ndarray | None  # (rows)
    groups: np.ndarray | None  # (rows) those that share a code are not independent
    loss: Loss | None  # the model's own
    mismatch: str | None  # why the predictions cannot be set against any target, as a sentence

    @classmethod
    def of(cls, bound: BoundModel) -> "Predictions":
        """Predict the whole table, and read its target."""
        table = bound.table
        response_type = bound.scale.kind
        expected = bound.all_responses.astype(float)
        observed = None
        mismatch = None
        try:
            _require_exposure_and_offset(bound)
            if table.offset is not None:
                expected = _with_offset(bound, expected, table.offset[:, None])
            if table.target is not None:
                observed = response_type.observed(table.target, bound.model, expected.shape[1])
        except CannotScore as error:
            mismatch = str(error)
        if table.exposure is not None:
            expected = expected * table.exposure[:, None]
        return cls(
            responses=bound.all_responses,
            expected=expected,
            observed=observed,
            weights=bound.shares_of(np.arange(len(expected))),
            exposure=table.exposure,
            offset=table.offset,
            groups=table.groups,
            loss=response_type.loss(bound.model),
            mismatch=mismatch,
        )

    @property
    def exposures(self) -> np.ndarray:
        """(rows) the exposure, or ones if there is none."""
        return np.ones(len(self.weights)) if self.exposure is None else self.exposure

    def row_losses(self, loss: Loss, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """
        (rows, outputs) the losses of some expected totals, and (rows) the weights of their mean.

        With an exposure it is the loss of the rates, weighted by that. A row that lacks a target or
        a prediction has no weight.
        """
        assert self.observed is not None
        exposures = self.exposures[:, None]
        with np.errstate(all="ignore"):
            losses = loss.of(self.observed / exposures, expected / exposures)
        is_known = np.isfinite(self.observed + self.expected).all(axis=1)
        return np.broadcast_to(
            losses, self.observed.shape
        ), self.weights * self.exposures * is_known


def regression_target(bound: BoundModel) -> Target:
    """
    The table's target, with a column for each output. Raises `CannotScore`.

    It is a rate in place of a total, and only a classifier's offset stays an offset. The link is
    the report's scale, because an interaction on one scale may be none on another.
    """
    table = bound.table
    scale = bound.scale
    if scale.kind.no_test_reason is not None:
        raise CannotScore(scale.kind.no_test_reason)
    objective = bound.model.objective
    if objective.loss in ("quantile", "expectile") and objective.quantiles != (0.5,):
        kind = "a quantile" if objective.loss == "quantile" else "an expectile"
        raise CannotScore(
            f"The test is of the target's mean, and the model predicts {kind}; "
            "explain a model of the mean to have its interactions tested."
        )
    target = Target.of(_FAMILIES.get(scale.name, Binomial()), observed_values(bound))
    if table.weights is not None:
        target = target.weighted(table.weights)
    if table.exposure is not None:
        target = _per_unit(target, table.exposure, weight_power=1)
    if table.offset is not None:
        target = _less_offset(target, table.offset, scale, scale.kind.loss(bound.model))
    if scale.name == "log" and (target.values + scale.shift < 0).any():
        raise CannotScore(
            "The curves are on the log scale and the target has negative values; "
            "use scale 'response'."
        )
    return target


def with_checked_target(bound: BoundModel) -> BoundModel:
    """
    Refuse or leave out a target that the model cannot have been fitted to.

    Such a target would give measures of fit, and lineups, that are plausible but wrong.
    """
    if bound.table.target is None:
        return bound
    response_type = bound.scale.kind
    note = response_type.check_target(bound.table.target, bound.model.labels)
    if note is not None:
        return _without_target(bound, note)
    if bound.model.objective.target_transform is not None and bound.table.target.ndim == 1:
        return _as_it_was_fitted(bound, bound.model.objective.target_transform)
    return bound


def target_of(bound: BoundModel, output: Output) -> np.ndarray | None:
    """(table rows) one output's target, or None if there is none that goes with it."""
    if bound.table.target is None:
        return None
    raw_columns = bound.raw_predictions.shape[1]
    return bound.scale.kind.target_of(bound.table.target, bound.outputs[output], raw_columns)


def target_range(bound: BoundModel, output: Output) -> float:
    """The range of one output's target, over the rows with weight. Zero if it has no numbers."""
    target = target_of(bound, output)
    numbers = None if target is None else bound.scale.kind.numeric_target(target)
    if numbers is None:
        return 0.0
    counted = numbers[bound.shares_of(np.arange(len(numbers))) > 0]
    if np.isnan(counted).all():
        return 0.0
    return float(np.nanmax(counted) - np.nanmin(counted))


def target_column(bound: BoundModel, output: Output) -> Column | None:
    """The sampled rows' target as a column that can colour curves, if it has a range of values."""
    target = target_of(bound, output)
    if target is None or target.ndim > 1:  # a survival model's is an event and a time
        return None
    name = _target_name(bound.table.target_names, output)
    table = as_table(pd.DataFrame({name: target[bound.sample]}), Settings(rows=None))
    if bound.scale.kind.is_class:
        table = table.as_nominal(name)
    try:
        feature = column_feature(table, name, None, Settings())
    except Unsweepable:
        return None
    return Column(feature.axis, feature.positions)


def _without_target(bound: BoundModel, note: str) -> BoundModel:
    response_type = bound.scale.kind
    outputs = {}
    for output, column in bound.outputs.items():
        # The subject must no longer name the target.
        subject = response_type.subject(output.label, "", bound.raw_predictions.shape[1])
        outputs[replace(output, subject=subject)] = column
    table = replace(bound.table.with_note(note), target=None)
    return replace(bound, table=table, outputs=outputs)


def _as_it_was_fitted(bound: BoundModel, transform: str) -> BoundModel:
    """For a model of, say, log(price): that transform of the target, unless it is that already."""
    assert bound.table.target is not None
    target = bound.scale.kind.numeric_target(bound.table.target)
    if target is None:
        return bound
    predicted = replace(bound.scale, name="response").apply(bound.raw_predictions)[:, 0]

    def typical_error(values: np.ndarray, guess: np.ndarray | float) -> float:
        errors = np.abs(values[bound.sample] - guess)[np.isfinite(target[bound.sample])]
        return float(np.median(np.nan_to_num(errors, nan=np.inf))) if len(errors) else np.inf

    if bound.model.objective.target_function is None:
        if typical_error(target, predicted) <= typical_error(target, np.nanmean(target)):
            return bound
        return _without_target(
            bound,
            f"The model predicts {transform}, so the target is left out; "
            "pass that as the target to get fit quality, verdicts and a quiz.",
        )
    with np.errstate(all="ignore"):
        transformed = np.asarray(bound.model.objective.target_function(target), dtype=float)
    if typical_error(target, predicted) <= typical_error(transformed, predicted):
        return bound
    transformed[~np.isfinite(transformed)] = np.nan
    table = replace(bound.table, target=transformed, target_names=(transform,))
    outputs = {replace(one, subject=transform): column for one, column in bound.outputs.items()}
    return replace(bound, table=table, outputs=outputs)


def _target_name(target_names: tuple[str, ...], output: Output) -> str:
    if not target_names:
        return "target"
    if len(target_names) == 1:
        return target_names[0] or "target"
    return output.subject or "target"


def observed_values(bound: BoundModel) -> np.ndarray:
    """(table rows, outputs) the target, with 1 or 0 for a class. Raises `CannotScore`."""
    _require_exposure_and_offset(bound)
    assert bound.table.target is not None
    outputs = bound.scale.apply(bound.raw_predictions[:1]).shape[1]
    observed = bound.scale.kind.observed(bound.table.target, bound.model, outputs)
    if observed is None:
        raise CannotScore(
            "The target does not give a value for each of the model's outputs; "
            "pass the target that it was fitted to."
        )
    return observed


def _require_exposure_and_offset(bound: BoundModel) -> None:
    """Without its exposure or offset, a good model would seem to fit badly."""
    if bound.scale.kind.is_class and bound.table.exposure is not None:
        raise CannotScore("A class has no rate; leave `exposure` out, or pass it as `weights`.")
    given = {"exposure": bound.table.exposure, "offset": bound.table.offset}
    # An offset can hold the logarithm of an exposure, so either can stand for the other.
    if sum(values is not None for values in given.values()) >= len(
        bound.model.objective.fitted_with
    ):
        return
    name = next(name for name in sorted(bound.model.objective.fitted_with) if given[name] is None)
    raise CannotScore(
        f"The model was fitted with an {name}, which its predictions leave out; "
        f"pass `{name}` (--{name})."
    )


def _with_offset(bound: BoundModel, predicted: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Responses, after the (rows, 1) offset is added to the margins that they come from."""
    response_type = bound.scale.kind
    margin = response_type.margin_scale(bound.scale.name)
    if margin == "response":
        return predicted + offset
    if margin == "log":
        return (predicted + response_type.shift) * np.exp(offset) - response_type.shift
    if bound.model.output.multi_label and not response_type.has_one_scale:
        return expit(logit(predicted) + offset)
    if predicted.shape[1] != 2 or response_type.has_one_scale:
        raise CannotScore("An offset needs a single log-odds to be added to; leave `offset` out.")
    return expit(logit(predicted) + offset * [-1, 1])


def _per_unit(target: Target, units: np.ndarray, weight_power: float) -> Target:
    weights = target.weights * units**weight_power
    return replace(target, values=target.values / units[:, None], weights=weights)


def _less_offset(target: Target, offset: np.ndarray, scale: Scale, loss: Loss | None) -> Target:
    margin = scale.kind.margin_scale(scale.name)
    if margin == "response":
        return replace(target, values=target.values - offset[:, None])
    if margin == "log" and isinstance(loss, SquaredLogError):
        values = (target.values + loss.shift) / np.exp(offset)[:, None] - loss.shift
        return replace(target, values=values)
    if margin == "log":
        power = loss.power if isinstance(loss, Deviance) else 1
        # With these weights, the rate has the same deviance as the total has with the offset.
        return _per_unit(target, np.exp(offset), weight_power=2 - power)
    if margin != scale.name:
        raise CannotScore(f"An offset cannot be allowed for on the {scale.name} scale.")
    return replace(target, offset=offset)
