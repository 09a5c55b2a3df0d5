"""Response types of a survival model: its risk, or the chance of an event by a given time."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from icereport.errors import DataError, SettingsError, listing
from icereport.models.base import Model
from icereport.models.response_types.base import ResponseType
from icereport.models.response_types.target import GivenTarget, Target
from icereport.results.output import Label

_NOT_APPLICABLE = "does not apply to a survival model, whose times may be censored."
_LEAST_HAZARD = float(np.finfo(float).eps)  # a survival probability cannot be nearer to 1


class TimeToEvent(ResponseType):
    """What all outputs of a survival model share. The target is an event and a time."""

    no_test_reason: ClassVar[str | None] = f"The test {_NOT_APPLICABLE}"

    def labels(
        self, model: Model, target_names: tuple[str, ...], raw_columns: int
    ) -> tuple[Label, ...]:
        return model.labels

    def check_target(self, target: np.ndarray, labels: tuple[Label, ...]) -> str | None:
        if _event_and_time(target) is None:
            return (
                "A survival model's target is two columns, an event (true or false) and a time. "
                "This one is not, so it is left out."
            )
        return None

    def target_of(self, target: np.ndarray, column: int, raw_columns: int) -> np.ndarray | None:
        """(rows, 2) each row's event, as 1 or 0, and its time."""
        return _event_and_time(target)

    def fit_measures(
        self,
        target: np.ndarray,
        predicted: np.ndarray,
        column: int,
        weights: np.ndarray,
        labels: tuple[Label, ...],
    ) -> dict[str, float]:
        event, time = target.T
        risk = self._risk(predicted[:, column])
        return {"concordance": concordance(risk, event == 1, time, weights)}

    def _risk(self, response: np.ndarray) -> np.ndarray:
        """Numbers that rise with the risk."""
        return response

    def read_target(self, given: GivenTarget) -> Target:
        raise DataError(f"A {given.purpose} {_NOT_APPLICABLE}")


class LogRisks(TimeToEvent):
    """The logarithm of the risk. For a Cox model that is the log of the hazard ratio."""

    def choose_scale(
        self, wanted: str, raw: np.ndarray, model_name: str
    ) -> tuple[ResponseType, str]:
        _require_scale(wanted, ("auto", "log", "response"))
        if wanted == "auto":
            return self, "log"
        return self, wanted

    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        if scale == "log":
            return raw
        with np.errstate(over="ignore"):
            return np.exp(raw)

    def other_scale(self, scale: str, outputs: int) -> str | None:
        if scale == "log":
            return "response"
        return "log"

    def subject(self, label: Label, target_name: str, raw_columns: int) -> str:
        return "risk"


class RiskScores(TimeToEvent):
    """A score that only ranks rows by their risk, as a survival SVM's does."""

    has_one_scale = True

    def choose_scale(
        self, wanted: str, raw: np.ndarray, model_name: str
    ) -> tuple[ResponseType, str]:
        _require_scale(wanted, ("auto", "response"))
        return self, "response"

    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        return raw

    def subject(self, label: Label, target_name: str, raw_columns: int) -> str:
        return "risk score"


@dataclass(frozen=True)
class Survival(TimeToEvent):
    """
    The probability S of surviving past each of some times.

    Its own scale is the complementary log-log, log(-log S), which rises with the risk. So that the
    page's two scales rise together, the response beside it is 1 - S, the chance of an event.
    """

    shows_survival: bool = False  # the user asked for the response, which is then S itself

    @property
    def raw_is_probability(self) -> bool:
        return True

    def choose_scale(
        self, wanted: str, raw: np.ndarray, model_name: str
    ) -> tuple[ResponseType, str]:
        if wanted == "response":
            return Survival(shows_survival=True), wanted
        if wanted != "cloglog":  # as a saved report has it
            _require_scale(wanted, ("auto", "response"))
        return self, "cloglog"

    def to_scale(self, raw: np.ndarray, scale: str, floor: float) -> np.ndarray:
        if scale == "cloglog":
            hazard = -np.log(np.maximum(raw, floor))
            return np.log(np.where(raw >= 1, max(floor, _LEAST_HAZARD), hazard))
        if self.shows_survival:
            return raw
        return 1 - raw

    def other_scale(self, scale: str, outputs: int) -> str | None:
        if self.shows_survival:
            return None
        return "response"

    def tail_probabilities(self, raw: np.ndarray) -> np.ndarray:
        return np.minimum(raw, 1 - raw)

    def caption(self, label: Label) -> str:
        return f"time {label}"

    def subject(self, label: Label, target_name: str, raw_columns: int) -> str:
        if self.shows_survival:
            return f"chance of surviving past time {label}"
        return f"chance of an event by time {label}"

    def _risk(self, response: np.ndarray) -> np.ndarray:
        if self.shows_survival:
            return -response
        return response


def _require_scale(wanted: str, allowed: tuple[str, ...]) -> None:
    if wanted not in allowed:
        raise SettingsError(
            f"This survival output has no {wanted} scale; choose from {listing(allowed)}."
        )


def _event_and_time(target: np.ndarray) -> np.ndarray | None:
    """(rows, 2) floats, from two columns in either order. None if they are not such a pair."""
    if target.ndim != 2 or target.shape[1] != 2:
        return None
    numbers = pd.DataFrame(target).apply(pd.to_numeric, errors="coerce")
    values = numbers.to_numpy(float, na_value=np.nan)
    known = values[~np.isnan(values).any(axis=1)]
    is_event = [np.isin(column, (0, 1)).all() for column in known.T]
    if not len(known) or not any(is_event):
        return None
    if is_event[0]:
        return values
    return values[:, ::-1]


def concordance(
    risk: np.ndarray, had_event: np.ndarray, time: np.ndarray, weights: np.ndarray
) -> float:
    """
    Of the pairs of rows in which one is known to fail first, the share where its risk is higher.

    Every array has the shape (n). Equal risks count as a half, and a pair's weight is the product
    of its rows' weights. NaN if no pair can be ordered.
    """
    # A row that is censored at the time of an event outlived it.
    _, stage = np.unique(np.column_stack([time, ~had_event]), axis=0, return_inverse=True)
    stage = stage.ravel()
    _, rank = np.unique(risk, return_inverse=True)
    later = _later_weight(np.zeros_like(rank), stage, weights)
    later_and_equal = _later_weight(rank, stage, weights)

    # A lower rank agrees with the row's own down to some bit, where it has 0 and the row has 1.
    later_and_lower = np.zeros(len(rank))
    for bit in range(int(rank.max()).bit_length()):
        has_bit = (rank >> bit) & 1
        later_and_lower += has_bit * _later_weight(
            rank >> (bit + 1), stage, weights * (1 - has_bit)
        )

    failing = weights * had_event
    pairs = failing @ later
    if not pairs:
        return np.nan
    return float(failing @ (later_and_lower + later_and_equal / 2) / pairs)


def _later_weight(group: np.ndarray, stage: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n) for each row, the total weight of the rows in its group that have a later stage."""
    stages = stage.max() + 1
    key = group * stages + stage
    order = np.argsort(key)
    running = np.append(0, np.cumsum(weights[order]))
    first_later = np.searchsorted(key[order], key, side="right")
    end_of_group = np.searchsorted(key[order], (group + 1) * stages, side="left")
    return running[end_of_group] - running[first_later]
