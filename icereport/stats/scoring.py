"""Sets the model's predictions beside the target, allowing for an exposure and an offset."""

import numpy as np
from scipy.special import expit, logit

from icereport.curves.bound import BoundModel


class CannotScore(Exception):
    """The predictions cannot be set against the target. The message is why, as a sentence."""


def observed_target(bound: BoundModel) -> np.ndarray:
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


def predicted_target(bound: BoundModel) -> np.ndarray:
    """
    (table rows, outputs) what the model expects the target to be, with its offset and exposure.

    A row that the model cannot predict has NaN. Raises `CannotScore`.
    """
    _require_exposure_and_offset(bound)
    predicted = bound.all_responses.astype(float)
    if bound.table.offset is not None:
        predicted = _with_offset(bound, predicted, bound.table.offset[:, None])
    if bound.table.exposure is not None:
        predicted = predicted * bound.table.exposure[:, None]
    return predicted


def _require_exposure_and_offset(bound: BoundModel) -> None:
    """Without its exposure or offset, a good model would seem to fit badly."""
    if bound.scale.kind.is_class and bound.table.exposure is not None:
        raise CannotScore("A class has no rate; leave `exposure` out, or pass it as `weights`.")
    given = {"exposure": bound.table.exposure, "offset": bound.table.offset}
    # An offset can hold the logarithm of an exposure, so either can stand for the other.
    if sum(values is not None for values in given.values()) >= len(bound.model.fitted_with):
        return
    name = next(name for name in sorted(bound.model.fitted_with) if given[name] is None)
    raise CannotScore(
        f"The model was fitted with an {name}, which its predictions leave out; "
        f"pass `{name}` (--{name})."
    )


def _with_offset(bound: BoundModel, predicted: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Responses, after the (rows, 1) offset is added to the margins that they come from."""
    kind = bound.scale.kind
    margin = kind.margin_scale(bound.scale.name)
    if margin == "response":
        return predicted + offset
    if margin == "log":
        return (predicted + kind.shift) * np.exp(offset) - kind.shift
    if bound.model.multi_label and not kind.has_one_scale:
        return expit(logit(predicted) + offset)
    if predicted.shape[1] != 2 or kind.has_one_scale:
        raise CannotScore("An offset needs a single log-odds to be added to; leave `offset` out.")
    return expit(logit(predicted) + offset * [-1, 1])
