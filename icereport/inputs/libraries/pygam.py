"""pyGAM's additive models."""

from collections.abc import Collection

from icereport.inputs.libraries.library import Library
from icereport.inputs.requirements import NUMBER, ColumnValues, Requirement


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
