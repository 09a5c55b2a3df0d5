"""One adapter for each family of models."""

from typing import Any

from icereport.errors import ModelError
from icereport.inputs.models.base import Model
from icereport.inputs.models.estimators import Estimator


def adapt(model: Any) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, type):
        raise ModelError(f"{model.__name__} is a class; give a fitted instance of it.")
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        return Estimator(model)
    if callable(model):
        return Model(model)
    raise ModelError(
        f"A {type(model).__name__} is not a model; give a fitted object with a predict method, or a function."
    )
