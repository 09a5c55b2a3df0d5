"""interpret's explainable boosting machines, and its linear models and trees."""

import re
from collections.abc import Collection
from typing import Any

from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_requirement
from icereport.models.estimators import Estimator, fails_fitted_check
from icereport.results.learner import LearnerKind

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


class Interpret(Estimator):
    """One of its glassbox models. Only the boosting machines take levels."""

    def is_unfitted(self) -> bool:
        return fails_fitted_check(self.final)

    def learner_kind(self) -> LearnerKind | None:
        return "columns" if hasattr(self.final, "bins_") else None

    def fitted_columns(self) -> tuple[Any, int | None]:
        names, count = super().fitted_columns()
        if names is not None and all(re.fullmatch(r"feature_\d{4,}", name) for name in names):
            return None, count  # it made them up for an array
        return names, count

    def fitted_requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        if not hasattr(self.final, "bins_"):
            return {}
        found = {}
        for position, kind in enumerate(self.final.feature_types_in_):
            bins = self.final.bins_[position]
            if kind == "continuous":
                found[position] = NUMBER
            elif bins and not all(map(_PLAIN_NUMBER.fullmatch, bins[0])):
                found[position] = level_requirement(bins[0], ordered=kind == "ordinal")
            else:
                # It writes numbers and booleans as such text itself, so True must not be "True".
                found[position] = Requirement("level")
        return found
