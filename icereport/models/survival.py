"""The base of the adapters for survival models."""

from typing import Any, Literal

import numpy as np

from icereport.errors import ModelError, SettingsError
from icereport.models.answers import as_matrix, log_of, row_count
from icereport.models.base import Model
from icereport.models.detection import Detected
from icereport.models.estimators import Estimator
from icereport.models.probes import Tolerance, agree

# What a survival model's one number for a row is.
RiskForm = Literal["log_risk", "risk", "time", "score"]

_CELLS_AT_ONCE = 2_000_000  # rows x times: a library may work out every time of its fit
_LEAST_RISK = 1e-3  # of the average risk, in place of a risk of zero, which has no logarithm


class SurvivalEstimator(Estimator):
    """Explains the log of a survival model's risk or, given `times`, its survival at each."""

    times: tuple[float, ...] = ()
    least_risk = 0.0
    # (times) the cumulative hazard at a log risk of zero, if every row's is a multiple of it.
    baseline: np.ndarray | None = None
    _form: RiskForm = "log_risk"

    # What a library says of `final`. Here `native` has been through any pipeline's steps.

    def risk(self, native: Any) -> Any:
        """One number for each row, of the form that `risk_form` names."""
        raise NotImplementedError

    def risk_form(self, native: Any) -> RiskForm:
        """What `risk` gives. It may try these rows to find out."""
        raise NotImplementedError

    def risk_notes(self) -> list[str]:
        """What the reader should know if the risk is explained, and not survival at `times`."""
        return []

    def survival(self, native: Any, times: tuple[float, ...]) -> Any:
        """(rows, times) the probability of surviving past each time."""
        raise NotImplementedError

    def fitted_times(self) -> np.ndarray | None:
        """The times at which its survival curves can step. None if they are smooth, or absent."""
        return None

    # The whole model

    def choose_method(self, method: str | None, times: tuple[float, ...]) -> None:
        if method is not None and times:
            raise SettingsError("`predict` and `times` both say what to explain; give only one.")
        super().choose_method(method, ())
        self.times = times

    def call(self, native: Any) -> Any:
        if self.method is not None:
            return self.ask(self.method, native)
        native = self.through_steps(native)
        if self.baseline is not None:
            return np.exp(-np.exp(self._risk(native)) * self.baseline)
        if self.times:
            return self._survival(native)
        risk = self._risk(native)
        if self._form == "risk":
            return log_of(np.where(risk == 0, self.least_risk, risk))
        if self._form == "time":
            return -log_of(risk)
        return risk

    def detect_output(self, native: Any) -> None:
        self.output = Detected()
        self.baseline = None
        if self.method is not None:
            self.output = Detected("bare_score")
        elif self.times:
            self._detect_survival(self.through_steps(native))
        else:
            self._detect_risk(self.through_steps(native))
        Model.detect_output(self, native)

    def needs_more_rows(self, has_target: bool, has_offset: bool) -> bool:
        return False

    def _detect_risk(self, native: Any) -> None:
        self._form = self.risk_form(native)
        risk = self._risk(native)
        self.output = Detected("log_risk")
        if self._form == "score":
            self.output = Detected("risk_score")
        elif self._form == "risk":
            self.least_risk = _LEAST_RISK * float(risk.mean())
            if (risk == 0).any():
                self.add_note(
                    "Some risks are zero, which has no logarithm, so they count as a thousandth of "
                    "the average."
                )
        elif self._form == "time":
            if not np.isfinite(risk).all():
                raise ModelError(
                    f"The {self.name} gives no risk, and no finite survival time for some rows; "
                    "give `times` to explain survival at."
                )
            self.add_note("The model predicts a survival time, so its risk is one over that time.")
        for note in self.risk_notes():
            self.add_note(note)

    def _detect_survival(self, native: Any) -> None:
        self._require_times_within_fit()
        survival = self._survival(native)
        for time, column in zip(self.times, survival.T, strict=True):
            if (column >= 1).all():
                raise SettingsError(
                    f"The model expects no event by time {time:g}; give later `times`."
                )
        self.output = Detected("survival", labels=tuple(map(_as_label, self.times)))
        if self.risk_form(native) == "log_risk":
            self.baseline = _baseline(survival, self._risk(native))

    def _require_times_within_fit(self) -> None:
        if not hasattr(self.final, "predict_survival_function"):
            raise SettingsError(f"The {self.name} gives no survival curves; leave `times` out.")
        fitted = self.fitted_times()
        if fitted is not None and max(self.times) > fitted.max():
            raise SettingsError(
                f"`times` holds {max(self.times):g}, but the model knows survival only up to time "
                f"{fitted.max():g}; give earlier times, in the units of its fit."
            )

    def _risk(self, native: Any) -> np.ndarray:
        return as_matrix(self.risk(native), native)

    def _survival(self, native: Any) -> np.ndarray:
        fitted = self.fitted_times()
        rows_at_once = row_count(native)
        if fitted is not None:
            rows_at_once = max(1, _CELLS_AT_ONCE // len(fitted))
        parts = []
        for start in range(0, row_count(native), rows_at_once):
            rows = native[start : start + rows_at_once]
            if hasattr(rows, "reset_index"):
                rows = rows.reset_index(drop=True)
            parts.append(as_matrix(self.survival(rows, self.times), rows))
        return np.concatenate(parts)


def _baseline(survival: np.ndarray, log_risk: np.ndarray) -> np.ndarray | None:
    """
    The baseline that gives this (rows, times) survival from the (rows, 1) log risks, if one does.

    With it, survival costs no more than the risk, where a library would build a curve for each row.
    """
    with np.errstate(all="ignore"):
        baseline = np.median(-np.log(survival) / np.exp(log_risk), axis=0)
        implied = np.exp(-np.exp(log_risk) * baseline)
    if agree(implied, survival, Tolerance(of_value=1e-10)):
        return baseline
    return None


def _as_label(time: float) -> int | float:
    if float(time).is_integer():
        return int(time)
    return time
