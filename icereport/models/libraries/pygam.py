"""pyGAM's additive models."""

from collections.abc import Collection
from copy import deepcopy
from typing import Any

from icereport.data.levels import NUMBER, ColumnValues, Requirement
from icereport.models.estimators import Estimator
from icereport.results.learner import LearnerKind


class PyGam(Estimator):
    """It takes an array of numbers, in which a factor's levels are codes."""

    def is_unfitted(self) -> bool:
        return not hasattr(self.final, "coef_")

    def learner_kind(self) -> LearnerKind | None:
        return "columns"

    def fitted_columns(self) -> tuple[Any, int | None]:
        return None, int(self.final.statistics_["m_features"])

    def fitted_requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        return dict.fromkeys(positions, NUMBER)

    def unfitted_copy(self) -> Any:
        # `clone` would empty its terms, which hold the penalties that a grid search chose too.
        copy = deepcopy(self.final)
        for fitted in ("coef_", "statistics_", "logs_"):
            vars(copy).pop(fitted, None)
        return copy
