"""The regression models of lifelines."""

from collections.abc import Collection
from typing import Any

import numpy as np

from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_requirement
from icereport.errors import ModelError
from icereport.models.libraries.formulas import formula_columns, formula_levels
from icereport.models.survival import RiskForm, SurvivalEstimator

_SHOWN_PARAMETERS = ("formula", "penalizer", "l1_ratio", "strata", "baseline_estimation_method")


class Lifelines(SurvivalEstimator):
    """A fitter such as CoxPHFitter or WeibullAFTFitter. It reads a pandas frame by name."""

    @property
    def _designs(self) -> list[Any]:
        """For each parameter of its distribution, a formula's design or a list of columns."""
        return list(self.final.regressors.mappings.values())

    @property
    def _strata(self) -> list[str]:
        strata = getattr(self.final, "strata", None)
        if isinstance(strata, str):
            return [strata]
        return list(strata or ())

    def is_unfitted(self) -> bool:
        if not _is_a(self.final, "RegressionFitter"):
            raise ModelError(
                f"A {self.name} reads no features; give a regression model, such as CoxPHFitter."
            )
        return not hasattr(self.final, "regressors")

    def hyperparameters(self) -> dict[str, Any]:
        return {name: getattr(self.final, name, None) for name in _SHOWN_PARAMETERS}

    def fitted_columns(self) -> tuple[Any, int | None]:
        names = []
        for design in self._designs:
            if isinstance(design, list):
                names += [name for name in design if name != "Intercept"]
            else:
                names += formula_columns(design, getattr(self.final, "_central_values", None))
        return list(dict.fromkeys([*names, *self._strata])), None

    def fitted_requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        by_name = dict.fromkeys(self._strata, Requirement("level"))
        for design in self._designs:
            if isinstance(design, list):
                by_name |= dict.fromkeys(design, NUMBER)
                continue
            for name, levels in formula_levels(design).items():
                by_name[name] = level_requirement(levels)
        names, _ = self.fitted_columns()
        return {position: by_name[name] for position, name in enumerate(names) if name in by_name}

    def risk_form(self, native: Any) -> RiskForm:
        if _is_a(self.final, "CoxPHFitter") or _is_a(self.final, "CoxTimeVaryingFitter"):
            return "log_risk"
        return "time"

    def risk(self, native: Any) -> Any:
        if self.risk_form(native) == "time":
            return self.final.predict_median(native)
        if hasattr(self.final, "predict_log_partial_hazard"):
            return self.final.predict_log_partial_hazard(native)
        # A Cox model with a parametric baseline has no such method. As in the other, the hazard is
        # relative to that of the central row.
        central = self.final._central_values.head(1)
        return self._linear_predictor(native) - self._linear_predictor(central)

    def _linear_predictor(self, rows: Any) -> np.ndarray:
        design = self.final.regressors.transform_df(rows)["beta_"]
        return design.to_numpy(float) @ self.final.params_["beta_"][design.columns].to_numpy()

    def risk_notes(self) -> list[str]:
        return [
            f"The risk compares rows within a stratum, so it leaves out the effect of {name!r}; "
            "give `times` to see that."
            for name in self._strata
        ]

    def survival(self, native: Any, times: tuple[float, ...]) -> Any:
        curves = self.final.predict_survival_function(native, times=sorted(times))
        # Aalen's model answers at the times of its fit, whatever it is asked.
        return curves.sort_index().reindex(list(times), method="ffill", fill_value=1.0).T

    def fitted_times(self) -> np.ndarray | None:
        is_cox = getattr(self.final, "baseline_estimation_method", None) == "breslow"
        if is_cox or hasattr(self.final, "cumulative_hazards_"):
            return np.unique(self.final.durations)
        return None


def _is_a(fitter: Any, class_name: str) -> bool:
    return any(kind.__name__ == class_name for kind in type(fitter).__mro__)
