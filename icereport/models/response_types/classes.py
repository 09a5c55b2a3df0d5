"""Responses that are classes: probabilities, margins, scores, labels and yes-or-no questions."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, log_softmax, ndtri, softmax

from icereport.errors import DataError, SettingsError, UnknownNameError, from_rows, listing
from icereport.models.base import Model
from icereport.models.response_types.base import ResponseType
from icereport.models.response_types.families import family_of_classes, indicators
from icereport.models.response_types.losses import LogLoss, Loss
from icereport.models.response_types.target import GivenTarget, Target
from icereport.results.output import Label, index_of_label

PROBABILITY_SCALES = ("logodds", "centered_logodds", "probit")
_MOST_VALUES_CHECKED = 1000  # distinct values of a target that are looked up among the classes
_NO_CLASS = -1


class Classes(ResponseType):
    """What all classifiers share. One raw column stands for the second of two classes."""

    is_class = True
    no_test_reason: ClassVar[str | None] = None

    def choose_scale(
        self, wanted: str, raw: np.ndarray, model_name: str
    ) -> tuple[ResponseType, str]:
        if wanted in ("auto", "logodds"):
            return self, self._logodds_scale(raw.shape[-1])
        return self, wanted

    def other_scale(self, scale: str, outputs: int) -> str | None:
        if self.has_one_scale:
            return None
        if scale == "response":
            return self._logodds_scale(outputs)
        return "response"

    def _logodds_scale(self, columns: int) -> str:
        if columns > 2:
            return "centered_logodds"
        return "logodds"

    def labels(
        self, model: Model, target_names: tuple[str, ...], raw_columns: int
    ) -> tuple[Label, ...]:
        return model.labels

    def default_columns(self, outputs: int) -> list[int]:
        if outputs == 2:
            return [1]  # the first class's curves mirror the second's
        return list(range(outputs))

    def subject(self, label: Label, target_name: str, raw_columns: int) -> str:
        if target_name:
            return f"{target_name} = {label}"
        if isinstance(label, str):
            return label
        return f"class {label}"

    def check_target(self, target: np.ndarray, labels: tuple[Label, ...]) -> str | None:
        if target.ndim == 2:
            return None
        distinct = pd.unique(target[~pd.isna(target)])
        is_a_class = _class_indices(labels, distinct[:_MOST_VALUES_CHECKED]) != _NO_CLASS
        if is_a_class.all():
            return None
        held = from_rows(f"holds {listing(distinct.tolist(), 4)},", otherwise="holds other values,")
        mismatch = f"The target {held} but the model's classes are {listing(labels, 4)}"
        if labels == tuple(range(len(distinct))):
            # The labels were coded before the fit, and nothing says how. Curves do not need them.
            return (
                f"{mismatch}, so it is left out; "
                "code it as it was for the fit to get fit quality and a quiz."
            )
        if not is_a_class.any() or len(distinct) > 2 * len(labels):
            raise DataError(f"{mismatch}; give the labels that it was fitted on, or no target.")
        return None

    def target_of(self, target: np.ndarray, column: int, raw_columns: int) -> np.ndarray | None:
        if target.ndim == 1:
            return target
        return super().target_of(target, column, raw_columns)

    def observed(self, target: np.ndarray, model: Model, outputs: int) -> np.ndarray | None:
        if target.ndim > 1:
            return None
        labels = model.labels
        if len(labels) != outputs:
            labels = tuple(range(outputs))  # a function that gives one probability names no classes
        codes, distinct = pd.factorize(target)
        # A missing value has the code -1, so it picks the last entry.
        classes = np.append(_class_indices(labels, distinct.tolist()), _NO_CLASS)[codes]
        observed = np.eye(outputs)[classes]
        observed[classes == _NO_CLASS] = np.nan
        return observed

    def loss(self, model: Model) -> Loss | None:
        if self.has_one_scale:  # then it gives no probabilities
            return None
        return LogLoss(are_rivals=not model.output.multi_label)

    def margin_scale(self, scale: str) -> str:
        return "logodds"

    def fit_measures(
        self,
        target: np.ndarray,
        predicted: np.ndarray,
        column: int,
        weights: np.ndarray,
        labels: tuple[Label, ...],
    ) -> dict[str, float]:
        actual = class_of_rows(target, labels)
        if (actual == _NO_CLASS).all():
            return {}
        decided = predicted.argmax(axis=1)
        if self.cut_off is not None:
            decided = predicted[:, 1] >= self.cut_off
        accuracy = weights @ (decided == actual)
        of_class = self._class_measures(actual == column, predicted[:, column], weights)
        return {"accuracy": accuracy, **of_class}

    def _class_measures(
        self, is_member: np.ndarray, predicted: np.ndarray, weights: np.ndarray
    ) -> dict[str, float]:
        measures = {}
        if weights[is_member].any() and weights[~is_member].any():
            from sklearn.metrics import roc_auc_score

            measures["AUC"] = roc_auc_score(is_member, predicted, sample_weight=weights)
        if not self.has_one_scale:  # then `predicted` holds probabilities
            measures["Brier score"] = weights @ (predicted - is_member) ** 2
        return measures

    def read_target(self, given: GivenTarget) -> Target:
        if given.y.ndim > 1:
            raise DataError(
                f"The target has several columns, and a classifier's {given.purpose} "
                "needs one label a row."
            )
        classes = given.labels
        if len(classes) < 2:
            classes = (0, 1)  # a function that gives one probability names no classes
        codes, distinct = pd.factorize(given.y)
        indices = _class_indices(classes, distinct.tolist())
        if (indices == _NO_CLASS).any():
            unknown = distinct.tolist()[indices.argmin()]
            held = from_rows(f"holds {unknown!r},", otherwise="holds a value,")
            raise DataError(
                f"The target {held} which is not among the model's classes "
                f"({listing(classes)}); give the labels that the model was fitted on."
            )
        is_known = codes >= 0
        known = indicators(indices[codes[is_known]], len(classes))
        values = np.full((len(codes), known.shape[1]), np.nan)
        values[is_known] = known
        return Target.of(family_of_classes(len(classes)), values, classes)


class Probabilities(Classes):
    """A probability for each class."""

    @property
    def raw_is_probability(self) -> bool:
        return True

    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        if raw.shape[-1] == 1:
            raw = np.concatenate([1 - raw, raw], axis=-1)
        return _from_probabilities(raw, scale, floor)


class FunctionProbabilities(Probabilities):
    """Probabilities from a model that does not say it is a classifier, and so names no classes."""

    def labels(
        self, model: Model, target_names: tuple[str, ...], raw_columns: int
    ) -> tuple[Label, ...]:
        if raw_columns == 1:
            return (0, 1)
        return ResponseType.labels(self, model, target_names, raw_columns)

    def subject(self, label: Label, target_name: str, raw_columns: int) -> str:
        if raw_columns == 1:
            return target_name
        return super().subject(label, target_name, raw_columns)

    def check_target(self, target: np.ndarray, labels: tuple[Label, ...]) -> str | None:
        numbers = pd.to_numeric(pd.Series(target.ravel()), errors="coerce")
        if target.ndim == 1 and ((numbers > 0) & (numbers < 1)).any():
            return (
                "The target holds proportions and not classes, so it is left out; "
                "use scale 'response' to get fit quality and a quiz."
            )
        return None

    def fit_measures(
        self,
        target: np.ndarray,
        predicted: np.ndarray,
        column: int,
        weights: np.ndarray,
        labels: tuple[Label, ...],
    ) -> dict[str, float]:
        positions = tuple(range(predicted.shape[1]))
        return super().fit_measures(target, predicted, column, weights, positions)


class Margins(Classes):
    """The log-odds of the second of two classes, or a softmax score for each class."""

    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        if raw.shape[-1] == 1:
            raw = np.concatenate([-raw, raw], axis=-1) / 2
        return _from_margins(raw, scale)


class DecisionScores(Classes):
    """A decision function that has no probability, such as a support vector machine's."""

    has_one_scale = True

    def choose_scale(
        self, wanted: str, raw: np.ndarray, model_name: str
    ) -> tuple[ResponseType, str]:
        _require_default_scale(wanted, model_name)
        return self, "margin"

    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        if raw.shape[-1] == 1:
            return np.concatenate([-raw, raw], axis=-1)
        return raw

    def scale_for_refit(
        self, scale: str, refit: ResponseType, raw_columns: int
    ) -> tuple[ResponseType, str]:
        if refit == self:
            return self, scale
        # Log-odds are the nearest thing to a decision score that another classifier has.
        return refit.fitted_to_classes(), self._logodds_scale(raw_columns)


