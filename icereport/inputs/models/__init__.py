"""Adapters, which give every kind of model the one interface of `base.Model`."""

import os
from typing import Any

from icereport.errors import ModelError
from icereport.inputs.models.base import Model
from icereport.settings import Settings


def adapt(model: Any, settings: Settings | None = None) -> Model:
    """Wrap a fitted model or a function in its adapter, set to explain what `settings` ask for."""
    adapter = _adapter_of(model)
    if settings is not None:
        adapter.method = settings.predict
        adapter.times = settings.times or ()
    return adapter


def _adapter_of(model: Any) -> Model:
    # The libraries import `base` from this package, so they cannot be imported before it.
    from icereport.inputs.libraries.registry import library_of
    from icereport.inputs.models.estimators import Estimator

    if isinstance(model, Model):
        return model
    if isinstance(model, type):
        raise ModelError(f"{model.__name__} is a class; give a fitted instance of it.")
    if isinstance(model, str | os.PathLike):
        raise ModelError(
            f"{str(model)!r} is a path; load the model first, or use the `icereport build` command."
        )
    own_adapter = library_of(model).adapter()
    if own_adapter is not None:
        return own_adapter
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        return Estimator(model)
    if callable(model):
        return Model(model)
    raise ModelError(
        f"A {type(model).__name__} is not a model; give a fitted object with a predict method, "
        "or a function."
    )
