"""Reads the target for refits, and says when there is nothing in it to refit to."""

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.errors import DataError
from icereport.models.response_types.families import class_codes
from icereport.models.response_types.target import GivenTarget, Target


class CannotRefit(Exception):
    """The refits that an analysis needs cannot be made. The message is why, as a sentence."""


def read_target(bound: BoundModel, purpose: str) -> Target:
    """The table's target, which must be there. `purpose` is a noun for what needs the refits."""
    assert bound.table.target is not None
    given = GivenTarget(
        y=bound.table.target,
        labels=bound.model.labels,
        raw=bound.raw_predictions,
        scale=bound.scale.name,
        has_fit_function=bound.settings.fit is not None,
        purpose=purpose,
    )
    try:
        return bound.scale.kind.read_target(given)
    except DataError as error:
        raise CannotRefit(str(error)) from None


def require_variety(target: Target, rows: np.ndarray, purpose: str) -> None:
    """Raise `CannotRefit` unless the target varies enough in these rows to be fitted in folds."""
    y = target.values[rows]
    if not np.ptp(y, axis=0).any():
        noun = "class" if target.classes else "value"
        raise CannotRefit(
            f"The target has only one {noun} in these rows, so there is nothing to refit."
        )
    if target.classes:
        counts = np.bincount(class_codes(y), minlength=len(target.classes))
        if counts.min() < 2:
            rarest = target.classes[counts.argmin()]
            raise CannotRefit(
                f"A {purpose} needs two rows of every class, and {rarest!r} has {counts.min()}."
            )
    if target.family.is_nonnegative and not y.any(axis=0).all():
        raise CannotRefit(
            "A column of the target is zero in all of these rows, so there is nothing to refit."
        )
