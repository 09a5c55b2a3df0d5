"""How well the model fits the target, on the computed rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from icereport.engine.bound import BoundModel
from icereport.engine.features import column_feature
from icereport.engine.grids import Unsweepable
from icereport.errors import DataError, UnknownNameError, listing
from icereport.inputs.frames import as_table
from icereport.maths import moments
from icereport.results.axis import Column
from icereport.results.output import Label, Output, index_of_label
from icereport.settings import Settings


def with_checked_target(bound: BoundModel) -> BoundModel:
    """A target that the model could not have been fitted to would give a plausible but wrong fit and lineup."""
    target, labels = bound.table.target, bound.model.labels
    if target is None or (target.ndim == 2 and bound.model.is_classifier):
        return bound
    given = pd.unique(target[~pd.isna(target)])
    if not bound.model.is_classifier:
        if (
            bound.scale.link != "probability"
            and pd.to_numeric(pd.Series(given), errors="coerce").isna().any()
        ):
            raise DataError(
                "The model predicts numbers but the target holds text; give its own target, or none."
            )
        return bound
    if all(_class_index(labels, value) >= 0 for value in given[:1000]):
        return bound
    mismatch = f"The target holds {listing(given.tolist(), 4)}, but the model's classes are {listing(labels, 4)}"
    if labels == tuple(range(len(given))):
        # The labels were coded before the fit, and nothing says how. The curves do not need them.
        note = f"{mismatch}, so it is left out; code it as it was for the fit to get fit quality and a quiz."
        outputs = {
            replace(output, subject=f"class {output.label}"): at
            for output, at in bound.outputs.items()
        }
        table = replace(bound.table.with_note(note), target=None)
        return replace(bound, table=table, outputs=outputs)
    if all(_class_index(labels, value) < 0 for value in given[:1000]) or len(given) > 2 * len(
        labels
    ):
        raise DataError(f"{mismatch}; give the labels that it was fitted on, or no target.")
    return bound


def target_of(bound: BoundModel, output: Output) -> np.ndarray | None:
    """The pool's target for one output, or None if there is none that goes with it."""
    target = bound.table.target
    if target is None or target.ndim == 1:
        return target if output.is_class or bound.raw_predictions.shape[1] == 1 else None
    return (
        target[:, bound.outputs[output]]
        if target.shape[1] == bound.raw_predictions.shape[1]
        else None
    )


def numeric_target(bound: BoundModel, output: Output) -> np.ndarray | None:
    target = target_of(bound, output)
    if target is None or output.is_class:
        return None
    values = pd.to_numeric(pd.Series(target), errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def target_column(bound: BoundModel, output: Output) -> Column | None:
    if (target := target_of(bound, output)) is None:
        return None
    names = bound.table.target_names
    name = (names[0] if len(names) == 1 else output.subject if names else "") or "target"
    table = as_table(pd.DataFrame({name: target[bound.sample]}), Settings(rows=None))
    try:
        feature = column_feature(
            table.as_nominal(name) if output.is_class else table, name, None, Settings()
        )
    except Unsweepable:
        return None
    return Column(feature.axis, feature.positions)


def fit_quality(bound: BoundModel, output: Output) -> dict[str, float]:
    if (target := target_of(bound, output)) is None:
        return {}
    known = ~pd.isna(target[bound.sample])
    weights = moments.normalised(bound.weights, len(known))[known]
    if not weights.any():
        return {}
    predicted = replace(bound.scale, name="response").apply(bound.raw_predictions)[known]
    weights, column = weights / weights.sum(), bound.outputs[output]
    if (values := numeric_target(bound, output)) is not None:
        measures = _regression(values[bound.sample][known], predicted[:, column], weights)
    elif target.ndim == 1:
        labels = (
            bound.model.labels if bound.model.is_classifier else tuple(range(predicted.shape[1]))
        )
        codes, distinct = pd.factorize(target[bound.sample][known])
        classes = np.array([_class_index(labels, value) for value in distinct])[codes]
        measures = _classification(
            classes, predicted, column, weights, bound.scale.link in ("margin", "probability")
        )
    else:
        measures = {}
    return {name: float(value) for name, value in measures.items() if np.isfinite(value)}


def _regression(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    squared_error, variance = (
        weights @ (actual - predicted) ** 2,
        float(moments.variance(actual, weights)),
    )
    return {
        "R²": 1 - squared_error / variance if variance else np.nan,
        "RMSE": np.sqrt(squared_error),
    }


def _classification(
    classes: np.ndarray,
    predicted: np.ndarray,
    column: int,
    weights: np.ndarray,
    are_probabilities: bool,
) -> dict[str, float]:
    if (classes < 0).all():
        return {}
    measures = {"accuracy": weights @ (predicted.argmax(axis=1) == classes)}
    is_member = classes == column
    if weights[is_member].any() and weights[~is_member].any():
        from sklearn.metrics import roc_auc_score

        measures["AUC"] = roc_auc_score(is_member, predicted[:, column], sample_weight=weights)
    if are_probabilities:
        measures["Brier score"] = weights @ (predicted[:, column] - is_member) ** 2
    return measures


def _class_index(labels: tuple[Label, ...], value: object) -> int:
    try:
        return index_of_label(labels, value)
    except UnknownNameError:
        return -1
