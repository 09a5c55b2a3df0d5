"""One reader for each library of tree models. None of them imports its library: the model brings it."""

from typing import Any

from icereport.errors import one_line
from icereport.inputs.libraries.pipelines import class_in
from icereport.inputs.libraries.readers import histogram, lightgbm, scikit, xgboost
from icereport.inputs.tree_form import Ensemble, Unreadable

_READERS = (
    ("sklearn", scikit.FORESTS, scikit.read_forest),
    ("sklearn", scikit.BOOSTERS, scikit.read_boosting),
    ("sklearn", histogram.MODELS, histogram.read),
    ("lightgbm", lightgbm.MODELS, lightgbm.read),
    ("xgboost", xgboost.MODELS, xgboost.read),
)


def read(estimator: Any) -> Ensemble | None:
    """None for any other model, and for a subclass, which may predict in its own way."""
    for library, names, reader in _READERS:
        if class_in(library, estimator) in names:
            try:
                return reader(estimator)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                # Readers rely on formats that a new version of a library may change.
                raise Unreadable(
                    f"its trees are stored in an unknown form: {one_line(error, 80)}"
                ) from error
    return None