class LabelsOnly(Classes):
    """1 for the predicted class and 0 for the others."""

    has_one_scale = True
    no_test_reason = (
        "The model gives only labels; explain one that gives probabilities or scores instead."
    )

    def choose_scale(
        self, wanted: str, raw: np.ndarray, model_name: str
    ) -> tuple[ResponseType, str]:
        _require_default_scale(wanted, model_name)
        return self, "response"

    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        return raw


@dataclass(frozen=True)
class Questions(Classes):
    """Separate yes-or-no questions, a column each: a multi-label or multi-target classifier."""

    each: ResponseType = field(default_factory=Probabilities)  # what one column is, taken alone

    @property
    def raw_is_probability(self) -> bool:
        return self.each.raw_is_probability

    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        no_and_yes = self.each.to_scale(raw[..., np.newaxis], scale, floor)
        return no_and_yes[..., -1]

    def _logodds_scale(self, columns: int) -> str:
        return "logodds"

    def tail_probabilities(self, raw: np.ndarray) -> np.ndarray:
        return np.minimum(raw, 1 - raw)

    def labels(
        self, model: Model, target_names: tuple[str, ...], raw_columns: int
    ) -> tuple[Label, ...]:
        questions = model.output.questions or [
            (target, None) for target in range(len(model.labels))
        ]
        last_target, _ = questions[-1]
        if len(target_names) != last_target + 1:
            return model.labels
        labels = []
        for target, label in questions:
            if label is None:
                labels.append(target_names[target])
            else:
                labels.append(f"{target_names[target]} = {label}")
        return tuple(labels)

    def default_columns(self, outputs: int) -> list[int]:
        return list(range(outputs))

    def subject(self, label: Label, target_name: str, raw_columns: int) -> str:
        if isinstance(label, str):
            return label  # it already names its target
        return f"output {label}"

    def observed(self, target: np.ndarray, model: Model, outputs: int) -> np.ndarray | None:
        questions = model.output.questions or [(column, None) for column in range(outputs)]
        last_target, _ = questions[-1]
        if target.ndim != 2 or target.shape[1] != last_target + 1:
            return None
        answers = []
        for column, label in questions:
            values = pd.Series(target[:, column])
            if label is None:
                is_yes = pd.to_numeric(values, errors="coerce") == 1
            else:
                is_yes = values == label
            answers.append(np.where(values.isna(), np.nan, is_yes))
        return np.column_stack(answers)

    def fit_measures(
        self,
        target: np.ndarray,
        predicted: np.ndarray,
        column: int,
        weights: np.ndarray,
        labels: tuple[Label, ...],
    ) -> dict[str, float]:
        is_yes = target == 1
        accuracy = weights @ ((predicted[:, column] > 0.5) == is_yes)
        return {"accuracy": accuracy, **self._class_measures(is_yes, predicted[:, column], weights)}

    def scale_for_refit(
        self, scale: str, refit: ResponseType, raw_columns: int
    ) -> tuple[ResponseType, str]:
        each, scale = super().scale_for_refit(scale, refit, raw_columns)
        return Questions(each=each), scale


