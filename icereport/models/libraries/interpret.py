"""interpret's explainable boosting machines, and its linear models and trees."""

import re
from collections.abc import Collection
from typing import Any

from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_requirement
from icereport.models.libraries.library import Library, fails_fitted_check

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


class Interpret(Library):
    """One of its glassbox models. Only the boosting machines take levels."""

    def is_unfitted(self) -> bool:
        return fails_fitted_check(self.estimator)

    def column_names(self) -> Any:
        names = super().column_names()
        if names is not None and all(re.fullmatch(r"feature_\d{4,}", name) for name in names):
            return None  # it made them up for an array
        return names

    def requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        if not hasattr(self.estimator, "bins_"):
            return {}
        found = {}
        for position, kind in enumerate(self.estimator.feature_types_in_):
            bins = self.estimator.bins_[position]
            if kind == "continuous":
                found[position] = NUMBER
            elif bins and not all(map(_PLAIN_NUMBER.fullmatch, bins[0])):
                found[position] = level_requirement(bins[0], ordered=kind == "ordinal")
            else:
                # It writes numbers and booleans as such text itself, so True must not be "True".
                found[position] = Requirement("level")
        return found
