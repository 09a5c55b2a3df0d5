"""MLflow's pyfunc models, and the folders that hold them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from icereport.data.layout import Container
from icereport.data.levels import NUMBER, ColumnValues, Requirement
from icereport.errors import ModelError, require
from icereport.models.base import Model
from icereport.models.declared import FileFormat
from icereport.models.estimators import Estimator


def _recognises(folder: Path, start: bytes) -> bool:
    return (folder / "MLmodel").is_file()


def _load(file: Path) -> Any:
    # MLflow reports its use over the network, and icereport promises to send nothing.
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    return require("mlflow.pyfunc", "An MLflow model").load_model(str(file.resolve()))


class PyFunc(Estimator):
    """A PyFuncModel. It gives a classifier's labels, so the model inside is preferred."""

    file_format = FileFormat(_recognises, _load, is_folder=True)

    @classmethod
    def of(cls, model: Any, adapt: Callable[[Any], Model]) -> Model | None:
        if not hasattr(model, "metadata"):
            return None
        try:
            inner = adapt(model.get_raw_model())
        except (AttributeError, NotImplementedError, ModelError):
            return None  # its own code, or a flavour that only MLflow can call
        names = _column_names(_signature(model))
        inputs = inner.inputs
        if names and inputs.columns is None and inputs.column_count in (None, len(names)):
            inputs.columns = names
            inputs.column_count = len(names)
        return inner

    @property
    def name(self) -> str:
        return "MLflow model"

    def fitted_columns(self) -> tuple[Any, int | None]:
        return _column_names(_signature(self.final)), None

    def containers(self, given: Container) -> list[Container]:
        if self.steps:
            return super().containers(given)
        signature = _signature(self.final)
        if _takes_tensor(signature):
            return ["numpy"]
        if signature:
            return ["pandas"]
        return ["pandas", "numpy"]

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        if self.steps:
            return super().requirements(column_values)
        found = {}
        for position, given in enumerate(_signature(self.final)):
            type_name = getattr(given.type, "name", None)
            if type_name == "string":
                found[position] = Requirement("text")
            elif type_name in ("double", "float", "long", "integer"):
                found[position] = NUMBER
        return found

    def ask(self, method: str, native: Any) -> Any:
        """A signature refuses any other dtype, such as the doubles of a file for its floats."""
        if method != "predict" or self.final is not self.estimator:
            return super().ask(method, native)
        signature = _signature(self.final)
        if _takes_tensor(signature):
            return self.final.predict(_cast(native, signature[0].type))
        for position, given in enumerate(signature):
            if hasattr(given.type, "to_numpy"):
                native.isetitem(position, _cast(native.iloc[:, position], given.type.to_numpy()))
        return self.final.predict(native)


def _signature(model: Any) -> list[Any]:
    """What the model says of each column or tensor that it takes."""
    if not hasattr(model, "metadata"):
        return []
    schema = model.metadata.get_input_schema()
    if schema is None:
        return []
    return list(schema.inputs)


def _takes_tensor(signature: list[Any]) -> bool:
    """Whether it asks for one array, and not for columns."""
    return len(signature) == 1 and hasattr(signature[0], "shape")


def _column_names(signature: list[Any]) -> list[str] | None:
    names = [given.name for given in signature]
    if _takes_tensor(signature) or not all(isinstance(name, str) for name in names):
        return None
    return names or None


def _cast(values: Any, dtype: np.dtype) -> Any:
    """An array or a column in this dtype, unless that would change more than its precision."""
    if dtype.kind == "U" and isinstance(values, pd.Series):
        return values.astype(object)
    if dtype.kind == "f":
        return values.astype(dtype)
    if dtype.kind == "i" and np.array_equal(values, np.round(values)):
        return values.astype(dtype)
    return values
