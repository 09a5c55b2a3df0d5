"""How well the model fits the target, on the computed rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from icereport.engine.features import column_feature
from icereport.engine.grids import Unsweepable
from icereport.engine.study import Study
from icereport.errors import DataError, UnknownNameError, listing
from icereport.inputs.frames import as_table
from icereport.maths import moments
from icereport.results.axis import Column
from icereport.results.output import Label, Output, index_of_label
from icereport.settings import Settings


def with_checked_target(study: Study) -> Study:
    """A target that the model could not have been fitted to would give a plausible but wrong fit and lineup."""
    target, labels = study.table.target, study.model.labels
    if target is None or (target.ndim == 2 and study.model.is_classifier):
        return study
    given = pd.unique(target[~pd.isna(target)])
    if not study.model.is_classifier:
        if study.scale.link != "probability" and pd.to_numeric(pd.Series(given), errors="coerce").isna().any():
            raise DataError("The model predicts numbers but the target holds text; give its own target, or none.")
        return study
    if all(_class_index(labels, value) >= 0 for value in given[:1000]):
        return study
    mismatch = f"The target holds {listing(given.tolist(), 4)}, but the model's classes are {listing(labels, 4)}"
    if labels == tuple(range(len(given))):
        # The labels were coded before the fit, and nothing says how. The curves do not need them.
        note = f"{mismatch}, so it is left out; code it as it was for the fit to get fit quality and a quiz."
        outputs = {replace(output, subject=f"class {output.label}"): at for output, at in study.outputs.items()}
        table = replace(study.table.with_note(note), target=None)
        return replace(study, table=table, outputs=outputs)
    if all(_class_index(labels, value) < 0 for value in given[:1000]) or len(given) > 2 * len(labels):
        raise DataError(f"{mismatch}; give the labels that it was fitted on, or no target.")
    return study


def target_of(study: Study, output: Output) -> np.ndarray | None:
    """The pool's target for one output, or None if there is none that goes with it."""
    target = study.table.target
    if target is None or target.ndim == 1:
        return target if output.is_class or study.own.shape[1] == 1 else None
    return target[:, study.outputs[output]] if target.shape[1] == study.own.shape[1] else None


def numeric_target(study: Study, output: Output) -> np.ndarray | None:
    target = target_of(study, output)
    if target is None or output.is_class:
        return None
    values = pd.to_numeric(pd.Series(target), errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def target_column(study: Study, output: Output) -> Column | None:
    if (target := target_of(study, output)) is None:
        return None
    names = study.table.target_names
    name = (names[0] if len(names) == 1 else output.subject if names else "") or "target"
    table = as_table(pd.DataFrame({name: target[study.sample]}), Settings(rows=None))
    try:
        feature = column_feature(table.as_nominal(name) if output.is_class else table, name, None, Settings())
    except Unsweepable:
        return None
    return Column(feature.axis, feature.positions)


def fit_quality(study: Study, output: Output) -> dict[str, float]:
    if (target := target_of(study, output)) is None:
        return {}
    known = ~pd.isna(target[study.sample])
    weights = moments.normalised(study.weights, len(known))[known]
    if not weights.any():
        return {}
    predicted = replace(study.scale, name="response").apply(study.own)[known]
    weights, column = weights / weights.sum(), study.outputs[output]
    if (values := numeric_target(study, output)) is not None:
        measures = _regression(values[study.sample][known], predicted[:, column], weights)
    elif target.ndim == 1:
        labels = study.model.labels if study.model.is_classifier else tuple(range(predicted.shape[1]))
        codes, distinct = pd.factorize(target[study.sample][known])
        classes = np.array([_class_index(labels, value) for value in distinct])[codes]
        measures = _classification(classes, predicted, column, weights, study.scale.link in ("margin", "probability"))
    else:
        measures = {}
    return {name: float(value) for name, value in measures.items() if np.isfinite(value)}


def _regression(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    squared_error, variance = weights @ (actual - predicted) ** 2, float(moments.variance(actual, weights))
    return {"R²": 1 - squared_error / variance if variance else np.nan, "RMSE": np.sqrt(squared_error)}


def _classification(
    classes: np.ndarray, predicted: np.ndarray, column: int, weights: np.ndarray, are_probabilities: bool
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
