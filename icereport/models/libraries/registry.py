"""The list of modelling libraries, and finding the one that a model belongs to."""

from functools import cache
from pkgutil import resolve_name
from typing import Any

from icereport.models.libraries.library import Library, comes_from

# A library's top-level package, and the `module:class` in this folder that handles it.
# The first that suits a model or a file is used. scikit-learn is last, because the estimators of
# other libraries inherit from it.
_LIBRARIES = {
    "statsmodels": "statsmodels:Statsmodels",
    "lightgbm": "lightgbm:LightGBM",
    "catboost": "catboost:CatBoost",
    "xgboost": "xgboost:XGBoost",
    "glum": "glum:Glum",
    "pygam": "pygam:PyGam",
    "interpret": "interpret:Interpret",
    "sksurv": "scikit_survival:ScikitSurvival",
    "lifelines": "lifelines:Lifelines",
    "mlflow": "mlflow:Mlflow",
    "keras": "keras:Keras",
    "skorch": "skorch:Skorch",
    "torch": "pytorch:PyTorch",
    "skops": "skops:Skops",
    "onnx": "onnx:Onnx",
    "onnxruntime": "onnx:OnnxRuntime",
    "sklearn": "scikit_learn:ScikitLearn",
}


def library_of(estimator: Any) -> Library:
    """Wrap an estimator in its library's class, or in `Library` itself if that is not listed."""
    for package in _LIBRARIES:
        if comes_from(estimator, package):
            return _library_class(package)(estimator)
    return Library(estimator)


def all_libraries() -> list[type[Library]]:
    """The class of every library, in the order in which to try them."""
    return [_library_class(package) for package in _LIBRARIES]


@cache
def _library_class(package: str) -> type[Library]:
    return resolve_name(f"icereport.models.libraries.{_LIBRARIES[package]}")
