"""Reads the trees of a fitted model, for the tree sweep."""

from typing import Any

from icereport.inputs.libraries.pipelines import require_column_wise, unwrapped
from icereport.inputs.libraries.readers import read
from icereport.inputs.tree_form import Ensemble


def read_trees(estimator: Any) -> tuple[list[Any], Ensemble] | None:
    """
    The pipeline steps that come before the trees, and the trees. None if this is no tree model.

    Raises `Unreadable` for a tree model whose curves must come from its own predictions.
    """
    steps, final = unwrapped(estimator)
    ensemble = read(final)
    if ensemble is None:
        return None
    for step in steps:
        require_column_wise(step)
    return steps, ensemble
