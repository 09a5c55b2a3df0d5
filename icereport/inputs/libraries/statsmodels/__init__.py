"""Fitted statsmodels results, from a formula or from columns."""

from icereport.inputs.libraries.library import Library
from icereport.inputs.libraries.statsmodels.results import StatsmodelsResults
from icereport.inputs.models.base import Model


class Statsmodels(Library):
    """statsmodels does not follow scikit-learn's conventions, so it has an adapter of its own."""

    def adapter(self) -> Model:
        return StatsmodelsResults(self.estimator)
