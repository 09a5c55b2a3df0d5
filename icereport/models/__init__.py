"""Adapters, which give every kind of model the one interface of `base.Model`."""

import os
from typing import Any

from icereport.errors import ModelError
from icereport.models.base import Model, has_method
from icereport.settings import Settings

_USUAL_METHODS = ("predict", "predict_proba", "decision_function", "score_samples")


def adapt(model: Any, settings: Settings | None = None) -> Model:
    """Wrap a fitted model or a function in its adapter, set to explain what `settings` ask for."""
    if settings is None:
        return _adapter_of(model, None)
    adapter = _adapter_of(model, settings.predict)
    adapter.explain(settings.predict, settings.times or ())
    adapter.wanted_scale = settings.scale
    return adapter


def _adapter_of(model: Any, method: str | None) -> Model:
    # The libraries import `base` from this package, so they cannot be imported before it.
    from icereport.models.estimators import Estimator
    from icereport.models.libraries.pipelines import unwrap
    from icereport.models.libraries.registry import library_of

    if isinstance(model, Model):
        return model
    if isinstance(model, type):
        raise ModelError(f"{model.__name__} is a class; give a fitted instance of it.")
    if isinstance(model, str | os.PathLike):
        raise ModelError(
            f"{str(model)!r} is a path; load the model first, or use the `icereport build` command."
        )
    own_adapter = library_of(model).adapter()
    if own_adapter is None:
        own_adapter = library_of(unwrap(model).final).adapter_for_pipeline(model)
    if own_adapter is not None:
        return own_adapter
    if any(has_method(model, name) for name in _USUAL_METHODS):
        return Estimator(model)
    if callable(model):
        return Model(model)
    if hasattr(model, "fit_predict"):
        raise ModelError(
            f"A {type(model).__name__} like this one labels only the rows of its fit; give a model "
            "that can predict new rows (for LocalOutlierFactor, fit it with novelty=True)."
        )
    # Its method may have any name, which the `predict` setting then gives.
    if method is not None or any(name.startswith("predict") for name in dir(model)):
        return Estimator(model)
    raise ModelError(
        f"A {type(model).__name__} is not a model; give a fitted object with a predict method, "
        "or a function."
    )