def _require_default_scale(wanted: str, model_name: str) -> None:
    if wanted not in ("auto", "response"):
        raise SettingsError(f"The {model_name} gives no probabilities, so leave `scale` as 'auto'.")


def class_of_rows(target: np.ndarray, labels: tuple[Label, ...]) -> np.ndarray:
    """(rows) the place of each row's class among the labels. No value may be missing."""
    codes, distinct = pd.factorize(target)
    return _class_indices(labels, distinct)[codes]


def _class_indices(labels: tuple[Label, ...], values: Any) -> np.ndarray:
    """Each value's place among the labels, or `_NO_CLASS`."""
    indices = []
    for value in values:
        try:
            indices.append(index_of_label(labels, value))
        except UnknownNameError:
            indices.append(_NO_CLASS)
    return np.array(indices, dtype=int)


def _from_margins(margins: np.ndarray, scale: str) -> np.ndarray:
    """(..., classes) values on `scale`, from scores whose softmax is the probabilities."""
    if scale == "logodds":
        return margins - margins[..., ::-1]
    if scale == "centered_logodds":
        return margins - margins.mean(axis=-1, keepdims=True)
    if scale == "log":
        return log_softmax(margins, axis=-1)
    if margins.shape[-1] == 2:
        probabilities = expit(margins - margins[..., ::-1])
    else:
        probabilities = softmax(margins, axis=-1)
    if scale == "response":
        return probabilities
    return _probit(np.maximum(probabilities, 1e-300))


def _from_probabilities(probabilities: np.ndarray, scale: str, floor: float) -> np.ndarray:
    """
    (..., classes) values on `scale`.

    The log-odds of 0 and 1 are infinite, so those are clipped to `floor` and 1 - `floor`. A value
    outside [0, 1] is no probability, and becomes NaN.
    """
    if scale == "response":
        return probabilities
    with np.errstate(invalid="ignore"):
        valid = np.where(np.abs(probabilities - 0.5) <= 0.5 + 1e-6, probabilities, np.nan)
        clipped = np.where(valid >= 1, 1 - floor, np.maximum(valid, floor))
    if scale == "probit":
        return _probit(clipped)
    if scale == "log":
        return np.log(clipped)
    return _from_margins(np.log(clipped), scale)


def _probit(probabilities: np.ndarray) -> np.ndarray:
    if probabilities.shape[-1] == 2:
        # The smaller of the two probabilities has more significant digits.
        smaller = ndtri(probabilities.min(axis=-1, keepdims=True))
        return np.where(probabilities > 0.5, -smaller, smaller)
    return ndtri(np.minimum(probabilities, 1 - 1e-16))
