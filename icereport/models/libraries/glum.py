"""glum's generalised linear models, fitted on a frame, an array or a formula."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_requirement
from icereport.models.base import own_class_name
from icereport.models.declared import Objective
from icereport.models.estimators import Estimator
from icereport.models.libraries.formulas import formula_columns, formula_levels, target_transform
from icereport.models.linear import Coefficients, named_design
from icereport.results.learner import LearnerKind


class Glum(Estimator):
    """Its `n_features_in_` counts each level of a category, so it cannot match a frame."""

    @property
    def _design(self) -> Any:
        return getattr(self.final, "X_model_spec_", None)

    @property
    def _dtypes(self) -> dict[str, Any]:
        """Of the frame that it was fitted on, if there was one and no formula."""
        fitted = vars(self.final)
        return fitted.get("_feature_dtypes_") or fitted.get("feature_dtypes_") or {}

    def is_unfitted(self) -> bool:
        return not hasattr(self.final, "coef_")

    def fitted_columns(self) -> tuple[Any, int | None]:
        _, count = super().fitted_columns()
        if self._design is not None:
            return formula_columns(self._design, None), count
        # Of a polars frame it keeps no dtypes, but it names the column of each coefficient.
        names = list(self._dtypes or dict.fromkeys(getattr(self.final, "term_names_", ())))
        if all(re.fullmatch(r"_col_\d+", str(name)) for name in names):
            return None, count  # it made them up for an array
        return names, count

    def fitted_requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        if self._design is not None:
            levels = formula_levels(self._design)
            return {
                position: level_requirement(levels[name], refuses_unseen=True)
                for position, name in enumerate(formula_columns(self._design, None))
                if name in levels
            }
        found = dict.fromkeys(positions, NUMBER)
        for position, dtype in enumerate(self._dtypes.values()):
            if isinstance(dtype, pd.CategoricalDtype):
                found[position] = level_requirement(
                    dtype.categories, ordered=dtype.ordered, as_category=True
                )
        if not self._dtypes:
            names, _ = self.fitted_columns()
            for name, levels in getattr(self.final, "categorical_levels_", {}).items():
                found[names.index(name)] = level_requirement(levels, as_category=True)
        return found

    def fitted_objective(self) -> Objective:
        objective = super().fitted_objective()
        if not isinstance(self.final.formula, str) or "~" not in self.final.formula:
            return objective
        code, function = target_transform(self.final.formula.rpartition("~")[0].strip(), None)
        return replace(objective, target_transform=code, target_function=function)

    def learner_kind(self) -> LearnerKind | None:
        return "columns" if self._design is None else "formula"

    def coefficients(self) -> Coefficients | None:
        if not own_class_name(self.final, "glum"):
            return None
        linear = Coefficients(self.final.coef_[None], np.ravel(self.final.intercept_), self.link)
        names, _ = self.fitted_columns()
        if names is None:
            return linear
        design = named_design(self.final.feature_names_, names)
        return replace(linear, as_input=self._design_matrix, design=design)

    def _design_matrix(self, native: Any) -> np.ndarray:
        return np.asarray(self.final._convert_from_df(native).toarray(), dtype=float)

    def unfitted_copy(self) -> Any:
        copy = super().unfitted_copy()
        if isinstance(copy.formula, str):
            # A refit is given its target, so the formula must not name one.
            copy.set_params(formula=copy.formula.rpartition("~")[2])
        return copy

    def may_refuse_negatives(self) -> bool:
        return self.fitted_objective().loss in ("poisson", "gamma", "tweedie")
