"""Reads the trees of a fitted model, for the tree sweep."""

from typing import Any

from icereport.errors import one_line
from icereport.models.libraries.library import comes_from
from icereport.models.libraries.pipelines import unwrap
from icereport.models.libraries.registry import library_of
from icereport.models.libraries.scikit_learn.column_wise import require_column_wise
from icereport.models.trees import Ensemble, Unreadable


def read_trees(estimator: Any) -> tuple[list[Any], Ensemble] | None:
    """
    The pipeline steps that come before the trees, and the trees. None if this is no tree model.

    Raises `Unreadable` for a tree model whose curves must come from its own predictions.
    """
    steps, final, wrappers = unwrap(estimator)
    if not all(comes_from(wrapper, "sklearn", subclasses=False) for wrapper in wrappers):
        return None  # any other wrapper may change the predictions
    try:
        ensemble = library_of(final).trees()
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        # The readers rely on formats that a new version of a library may change.
        reason = f"its trees are stored in an unknown form: {one_line(error, 80)}"
        raise Unreadable(reason) from error
    if ensemble is None:
        return None
    for part in (*wrappers, *steps, final):
        _require_own_methods(part)
    for step in steps:
        require_column_wise(step)
    return steps, ensemble


def _require_own_methods(part: Any) -> None:
    """Someone may have set a method on the object itself, which then predicts in any way."""
    for name in ("predict", "predict_proba", "decision_function", "transform"):
        if name in vars(part):
            raise Unreadable(f"its {name} method was replaced")
