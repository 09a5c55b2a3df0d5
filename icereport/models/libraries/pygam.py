"""pyGAM's additive models."""

from collections.abc import Collection

from icereport.data.levels import NUMBER, ColumnValues, Requirement
from icereport.models.libraries.library import Library


class PyGam(Library):
    """It takes an array of numbers, in which a factor's levels are codes."""

    def is_unfitted(self) -> bool:
        return not hasattr(self.estimator, "coef_")

    def column_count(self) -> int:
        return int(self.estimator.statistics_["m_features"])

    def requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        return dict.fromkeys(positions, NUMBER)
