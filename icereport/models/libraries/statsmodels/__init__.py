"""Fitted statsmodels results, from a formula or from columns."""

from icereport.models.base import Model
from icereport.models.libraries.library import Library
from icereport.models.libraries.statsmodels.results import StatsmodelsResults


class Statsmodels(Library):
    """statsmodels does not follow scikit-learn's conventions, so it has an adapter of its own."""

    def adapter(self) -> Model:
        return StatsmodelsResults(self.estimator)
