"""One adapter for each family of models."""

import os
from typing import Any

from icereport.errors import ModelError
from icereport.inputs.models.base import Model
from icereport.inputs.models.estimators import Estimator
from icereport.inputs.models.library import comes_from
from icereport.inputs.models.onnx_models import Onnx, proto_of
from icereport.inputs.models.statsmodels_results import Statsmodels


def adapt(model: Any) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, type):
        raise ModelError(f"{model.__name__} is a class; give a fitted instance of it.")
    if isinstance(model, str | os.PathLike):
        raise ModelError(
            f"{str(model)!r} is a path; load the model first, or use the `icereport build` command."
        )
    if comes_from(model, "statsmodels"):
        return Statsmodels(model)
    if comes_from(model, "onnxruntime"):
        return Onnx(proto_of(model))
    if type(model).__name__ == "ModelProto":
        return Onnx(model)
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        return Estimator(model)
    if callable(model):
        return Model(model)
    raise ModelError(
        f"A {type(model).__name__} is not a model; give a fitted object with a predict method, or a function."
    )
