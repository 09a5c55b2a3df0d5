"""The user's `y`, as numbers for the null model and back as what a learner is fitted to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from icereport.analysis.lineup.families import (
    Amounts,
    Family,
    Labels,
    Numbers,
    class_codes,
    indicators,
)
from icereport.analysis.lineup.request import NoLineup
from icereport.engine.bound import BoundModel
from icereport.errors import UnknownNameError, listing
from icereport.results.output import Label, index_of_label


@dataclass(frozen=True, eq=False)
class Target:
    family: Family
    values: np.ndarray  # (pool rows, columns), with NaN where `y` is missing
    classes: tuple[Label, ...] = ()


def read_target(bound: BoundModel, refuses_negatives: bool) -> Target:
    y = bound.table.target
    assert y is not None
    if _holds_classes(bound, y):
        return _class_target(bound, y)
    values = _numbers(y, bound.raw_predictions.shape[1])
    has_negatives = bool((values < 0).any())
    if bound.scale.name != "log":
        return Target(
            Numbers(bound.settings.lineup_residuals, refuses_negatives and not has_negatives),
            values,
        )
    if has_negatives:
        raise NoLineup(
            "The curves are on the log scale and the target has negative values; use scale 'response'."
        )
    return Target(Amounts(), values)


def for_learner(y: np.ndarray, classes: tuple[Label, ...]) -> np.ndarray:
    if classes:
        return np.array(classes)[class_codes(y)]
    return y[:, 0].copy() if y.shape[1] == 1 else y.copy()


def _holds_classes(bound: BoundModel, y: np.ndarray) -> bool:
    if bound.scale.link not in ("value", "log"):
        return True
    # A plain function does not say that it is a classifier, but it may return probabilities all the same.
    if (
        y.ndim > 1
        or bound.scale.name != "response"
        or bound.raw_predictions.min() < 0
        or bound.raw_predictions.max() > 1
    ):
        return False
    return bound.raw_predictions.shape[1] > 1 or (
        bound.settings.fit is not None and set(y[~pd.isna(y)]) <= {0, 1}
    )


def _class_target(bound: BoundModel, y: np.ndarray) -> Target:
    if y.ndim > 1:
        raise NoLineup(
            "The target has several columns, and a classifier's lineup needs one label a row."
        )
    classes = bound.model.labels if len(bound.model.labels) > 1 else (0, 1)
    places, found = pd.factorize(y)
    codes = np.array([_code(label, classes) for label in found.tolist()] + [0])[places]
    return Target(
        Labels(), np.where(places[:, None] < 0, np.nan, indicators(codes, len(classes))), classes
    )


def _code(label: Any, classes: tuple[Label, ...]) -> int:
    try:
        return index_of_label(classes, label)
    except UnknownNameError:
        raise NoLineup(
            f"The target holds {label!r}, which is not among the model's classes ({listing(classes)}); "
            "give the labels that the model was fitted on."
        ) from None


def _numbers(y: np.ndarray, outputs: int) -> np.ndarray:
    try:
        values = np.where(pd.isna(y), np.nan, y).astype(float).reshape(len(y), -1)
    except (TypeError, ValueError):
        raise NoLineup(
            "The model predicts numbers and the target holds something else; give it as numbers."
        ) from None
    if values.shape[1] != outputs:
        raise NoLineup(
            f"The model has {outputs} output(s) and the target {values.shape[1]}; give a column for each."
        )
    return np.where(np.isfinite(values), values, np.nan)
