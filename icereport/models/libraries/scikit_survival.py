"""scikit-survival's estimators, alone or at the end of a pipeline."""

from collections.abc import Collection
from typing import Any

import numpy as np

from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_requirement
from icereport.models.estimators import fails_fitted_check
from icereport.models.survival import RiskForm, SurvivalEstimator


class ScikitSurvival(SurvivalEstimator):
    """Its `predict` gives a log risk, a risk, a time or a rank, and does not say which."""

    def is_unfitted(self) -> bool:
        return fails_fitted_check(self.final)

    def fitted_requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        # Its OneHotEncoder finds the columns to encode by their dtype.
        levels = getattr(self.final, "categories_", {})
        found = {}
        for position, name in enumerate(getattr(self.final, "feature_names_in_", ())):
            found[position] = NUMBER
            if name in levels:
                found[position] = level_requirement(levels[name], as_category=True)
        return found

    def risk(self, native: Any) -> Any:
        return self.final.predict(native)

    def risk_form(self, native: Any) -> RiskForm:
        if not getattr(self.final, "_predict_risk_score", True):
            return "time"
        if not hasattr(self.final, "predict_cumulative_hazard_function"):
            return "score"
        predicted = self.final.predict(native)
        if (predicted < 0).any() or self._is_log_hazard_ratio(predicted, native):
            return "log_risk"
        return "risk"  # a forest's or a tree's expected number of events

    def _is_log_hazard_ratio(self, predicted: np.ndarray, native: Any) -> bool:
        if getattr(self.final, "low_memory", False):
            return False  # a forest that keeps no curves
        hazards = self.final.predict_cumulative_hazard_function(native, return_array=True)
        with np.errstate(all="ignore"):
            return bool(np.ptp(np.log(hazards[:, -1]) - predicted) < 1e-6)

    def survival(self, native: Any, times: tuple[float, ...]) -> Any:
        curves = self.final.predict_survival_function(native, return_array=True)
        last_steps = np.searchsorted(self.final.unique_times_, times, side="right") - 1
        return np.where(last_steps < 0, 1.0, curves[:, last_steps])

    def fitted_times(self) -> np.ndarray | None:
        return getattr(self.final, "unique_times_", None)
