"""The list of modelling libraries, and finding the adapter that a model belongs to."""

import os
from typing import Any

from icereport.errors import ModelError, one_line
from icereport.models.base import Model, comes_from, has_method
from icereport.models.estimators import Estimator
from icereport.models.libraries.catboost import CatBoost
from icereport.models.libraries.flaml import Flaml
from icereport.models.libraries.glum import Glum
from icereport.models.libraries.interpret import Interpret
from icereport.models.libraries.keras import KerasModel
from icereport.models.libraries.lifelines import Lifelines
from icereport.models.libraries.lightgbm import LightGBM
from icereport.models.libraries.mlflow import PyFunc
from icereport.models.libraries.onnx import OnnxModel
from icereport.models.libraries.pygam import PyGam
from icereport.models.libraries.pytorch import TorchModule
from icereport.models.libraries.scikit_learn import ScikitLearn
from icereport.models.libraries.scikit_survival import ScikitSurvival
from icereport.models.libraries.skorch import Skorch
from icereport.models.libraries.statsmodels import StatsmodelsResults
from icereport.models.libraries.xgboost import XGBoost
from icereport.models.pipelines import require_column_wise, require_own_methods, unwrap
from icereport.models.survival import SurvivalEstimator
from icereport.models.trees import Ensemble, Unreadable
from icereport.settings import Settings

# Each library's top-level package, and its adapter. The first that suits a model or a file is used.
# scikit-learn is last, because the estimators of other libraries inherit from it.
LIBRARIES: dict[str, type[Model]] = {
    "statsmodels": StatsmodelsResults,
    "lightgbm": LightGBM,
    "catboost": CatBoost,
    "xgboost": XGBoost,
    "flaml": Flaml,
    "glum": Glum,
    "pygam": PyGam,
    "interpret": Interpret,
    "sksurv": ScikitSurvival,
    "lifelines": Lifelines,
    "mlflow": PyFunc,
    "keras": KerasModel,
    "skorch": Skorch,
    "torch": TorchModule,
    "onnx": OnnxModel,
    "onnxruntime": OnnxModel,
    "sklearn": ScikitLearn,
}
_USUAL_METHODS = ("predict", "predict_proba", "decision_function", "score_samples")


def adapt(model: Any, settings: Settings | None = None) -> Model:
    """Wrap a fitted model or a function in its adapter, set to explain what `settings` ask for."""
    if settings is None:
        return _adapter_of(model, None)
    adapter = _adapter_of(model, settings.predict)
    adapter.choose_method(settings.predict, settings.times or ())
    adapter.wanted_scale = settings.scale
    return adapter


def _adapter_of(model: Any, method: str | None) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, type):
        raise ModelError(f"{model.__name__} is a class; give a fitted instance of it.")
    if isinstance(model, str | os.PathLike):
        raise ModelError(
            f"{str(model)!r} is a path; load the model first, or use the `icereport build` command."
        )
    own_adapter = _adapter_class(model).of(model, adapt)
    if own_adapter is not None:
        return own_adapter
    adapter = library_of(unwrap(model).final)
    has_usual_method = any(has_method(model, name) for name in _USUAL_METHODS)
    if not has_usual_method and not isinstance(adapter, SurvivalEstimator):
        if callable(model):
            return Model(model)
        _require_another_method(model, method)
    adapter.take_whole(model)
    return adapter


def _require_another_method(model: Any, method: str | None) -> None:
    """Refuse an object that has none of the usual methods, unless it may predict with another."""
    if hasattr(model, "fit_predict"):
        raise ModelError(
            f"A {type(model).__name__} like this one labels only the rows of its fit; give a model "
            "that can predict new rows (for LocalOutlierFactor, fit it with novelty=True)."
        )
    # Its method may have any name, which the `predict` setting then gives.
    if method is not None or any(name.startswith("predict") for name in dir(model)):
        return
    raise ModelError(
        f"A {type(model).__name__} is not a model; give a fitted object with a predict method, "
        "or a function."
    )


def library_of(part: Any) -> Estimator:
    """The adapter for one part of a model, fitted or not, taken by itself."""
    adapter = _adapter_class(part)
    if issubclass(adapter, Estimator):
        return adapter(part, library_of)
    return Estimator(part, library_of)


def _adapter_class(estimator: Any) -> type[Model]:
    for package, adapter in LIBRARIES.items():
        if comes_from(estimator, package):
            return adapter
    return Estimator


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
    for part in (*wrappers, final):
        require_own_methods(part)
    for step in steps:
        require_column_wise(step)
    return steps, ensemble
